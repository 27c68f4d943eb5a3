split:
  method: none
features:
  rgb: {model: resnet18}
  flow: {model: flow}
  pixels: {model: pixels}
pose:
  pose: {model: blazepose}
joined:
  rgb-flow: {first: rgb, second: flow}
  rgb-flow-pose: {first: rgb-flow, second: pose}
text:
  none: {}
  sentences: {model: cbow, templates: actions, descriptions: null, tokens: 16}
experiments:
  prototypes-pose: {method: prototypes, features: pose, text: none}
  fusion-pose: {method: fusion-visual, features: pose, text: none}
  fusion-rgb: {method: fusion-visual, features: rgb-flow, text: none}
  fusion-all: {method: fusion-visual, features: rgb-flow-pose, text: none}
folds:
  shots: [3, all]
  count: 3
  seeds: [0, 1, 2]
classifiers:
  pose-kernel: {method: pose-kernel, features: pose, text: none}
  pose-trees: {method: pose-trees, features: pose, text: none}
  transfer:
    method: resnext
    features: pose
    text: sentences
    options: {transfer: [none, text, shuffled]}
  descriptors:
    method: resnext
    features: pose
    text: none
    shots: [all]
    options: {descriptor: [angles, ratios, coordinates, motion]}
  pixels: {method: resnext, features: pixels, text: none, shots: [all], options: {epochs: 15}}
  rgb: {method: fusion-visual, features: rgb, text: none}
