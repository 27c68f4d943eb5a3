more_text:
  elmo-no-name: {model: elmo, source: tags-without-name}
  bert-no-name: {model: bert, source: tags-without-name}
more_experiments:
  vit-elmo-no-name:
    method: ss-cada-vae
    features: vit
    text: elmo-no-name
    options: {settings: paper, gamma: [0, 1]}
  vit-bert-no-name:
    method: ss-cada-vae
    features: vit
    text: bert-no-name
    options: {settings: paper, gamma: [0, 1]}
