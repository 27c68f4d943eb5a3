"""Files of each released format version must open in every later release. Never rewrite them."""

import json
from pathlib import Path

import numpy as np
import pytest

import lowshot
from lowshot.datasets.manifest import read_manifest
from lowshot.encoders.weights import resolve
from lowshot.evaluation.results import read_trained
from lowshot.labelling.judge import Judge
from lowshot.labelling.labeller import Footage, load_labeller
from lowshot.report.study import Listed, load_study
from lowshot.report.writing import write_report
from lowshot.splits.meta import read_split
from lowshot.splits.plan import Task, read_plan
from lowshot.splits.stored import read_episodes
from lowshot.store.upkeep import import_file
from lowshot.workspace.pins import read_pin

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
    assert Judge(load_labeller(STORED / "saved.labeller"), 0)(
        Footage(features.features)
    ).label.tolist() == [
        0,
        0,
        1,
        1,
    ]


def test_a_workspace_of_version_1_gives_its_report(tmp_path, cache):
    """Of six drawn clips. The fine-tuned model is here without its weights."""
    artifacts = STORED / "artifacts"
    listed = Listed(["fusion"], ["kernel"], ["tiny", "pixels"], ["pose"])
    write_report(load_study(artifacts, listed, tmp_path), tmp_path)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["results"]["fusion"]["2way-1shot"]["accuracy"] == 75
    assert metrics["all_classes"]["kernel"]["all"]["top1"] == 100

    files = {path.stem: lowshot.load_features(path) for path in artifacts.glob("features/*")}
    assert files.pop("pixels").withheld
    assert {name: own.features.shape[:2] for name, own in files.items()} == {
        "tiny": (6, 2),
        "pose": (6, 4),
        "both": (6, 2),
    }
    assert list(lowshot.load_features(artifacts / "text/tiny.h5").text) == ["orange", "red"]
    assert read_plan(artifacts / "plan.json").shots == [0, 1]
    assert read_manifest(artifacts / "manifest.parquet").dataset == "none"
    for pins in ("pins.json", "encoders.json"):
        assert read_pin(artifacts / pins, "features", "tiny").family == "joint"
    assert resolve(str(artifacts / "encoders/tuned"), "visual").tuning["random"] == ["text"]


def test_a_newer_record_is_refused(tmp_path):
    (tmp_path / "plan.json").write_text('{"format_version": 2}')
    with pytest.raises(lowshot.LowshotError, match=r"plan\.json was written by a newer lowshot"):
        read_plan(tmp_path / "plan.json")
