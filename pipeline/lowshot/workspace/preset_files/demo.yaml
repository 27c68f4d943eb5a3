download:
  dataset: demo
  clips_per_class: 10
  seed: 0
ingest:
  videos: data/demo
  group_pattern: null
sample:
  frames: 16
  max_skipped: 0.05
split:
  method: auto
  classes: [7, 3, 5]
  seed: 0
features:
  densenet201: {model: densenet201}
  siglip2: {model: siglip2}
text:
  none: {}
  siglip2: {model: siglip2}
  bert: {model: bert, source: tags}
  bert-no-name: {model: bert, source: tags-without-name}
episodes:
  ways: [5]
  shots: [0, 1, 3, 5]
  queries: 3
  episodes: 300
  trials: 10
  groups: [disjoint]
  fit: false
  seed: 0
train:
  epochs: 20
  episodes_per_epoch: 10
  validation_episodes: 200
  seeds: [0]
  per_task: false
experiments:
  prototypes-densenet201: {method: prototypes, features: densenet201, text: none}
  prototypes-siglip2: {method: prototypes, features: siglip2, text: none}
  names-siglip2: {method: text, features: siglip2, text: siglip2}
  cada-vae: {method: cada-vae, features: densenet201, text: bert}
  ss-cada-vae: {method: ss-cada-vae, features: densenet201, text: bert, options: {gamma: 1}}
  ss-cada-vae-no-name: {method: ss-cada-vae, features: densenet201, text: bert-no-name}
