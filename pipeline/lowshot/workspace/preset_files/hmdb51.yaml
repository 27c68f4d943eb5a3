download:
  dataset: hmdb51
  official_split: null
ingest:
  videos: data/hmdb51
  group_pattern: null
split:
  method: standard
