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
  given: {model: VIDEOS}
text:
  none: {}
episodes:
  ways: [5, 3, 10]
  shots: [0, 1, 3, 5, 10]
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
  prototypes: {method: prototypes, features: given, text: none}
  fusion-visual: {method: fusion-visual, features: given, text: none}
folds:
  shots: [1, 5, all]
  count: 5
  seeds: [0]
classifiers:
  fusion-visual: {method: fusion-visual, features: given, text: none}
