download:
  dataset: hvu-ld
  classes: [64, 12, 24]
  clips_per_class: 100
  encoder: fasttext
  embed: names
  seed: 0
ingest:
  videos: data/hvu-ld
  group_pattern: null
split:
  method: column
