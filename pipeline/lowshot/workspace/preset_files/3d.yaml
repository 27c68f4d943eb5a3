more_features:
  r3d18: {model: r3d18}
more_classifiers:
  r3d18: {method: fusion-visual, features: r3d18, text: none}
