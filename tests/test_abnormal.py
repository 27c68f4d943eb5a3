"""The third paper's branch, on the demo's keypoints."""

import json
import shutil

import numpy as np

import lowshot
from lowshot.datasets.demo.generate import generate_demo
from shell import Workspace, run


def test_the_abnormal_preset_runs_to_its_report(tmp_path, tiny_clip, cache):
    generate_demo(videos := tmp_path / "videos", 4, 0)
    for name in {path.name for path in videos.iterdir()} - {
        "keypoints",
        "falling",
        "hugging",
        "waving",
    }:
        (videos / name).rename(tmp_path / name)
    for path in videos.glob("keypoints/waving/waving_000/*.json"):
        path.write_text(json.dumps({"people": []}))
    (
        broken := videos / "keypoints/falling/falling_001/falling_001_000000000003_keypoints.json"
    ).rename(tmp_path / "kept")
    broken.write_text('{"people": [')

    run("lowshot", "init", tmp_path / "work", "--preset", "abnormal", "--videos", videos)
    space = Workspace(tmp_path / "work", cache)
    classifiers = space.params["classifiers"]
    for entry in classifiers.values():
        if entry["method"] == "resnext":
            entry["options"] |= {"epochs": 6 if "transfer" in entry["options"] else 1}
    space.set(
        features={
            "rgb": {"model": str(tiny_clip), "precision": "exact"},
            "pixels": {"model": "pixels", "frames": 2},
        },
        pose={"pose": {"model": str(videos / "keypoints")}},
        text={"sentences": space.params["text"]["sentences"] | {"descriptions": "demo"}},
        episodes={"episodes": 30, "trials": 2},
        experiments={"fusion-rgb": None, "prototypes-pose": None},
        folds={"count": 2, "seeds": [0], "shots": [1, "all"]},
        classifiers=classifiers,
    )
    assert f"{broken} is not valid JSON" in space.repro("pose@pose", ok=False)[1]
    (tmp_path / "kept").rename(broken)
    space.repro()

    results = space.metrics["all_classes"]
    assert results["pose-kernel"]["all"]["top1"] == round(
        100 * 11 / 12, 2
    )  # all but the empty clip
    assert results["transfer (transfer=text)"]["all"]["top1"] > 50
    assert space.metrics["results"]["fusion-pose"]["3way-1shot"]["accuracy"] > 70
    report = (space.path / "reports/report.md").read_text()
    for part in (
        "| waving/waving_000.mp4 | waving |",
        "The effect of transfer",
        "Seconds a fold",
        "The people that pose tracked",
        "Which joints and frames",
    ):
        assert part in report

    # What `dvc push` would send holds no frame, and without the cache no frame can be had.
    pixels = lowshot.load_features(space.path / "artifacts/features/pixels.h5")
    frames = pixels.features[5]
    clip = lowshot.sample_frames(videos / pixels.clip_id[5], 2, 112)
    np.testing.assert_allclose(frames, clip.reshape(2, -1) / 127.5 - 1, atol=1e-3)
    shared = [path for path in (space.path / ".dvc/cache").rglob("*") if path.is_file()]
    assert not [path for path in shared if frames[0].tobytes() in path.read_bytes()]
    shutil.rmtree(cache / "features")
    again = ["--force", "--single-item"]
    said = space.repro(*again, "classify@pixels", ok=False)[1]
    assert "run `dvc repro --force --single-item features@pixels`" in said
    space.repro(*again, "features@pixels")
    assert (pixels.features[5] == frames).all()
