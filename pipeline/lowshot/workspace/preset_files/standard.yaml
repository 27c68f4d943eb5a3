split:
  method: standard
  encoder: bert
