text:
  none: {}
  siglip2: {model: siglip2}
experiments:
  prototypes-siglip2: {method: prototypes, features: siglip2, text: none}
  names-siglip2: {method: text, features: siglip2, text: siglip2}
  fusion: {method: fusion, features: siglip2-flow, text: siglip2}
  fusion-visual: {method: fusion-visual, features: siglip2-flow, text: none}
  probe: {method: cross-modal-probe, features: siglip2, text: siglip2}
