more_text:
  bert: {model: bert}
more_experiments:
  ss-cada-vae: {method: ss-cada-vae, features: given, text: bert, options: {gamma: [0, 0.5, 1]}}
  as-printed: {method: ss-cada-vae, features: given, text: bert, options: {settings: paper}}
