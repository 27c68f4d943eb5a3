finetune: {}
pose: {}
joined: {}
folds:
  shots: [0, 1, 5, all]
  count: 5
  seeds: [0]
classifiers: {}
