download:
  dataset: ucf101
  official_split: null
ingest:
  videos: data/ucf101
  group_pattern: null
split:
  method: standard
