features:
  densenet201: {model: densenet201}
  vit: {model: vit}
text:
  none: {}
  elmo: {model: elmo, source: tags}
  bert: {model: bert, source: tags}
episodes:
  ways: [5, 3, 10]
  shots: [0, 1, 3, 5, 10]
  queries: 15
  episodes: 300
  trials: 10
  groups: [disjoint, ignore]
  fit: true
  seed: 0
train:
  epochs: 100
  episodes_per_epoch: 20
  validation_episodes: 300
  seeds: [0]
  per_task: false
experiments:
  densenet201-elmo:
    method: ss-cada-vae
    features: densenet201
    text: elmo
    options: {settings: paper, gamma: [0, 0.25, 0.5, 0.75, 1]}
  vit-elmo:
    method: ss-cada-vae
    features: vit
    text: elmo
    options: {settings: paper, gamma: [0, 1]}
  densenet201-bert:
    method: ss-cada-vae
    features: densenet201
    text: bert
    options: {settings: paper, gamma: [0, 1]}
  vit-bert:
    method: ss-cada-vae
    features: vit
    text: bert
    options: {settings: paper, gamma: [0, 1]}
  alpha:
    method: ss-cada-vae
    features: vit
    text: elmo
    options: {settings: paper, alpha: [1.5, 0, 3]}
  beta:
    method: ss-cada-vae
    features: vit
    text: elmo
    options: {settings: paper, beta: [3, 0, 6]}
  vit-bert-balanced: {method: ss-cada-vae, features: vit, text: bert}
