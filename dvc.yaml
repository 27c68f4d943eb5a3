# The pipeline. Settings are in params.yaml; this file rarely needs an edit.
#
# Videos are never a dependency or an out. A stage depends on the library modules that it imports,
# which tests/test_stage_deps.py checks. An out with `persist` is read by its own stage before it
# is replaced, so that a colleague who has pulled it needs no videos and no encoder.
vars:
  - lib: pipeline/lowshot

stages:
  select:
    cmd: python stages/choose.py artifacts/selection.parquet
    params: [download, ingest.videos]
    # No code: a published dataset's clips must not change, or be fetched again, with an edit of it.
    outs:
      - artifacts/selection.parquet: {persist: true}

  download:
    cmd: python stages/download.py artifacts/selection.parquet artifacts/manifest.parquet
    params: [download]
    deps:
      - artifacts/selection.parquet
      - stages/download.py
      - &stage stages/_stage.py
      - &base ${lib}/base
      - &params ${lib}/workspace/params.py
      - ${lib}/workspace/local.py
      - ${lib}/pose
      - ${lib}/datasets
    outs:
      - artifacts/manifest.parquet: {persist: true}

  ingest:
    cmd: python stages/ingest.py artifacts/manifest.parquet artifacts/clips.parquet artifacts/pins.json
    always_changed: true
    params: [ingest.group_pattern]
    deps: [artifacts/manifest.parquet]
    outs:
      - artifacts/clips.parquet: {persist: true}
      - artifacts/pins.json: {persist: true}

  sample:
    cmd: python stages/sample.py artifacts/clips.parquet artifacts/samples.parquet
    params: [sample]
    deps:
      - artifacts/clips.parquet
      - stages/sample.py
      - *stage
      - *base
      - *params
      - ${lib}/workspace/local.py
      - ${lib}/pose
      - ${lib}/datasets
      - ${lib}/video
      - ${lib}/extraction/reading.py
      - ${lib}/extraction/survey.py
    outs:
      - artifacts/samples.parquet: {persist: true}

  split:
    cmd: >-
      python stages/split.py artifacts/samples.parquet artifacts/pins.json
      artifacts/classes.h5 artifacts/split.parquet
    params:
      - split
      - artifacts/pins.json: [split]
    deps:
      - artifacts/samples.parquet
      - stages/split.py
      - *stage
      - *base
      - *params
      - ${lib}/workspace/pins.py
      - ${lib}/pose
      - ${lib}/datasets
      - ${lib}/video
      - ${lib}/encoders
      - ${lib}/store
      - ${lib}/extraction
      - ${lib}/splits
    outs:
      - artifacts/classes.h5: {persist: true}
      - artifacts/split.parquet

  check:
    cmd: >-
      python stages/check.py artifacts/samples.parquet artifacts/split.parquet artifacts/pins.json
      artifacts/check.txt
    params: [finetune, features, pose, joined, text, episodes, train, experiments, folds, classifiers]
    deps:
      - artifacts/samples.parquet
      - artifacts/split.parquet
      - artifacts/pins.json
      - stages/check.py
      - *stage
      - ${lib}
    outs: [artifacts/check.txt]

  finetune:
    cmd: >-
      python stages/finetune.py artifacts/samples.parquet artifacts/split.parquet
      artifacts/pins.json artifacts/encoders artifacts/encoders.json
    params: [finetune]
    deps:
      - artifacts/check.txt
      - artifacts/samples.parquet
      - artifacts/split.parquet
      - artifacts/pins.json
      - stages/finetune.py
      - *stage
      - *base
      - *params
      - ${lib}/workspace/encoders.py
      - ${lib}/workspace/local.py
      - ${lib}/workspace/pins.py
      - ${lib}/pose
      - ${lib}/datasets
      - ${lib}/video
      - ${lib}/encoders
      - ${lib}/store
      - ${lib}/extraction
      - ${lib}/splits
      - ${lib}/training
      - ${lib}/heads/tokens/interaction.py
      - ${lib}/finetuning
    outs:
      - artifacts/encoders: {persist: true}
      - artifacts/encoders.json

  features:
    foreach: ${features}
    do:
      cmd: >-
        python stages/features.py "${key}" artifacts/samples.parquet artifacts/encoders.json
        "artifacts/features/${key}.h5" "artifacts/costs/${key}.json"
      params:
        - features.${key}
        - artifacts/encoders.json: ["features.${key}"]
      deps:
        - artifacts/check.txt
        - artifacts/samples.parquet
        - stages/features.py
        - *stage
        - *base
        - *params
        - ${lib}/workspace/local.py
        - ${lib}/workspace/pins.py
        - ${lib}/pose
        - ${lib}/datasets
        - ${lib}/video
        - ${lib}/encoders
        - ${lib}/store
        - ${lib}/extraction
      outs:
        - artifacts/features/${key}.h5: {persist: true}
        - artifacts/costs/${key}.json: {persist: true}

  pose:
    foreach: ${pose}
    do:
      cmd: >-
        python stages/pose.py "${key}" artifacts/samples.parquet artifacts/pins.json
        "artifacts/features/${key}.h5" "artifacts/costs/${key}.json"
      params:
        - pose.${key}
        - artifacts/pins.json: ["pose.${key}"]
      deps:
        - artifacts/check.txt
        - artifacts/samples.parquet
        - stages/pose.py
        - *stage
        - *base
        - *params
        - ${lib}/workspace/local.py
        - ${lib}/workspace/pins.py
        - ${lib}/pose
        - ${lib}/datasets
        - ${lib}/video
        - ${lib}/encoders
        - ${lib}/store
        - ${lib}/extraction
      outs:
        - artifacts/features/${key}.h5: {persist: true}
        - artifacts/costs/${key}.json: {persist: true}

  join:
    foreach: ${joined}
    do:
      cmd: >-
        python stages/join.py "${key}" "artifacts/features/${item.first}.h5"
        "artifacts/features/${item.second}.h5" "artifacts/features/${key}.h5"
      params:
        - joined.${key}
      deps:
        - artifacts/features/${item.first}.h5
        - artifacts/features/${item.second}.h5
        - stages/join.py
        - *stage
        - *base
        - *params
        - ${lib}/pose
        - ${lib}/datasets
        - ${lib}/video
        - ${lib}/store
        - ${lib}/extraction/joining.py
      outs:
        - artifacts/features/${key}.h5

  text:
    foreach: ${text}
    do:
      cmd: >-
        python stages/text.py "${key}" artifacts/samples.parquet artifacts/encoders.json
        "artifacts/text/${key}.h5"
      params:
        - text.${key}
        - artifacts/encoders.json: ["text.${key}"]
      deps:
        - artifacts/check.txt
        - artifacts/samples.parquet
        - stages/text.py
        - *stage
        - *base
        - *params
        - ${lib}/workspace/pins.py
        - ${lib}/pose
        - ${lib}/datasets
        - ${lib}/video
        - ${lib}/encoders
        - ${lib}/store
        - ${lib}/extraction
      outs:
        - artifacts/text/${key}.h5: {persist: true}

  episodes:
    cmd: python stages/episodes.py artifacts/split.parquet artifacts/plan.json artifacts/episodes.safetensors
    params: [episodes]
    deps:
      - artifacts/check.txt
      - artifacts/split.parquet
      - stages/episodes.py
      - *stage
      - *base
      - *params
      - ${lib}/datasets/clips.py
      - ${lib}/splits
    outs: [artifacts/plan.json, artifacts/episodes.safetensors]

  train:
    foreach: ${experiments}
    do:
      cmd: >-
        python stages/train.py "${key}" artifacts/split.parquet artifacts/plan.json
        "artifacts/features/${item.features}.h5" "artifacts/text/${item.text}.h5"
        "artifacts/models/${key}.safetensors"
      params:
        - train
        - experiments.${key}
      deps:
        - artifacts/split.parquet
        - artifacts/plan.json
        - artifacts/features/${item.features}.h5
        - artifacts/text/${item.text}.h5
        - stages/train.py
        - *stage
        - *base
        - *params
        - ${lib}/pose
        - ${lib}/datasets/clips.py
        - ${lib}/datasets/names.py
        - ${lib}/store
        - ${lib}/splits
        - ${lib}/training
        - ${lib}/heads
        - ${lib}/evaluation
      outs:
        - artifacts/models/${key}.safetensors

  evaluate:
    foreach: ${experiments}
    do:
      cmd: >-
        python stages/evaluate.py "${key}" "artifacts/models/${key}.safetensors"
        artifacts/episodes.safetensors
        "artifacts/features/${item.features}.h5" "artifacts/text/${item.text}.h5"
        "artifacts/results/${key}.safetensors"
      params:
        - experiments.${key}
      deps:
        - artifacts/models/${key}.safetensors
        - artifacts/episodes.safetensors
        - artifacts/features/${item.features}.h5
        - artifacts/text/${item.text}.h5
        - stages/evaluate.py
        - *stage
        - *base
        - *params
        - ${lib}/pose
        - ${lib}/datasets/clips.py
        - ${lib}/datasets/names.py
        - ${lib}/store
        - ${lib}/splits
        - ${lib}/training
        - ${lib}/heads
        - ${lib}/evaluation
      outs:
        - artifacts/results/${key}.safetensors

  classify:
    foreach: ${classifiers}
    do:
      cmd: >-
        python stages/classify.py "${key}" artifacts/samples.parquet artifacts/split.parquet
        "artifacts/features/${item.features}.h5" "artifacts/text/${item.text}.h5"
        "artifacts/results/${key}.classes.safetensors"
      params:
        - folds
        - classifiers.${key}
        - artifacts/pins.json: ["classifiers.${key}"]
      deps:
        - artifacts/samples.parquet
        - artifacts/split.parquet
        - artifacts/features/${item.features}.h5
        - artifacts/text/${item.text}.h5
        - stages/classify.py
        - *stage
        - *base
        - *params
        - ${lib}/pose
        - ${lib}/datasets/clips.py
        - ${lib}/datasets/names.py
        - ${lib}/store
        - ${lib}/splits
        - ${lib}/training
        - ${lib}/heads
        - ${lib}/evaluation
      outs:
        - artifacts/results/${key}.classes.safetensors

  report:
    cmd: python stages/report.py artifacts reports
    params: [features, pose, experiments, classifiers]
    deps:
      - artifacts/clips.parquet
      - artifacts/samples.parquet
      - artifacts/split.parquet
      - artifacts/episodes.safetensors
      - artifacts/features
      - artifacts/costs
      - artifacts/results
      - stages/report.py
      - *stage
      - ${lib}
    outs:
      # They show frames of the videos, so they stay out of DVC's cache and of any remote.
      - reports/index.html: {cache: false}
      - reports/figures: {cache: false}
      - reports/report.md
      - reports/tables
      - reports/plots
    metrics:
      - reports/metrics.json: {cache: false}

plots:
  - reports/plots/shots.json:
      title: Accuracy by shots
      template: pipeline/lowshot/report/templates/lines.json
      x: shot
      y: accuracy
  - reports/plots/training.json:
      title: Validation accuracy in training
      template: pipeline/lowshot/report/templates/lines.json
      x: epoch
      y: validation
  - reports/plots/classes.json:
      title: Accuracy for each test class
      template: pipeline/lowshot/report/templates/dots.json
      x: accuracy
      y: class
