download:
  dataset: kinetics
  subset: 100
ingest:
  videos: data/kinetics
  group_pattern: null
split:
  method: auto
