features:
  b32-8: {model: clip-b32, frames: 8, crop: center}
  b32-16: {model: clip-b32, frames: 16, crop: center}
  b32-32: {model: clip-b32, frames: 32, crop: center}
  b16-8: {model: clip-b16, frames: 8, crop: center}
  b16-16: {model: clip-b16, frames: 16, crop: center}
  b16-32: {model: clip-b16, frames: 32, crop: center}
  augmented: {model: clip-b32, frames: 8, crop: center, views: 2}
  random-visual: {model: finetune.random-visual, frames: 8, crop: center}
  random-text: {model: finetune.random-text, frames: 8, crop: center}
  random-both: {model: finetune.random-both, frames: 8, crop: center}
  flow: {model: flow}
joined:
  b16-flow: {first: b16-16, second: flow}
finetune:
  random-visual: {model: clip-b32, random: [visual], epochs: 0}
  random-text: {model: clip-b32, random: [text], epochs: 0}
  random-both: {model: clip-b32, random: [visual, text], epochs: 0}
text:
  none: {}
  b32: {model: clip-b32, tokens: 16}
  b16: {model: clip-b16, tokens: 16}
  names: {model: clip-b32, templates: names, tokens: 16}
  random-visual: {model: finetune.random-visual, tokens: 16}
  random-text: {model: finetune.random-text, tokens: 16}
  random-both: {model: finetune.random-both, tokens: 16}
experiments:
  names: {method: text, features: b16-16, text: b16}
  probe: {method: cross-modal-probe, features: b16-16, text: b16}
  tip-adapter: {method: tip-adapter, features: b16-16, text: b16}
  bi-mhm: {method: bi-mhm, features: b16-16, text: none}
  otam: {method: otam, features: b16-16, text: none}
  fusion: {method: fusion, features: b16-flow, text: b16}
folds:
  shots: [all]
  count: 5
  seeds: [0]
classifiers:
  wti: {method: wti, features: b32-8, text: b32, shots: [0, 2, 4, 8, 16, all]}
  token-wise: {method: token-wise, features: b32-8, text: b32, shots: [0, 2, 4, 8, 16, all]}
  mean-pooled: {method: mean-pooled, features: b32-8, text: b32, shots: [0, 2, 4, 8, 16, all]}
  probe: {method: cross-modal-probe, features: b32-8, text: b32, shots: [2, 4, 8, 16, all]}
  b32-16: {method: wti, features: b32-16, text: b32}
  b32-32: {method: wti, features: b32-32, text: b32}
  b16-8: {method: wti, features: b16-8, text: b16}
  b16-16: {method: wti, features: b16-16, text: b16}
  b16-32: {method: wti, features: b16-32, text: b16}
  names: {method: wti, features: b32-8, text: names}
  names-augmented: {method: wti, features: augmented, text: names}
  augmented: {method: wti, features: augmented, text: b32}
  random-visual: {method: wti, features: random-visual, text: random-visual}
  random-text: {method: wti, features: random-text, text: random-text}
  random-both: {method: wti, features: random-both, text: random-both}
