"""Files of each released format version must open in every later release. Never rewrite them."""

from pathlib import Path

import numpy as np

import lowshot
from lowshot.evaluation.fitting import read_trained
from lowshot.labelling.judge import Judge
from lowshot.labelling.labeller import load_labeller
from lowshot.splits.meta import read_split
from lowshot.splits.plan import Task
from lowshot.splits.stored import read_episodes
from lowshot.store.upkeep import import_file

STORED = Path(__file__).parent / "stored/1"
VALUES = np.eye(2, 3)[[0, 0, 1, 1]][:, None] + np.arange(24).reshape(4, 2, 3) / 128


def test_version_1(cache):
    features = lowshot.load_features(STORED / "features.h5")
    assert (features.features == VALUES).all()
    assert (features.view(1).features == 2 * VALUES).all()
    assert features.key(1) == ("a1" * 32, None, 2.5)
    assert import_file(features.path) == (8, 8)
    assert read_split(STORED / "split.parquet").clips[1].key == features.key(1)
    assert read_episodes(STORED / "episodes.safetensors").of(Task(2, 1)).support.shape == (2, 2, 1)
    assert read_trained(STORED / "model.safetensors").weights(0, Task(2, 1))[0][
        "motion"
    ].tolist() == [1, 0.5]
    assert Judge(load_labeller(STORED / "saved.labeller"), 0)(features.features).label.tolist() == [
        0,
        0,
        1,
        1,
    ]
