more_features:
  siglip2: {model: siglip2}
  flow: {model: flow}
joined:
  siglip2-flow: {first: siglip2, second: flow}
more_text:
  siglip2: {model: siglip2, descriptions: DATASET}
more_experiments:
  names: {method: text, features: siglip2, text: siglip2}
  probe: {method: cross-modal-probe, features: siglip2, text: siglip2}
  fusion: {method: fusion, features: siglip2-flow, text: siglip2}
  fusion-visual: {method: fusion-visual, features: siglip2-flow, text: none}
