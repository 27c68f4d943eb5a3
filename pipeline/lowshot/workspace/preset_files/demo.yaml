download:
  dataset: demo
  clips_per_class: 9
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
finetune: {}
features:
  densenet201: {model: densenet201, frames: 8}
  siglip2: {model: siglip2, frames: 8}
  flow: {model: flow}
pose:
  pose: {model: data/demo/keypoints}
joined:
  siglip2-flow: {first: siglip2, second: flow}
text:
  none: {}
  siglip2: {model: siglip2}
  bert: {model: bert, source: tags}
  sentences: {model: cbow, templates: [], descriptions: demo, tokens: 12}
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
  prototypes-siglip2: {method: prototypes, features: siglip2, text: none}
  names-siglip2: {method: text, features: siglip2, text: siglip2}
  fusion: {method: fusion, features: siglip2-flow, text: siglip2}
  fusion-visual: {method: fusion-visual, features: siglip2-flow, text: none}
  prototypes-pose: {method: prototypes, features: pose, text: none}
  ss-cada-vae:
    method: ss-cada-vae
    features: densenet201
    text: bert
    options: {gamma: [0, 1]}
folds:
  shots: [0, 1, all]
  count: 2
  seeds: [0]
classifiers:
  wti: {method: wti, features: siglip2, text: siglip2}
  shand:
    method: resnext
    features: pose
    text: sentences
    shots: [all]
    options: {transfer: [none, text, shuffled], epochs: 20}
  pose-kernel: {method: pose-kernel, features: pose, text: none}
