# The pipeline. Settings are in params.yaml; this file rarely needs an edit.
#
# Videos are never a dependency or an out. An out with `persist` is read by its own stage before it
# is replaced, so that a colleague who has pulled it needs no videos and no encoder.
#
# `ingest` always runs, and writes two files of hashes. A stage depends on its own keys in them:
#   pins.json  the revision of each model, and the files that params name
#   code.json  the source that each stage imports, and that each experiment's head imports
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
    # It runs before `ingest`, so its code is listed. tests/test_stage_deps.py checks the list.
    deps:
      - artifacts/selection.parquet
      - stages/download.py
      - stages/_stage.py
      - ${lib}/base
      - ${lib}/workspace/params.py
      - ${lib}/workspace/local.py
      - ${lib}/workspace/downloads.py
      - ${lib}/workspace/temporary.py
      - ${lib}/pose/body25.py
      - ${lib}/pose/openpose_json.py
      - ${lib}/datasets
    outs:
      - artifacts/manifest.parquet: {persist: true}

  ingest:
    cmd: >-
      python stages/ingest.py artifacts/manifest.parquet artifacts/clips.parquet
      artifacts/pins.json artifacts/code.json
    always_changed: true
    params: [ingest.group_pattern]
    deps: [artifacts/manifest.parquet]
    outs:
      - artifacts/clips.parquet: {persist: true}
      - artifacts/pins.json: {persist: true}
      - artifacts/code.json: {persist: true}

  sample:
    cmd: python stages/sample.py artifacts/clips.parquet artifacts/samples.parquet
    params:
      - sample
      - artifacts/code.json: [stages.sample]
    deps:
      - artifacts/clips.parquet
    outs:
      - artifacts/samples.parquet: {persist: true}

  split:
    cmd: >-
      python stages/split.py artifacts/samples.parquet artifacts/pins.json
      artifacts/classes.h5 artifacts/split.parquet
    params:
      - split
      - artifacts/pins.json: [split]
      - artifacts/code.json: [stages.split]
    deps:
      - artifacts/samples.parquet
    outs:
      - artifacts/classes.h5: {persist: true}
      - artifacts/split.parquet

  check:
    cmd: >-
      python stages/check.py artifacts/samples.parquet artifacts/split.parquet artifacts/pins.json
      artifacts/check.txt
    params:
      - params.yaml: [finetune, features, pose, joined, text, episodes, train, experiments, folds, classifiers]
      - artifacts/code.json: [stages.check, own_heads]
    deps:
      - artifacts/samples.parquet
      - artifacts/split.parquet
      - artifacts/pins.json
    outs: [artifacts/check.txt]

  finetune:
    cmd: >-
      python stages/finetune.py artifacts/samples.parquet artifacts/split.parquet
      artifacts/pins.json artifacts/encoders artifacts/encoders.json
    params:
      - finetune
      - artifacts/pins.json: [finetune, features, text]
      - artifacts/code.json: [stages.finetune]
    deps:
      - artifacts/check.txt
      - artifacts/samples.parquet
      - artifacts/split.parquet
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
        - artifacts/code.json: [stages.features]
      deps:
        - artifacts/check.txt
        - artifacts/samples.parquet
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
        - artifacts/code.json: [stages.pose]
      deps:
        - artifacts/check.txt
        - artifacts/samples.parquet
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
        - artifacts/code.json: [stages.join]
      deps:
        - artifacts/features/${item.first}.h5
        - artifacts/features/${item.second}.h5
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
        - artifacts/code.json: [stages.text]
      deps:
        - artifacts/check.txt
        - artifacts/samples.parquet
      outs:
        - artifacts/text/${key}.h5: {persist: true}

  episodes:
    cmd: python stages/episodes.py artifacts/split.parquet artifacts/plan.json artifacts/episodes.safetensors
    params:
      - episodes
      - artifacts/code.json: [stages.episodes]
    deps:
      - artifacts/check.txt
      - artifacts/split.parquet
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
        - artifacts/code.json: [stages.train, "experiments.${key}"]
      deps:
        - artifacts/split.parquet
        - artifacts/plan.json
        - artifacts/features/${item.features}.h5
        - artifacts/text/${item.text}.h5
      outs:
        - artifacts/models/${key}.safetensors

  evaluate:
    foreach: ${experiments}
    do:
      cmd: >-
        python stages/evaluate.py "${key}" "artifacts/models/${key}.safetensors"
        artifacts/split.parquet artifacts/episodes.safetensors
        "artifacts/features/${item.features}.h5" "artifacts/text/${item.text}.h5"
        "artifacts/results/${key}.safetensors"
      params:
        - experiments.${key}
        - artifacts/pins.json: ["experiments.${key}"]
        - artifacts/code.json: [stages.evaluate, "experiments.${key}"]
      deps:
        - artifacts/models/${key}.safetensors
        - artifacts/split.parquet
        - artifacts/episodes.safetensors
        - artifacts/features/${item.features}.h5
        - artifacts/text/${item.text}.h5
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
        - artifacts/code.json: [stages.classify, "classifiers.${key}"]
      deps:
        - artifacts/samples.parquet
        - artifacts/split.parquet
        - artifacts/features/${item.features}.h5
        - artifacts/text/${item.text}.h5
      outs:
        - artifacts/results/${key}.classes.safetensors

  report:
    cmd: python stages/report.py artifacts reports
    params:
      - features
      - pose
      - text
      - experiments
      - classifiers
      - artifacts/pins.json: [report]
      - artifacts/code.json: [stages.report]
    deps:
      - artifacts/clips.parquet
      - artifacts/samples.parquet
      - artifacts/split.parquet
      - artifacts/episodes.safetensors
      - artifacts/features
      - artifacts/text
      - artifacts/costs
      - artifacts/results
    outs:
      # They show frames of the videos, so they stay out of DVC's cache and of any remote.
      - reports/index.html: {cache: false}
      - reports/figures: {cache: false, persist: true}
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
