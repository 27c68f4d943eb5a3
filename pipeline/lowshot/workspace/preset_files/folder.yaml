download:
  dataset: none
ingest:
  videos: VIDEOS
  group_pattern: null
split:
  method: auto
  classes: null
  seed: 0
features:
  siglip2: {model: siglip2}
  flow: {model: flow}
joined:
  siglip2-flow: {first: siglip2, second: flow}
text:
  none: {}
  siglip2: {model: siglip2}
  bert: {model: bert, source: tags}
episodes:
  ways: [5]
  shots: [0, 1, 3, 5]
  queries: 15
  episodes: 300
  trials: 10
  groups: [disjoint]
  fit: true
  seed: 0
train:
  epochs: 30
  episodes_per_epoch: 20
  validation_episodes: 200
  seeds: [0]
  per_task: false
experiments:
  prototypes-siglip2: {method: prototypes, features: siglip2, text: none}
  names-siglip2: {method: text, features: siglip2, text: siglip2}
  fusion: {method: fusion, features: siglip2-flow, text: siglip2}
  fusion-visual: {method: fusion-visual, features: siglip2-flow, text: none}
  probe: {method: cross-modal-probe, features: siglip2, text: siglip2}
  fusion-learned: {method: fusion-learned, features: siglip2-flow, text: siglip2}
  ss-cada-vae:
    method: ss-cada-vae
    features: siglip2
    text: bert
    options: {gamma: [0, 1]}
classifiers:
  names-siglip2: {method: text, features: siglip2, text: siglip2}
  fusion: {method: fusion, features: siglip2-flow, text: siglip2}
  fusion-visual: {method: fusion-visual, features: siglip2-flow, text: none}
  probe: {method: cross-modal-probe, features: siglip2, text: siglip2}
  wti: {method: wti, features: siglip2, text: siglip2}
