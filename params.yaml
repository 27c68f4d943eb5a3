# Edit this file and run `dvc repro`: only what an edit affects runs again.
# `lowshot preset NAME` replaces whole sections. docs/params.md lists every key and default.

# A dataset that lowshot puts into data/DATASET.
#   dataset          none, demo, hmdb51, ucf101, kinetics or hvu-ld (see docs/benchmarks.md)
#   clips_per_class  the size of the demo and of HVU-LD
download:
  dataset: demo
  clips_per_class: 9
  seed: 0

# The videos.
#   videos         a folder with a subfolder for each class, or a CSV list
#   group_pattern  a regular expression that finds a clip's source in its file name, such as
#                  '^(cam\d+)_'. With null, the names of UCF, HMDB and Kinetics are recognised.
ingest:
  videos: data/demo
  group_pattern: null

# A first pass over every clip, which finds the unusable ones.
#   max_skipped  the stage fails above this share of unusable clips
sample:
  frames: 16
  max_skipped: 0.05

# Which classes are for training, validation and testing.
#   method   auto (a list's split column if it assigns whole classes, otherwise random),
#            random, column, standard, semantic (by meaning; needs `encoder`), official (the
#            same classes on both sides) or none (all are test classes)
#   classes  the three counts for a random or semantic split; null chooses them
#   lists    your own split lists: a folder, or {train: FILE, val: FILE, test: FILE}
split:
  method: auto
  classes: [7, 3, 5]
  seed: 0

# Encoders to train on pixels. Use one as `model: finetune.NAME` in `features` and `text`.
#   For example, mine: {model: siglip2, blocks: 2, epochs: 5}
finetune: {}

# Visual features, one entry for each encoder.
#   model      densenet201, vit, siglip2, clip-b16, clip-b32, dinov2, resnet18, r3d18, flow,
#              pixels, a timm or transformers id, a local folder, or a file of features
#   frames     for each clip (16)
#   precision  fast (the default) or exact (fp32)
#   crop       none (frames are resized whole; the default) or center
#   views      RandAugment copies for WTI to train on (0)
features:
  densenet201: {model: densenet201, frames: 8}
  siglip2: {model: siglip2, frames: 8}
  flow: {model: flow}

# Tracked people's keypoints. Experiments name these as `features` too.
#   model  blazepose, openpose, or a folder of OpenPose's JSON files
pose:
  pose: {model: data/demo/keypoints}

# Several of the above as the streams of one entry. An entry may name those above it.
joined:
  siglip2-flow: {first: siglip2, second: flow}

# Text features. `none` stands for no text, and must stay.
#   model         bert, siglip2, clip-b16, clip-b32, elmo, fasttext, word2vec, cbow (trained on
#                 the descriptions), a transformers id, or a local model
#   source        names (of the classes; the default), tags (each clip's text) or tags-without-name
#   templates     names, captions, actions, or your own, such as ['a video of {}.']
#   descriptions  a CSV file of label and description, or hmdb51, ucf101 or kinetics100
#   tokens        how many of each text's tokens to keep beside the whole (0)
text:
  none: {}
  siglip2: {model: siglip2}
  bert: {model: bert, source: tags}
  sentences: {model: cbow, templates: [], descriptions: demo, tokens: 12}

# The test episodes, the same for every experiment.
#   shots   0 is zero-shot
#   groups  disjoint (support and query never share a source), ignore (as in the literature), or both
#   fit     true lowers ways, shots and queries to what the test classes can fill, and says so
episodes:
  ways: [5]
  shots: [0, 1, 3, 5]
  queries: 3
  episodes: 300
  trials: 10
  groups: [disjoint]
  fit: false
  seed: 0

# For the methods that train on base classes.
#   seeds     a model is trained for each, and the results are averaged
#   per_task  true trains a model for each way and shot; false, one few-shot and one zero-shot
train:
  epochs: 20
  episodes_per_epoch: 10
  validation_episodes: 200
  seeds: [0]
  per_task: false

# Tests on episodes of unseen classes. Each names a method, its features and an entry of `text`.
#   method   prototypes, text, fusion, fusion-visual, fusion-learned, cada-vae, ss-cada-vae, wti,
#            token-wise, mean-pooled, cross-modal-probe, tip-adapter, bi-mhm, otam, your own
#            module:Class, or imported (another codebase's `predictions`)
#   options  the method's own. A list is a sweep, as in {gamma: [0.25, 0.5, 1]}
experiments:
  prototypes-siglip2: {method: prototypes, features: siglip2, text: none}
  names-siglip2: {method: text, features: siglip2, text: siglip2}
  fusion: {method: fusion, features: siglip2-flow, text: siglip2}
  fusion-visual: {method: fusion-visual, features: siglip2-flow, text: none}
  prototypes-pose: {method: prototypes, features: pose, text: none}
  ss-cada-vae:
    method: ss-cada-vae
    features: densenet201
    text: bert
    options: {gamma: [0, 1]}

# The tests of `classifiers`: an official split's, or else cross-validation over source groups.
#   shots  examples of each class: 0 is zero-shot, and `all` is fully supervised
#   count  of folds
folds:
  shots: [0, 1, all]
  count: 2
  seeds: [0]

# Tests on all classes at once. Entries are as in `experiments`.
#   method   also resnext, pose-kernel or pose-trees; not the VAEs or fusion-learned
#   shots    in place of folds.shots
#   test_on  another dataset's feature file
classifiers:
  wti: {method: wti, features: siglip2, text: siglip2}
  shand:
    method: resnext
    features: pose
    text: sentences
    shots: [all]
    options: {transfer: [none, text, shuffled], epochs: 20}
  pose-kernel: {method: pose-kernel, features: pose, text: none}
