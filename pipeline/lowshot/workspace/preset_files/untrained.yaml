text:
  none: {}
  siglip2: {model: siglip2}
experiments:
  prototypes-siglip2: {method: prototypes, features: siglip2, text: none}
  names-siglip2: {method: text, features: siglip2, text: siglip2}
