"""Features from elsewhere, other codebases' answers, and the further protocols."""

import re
import sys

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lowshot
from lowshot import LowshotError
from lowshot.datasets.clips import Clip
from lowshot.evaluation.results import read_results
from lowshot.evaluation.rivals import export_episodes, read_answers
from lowshot.splits.plan import EpisodeParams, Task
from lowshot.splits.stored import draw_test_episodes, read_episodes
from lowshot.store.foreign import import_foreign, read_foreign
from shell import ROOT, Workspace, run

RESEARCH, EXTENDING = ((ROOT / f"docs/{page}.md").read_text() for page in ("research", "extending"))


def made_up(classes=12, first=0, seed=0):
    rng, labels = np.random.default_rng(seed), np.arange(first, first + classes).repeat(12)
    centres = np.random.default_rng(9).normal(size=(40, 1, 16))
    return {
        "features": (centres[labels] + 1.5 * rng.normal(size=(len(labels), 2, 16))).astype("f4"),
        "label": np.array([f"class {label:02}" for label in labels]),
        "clip_id": np.array([f"{seed}/{row}.avi" for row in range(len(labels))]),
        "group": np.arange(len(labels)) // 2,
    }


def save(path, arrays):
    if path.suffix == ".npz":
        np.savez(path, **arrays)
    elif path.suffix == ".parquet":
        pq.write_table(pa.table({name: values.tolist() for name, values in arrays.items()}), path)
    else:
        with h5py.File(path, "w") as file:
            file.update({k: v.astype("S") if v.dtype.kind == "U" else v for k, v in arrays.items()})
    return path


@pytest.mark.parametrize("suffix", [".npz", ".h5", ".parquet"])
def test_each_format_gives_what_the_arrays_give(tmp_path, suffix):
    arrays, sizes = made_up(), {"queries": 3, "episodes": 50}
    from_file = lowshot.evaluate(save(tmp_path / f"a{suffix}", arrays), **sizes)
    groups = [str(group) for group in arrays["group"]]
    assert from_file == lowshot.evaluate(
        arrays["features"], labels=arrays["label"], groups=groups, **sizes
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label": np.array(["a", None] * 72)}, "`label` cannot be read: it holds pickled"),
        ({"label": np.arange(3)}, r"`label` has the shape \(3,\), but `features` has 144 clips"),
        ({"features": np.ones((144, 2, 2, 2))}, r"`features` has the shape \(144, 2, 2, 2\)"),
        ({"features": np.full((144, 2), np.nan)}, "`features` is NaN, infinite or all zeros"),
        ({"clip_id": np.zeros(144, int)}, "`clip_id` holds 0 more than once"),
        ({"features": None}, "has no `features`. It holds: label, clip_id, group"),
    ],
)
def test_a_file_that_does_not_fit_is_named(tmp_path, change, message):
    arrays = {name: values for name, values in (made_up() | change).items() if values is not None}
    with pytest.raises(LowshotError, match=message):
        read_foreign(save(tmp_path / "a.npz", arrays))


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_features_are_matched_to_clips_and_keep_their_digits(tmp_path, scale):
    arrays = made_up()
    path = save(tmp_path / "a.npz", arrays | {"features": arrays["features"] * scale})
    clips = [Clip(name, name, "a") for name in ("0/7.avi", "elsewhere/3.mp4")]
    import_foreign(path, clips, {}, tmp_path / "a.h5")
    ratios = lowshot.load_features(tmp_path / "a.h5").features / arrays["features"][[7, 3]]
    np.testing.assert_allclose(ratios, ratios.mean(), rtol=1e-3)
    with pytest.raises(LowshotError, match=r"`clip_id` lacks 1 of the dataset's clips: x\.avi"):
        import_foreign(path, [Clip("x.avi", "x.avi", "a")], {}, tmp_path / "a.h5")


@pytest.fixture
def exported(tmp_path):
    def export(seed):
        clips = [Clip(f"{n}.avi", "", "abcd"[n % 4], group=str(n)) for n in range(24)]
        params = EpisodeParams(ways=[3], shots=[1, 2], queries=2, episodes=5, trials=1, seed=seed)
        (stored := draw_test_episodes(clips, params)).write(path := tmp_path / "episodes")
        export_episodes(path, tmp_path / "episodes.parquet")
        rows = pq.read_table(tmp_path / "episodes.parquet").to_pylist()
        return stored, [row | {"predicted": row["label"]} for row in rows if row["role"] == "query"]

    return export


def answered(path, stored, rows):
    pq.write_table(pa.Table.from_pylist(rows), path / "answers.parquet")
    return read_answers(path / "answers.parquet", stored)


def test_predictions_and_scores_come_back_in_any_order(exported, tmp_path):
    stored, rows = exported(0)
    scored = [row | {"scores": [1.0 * (c == row["label"]) for c in row["classes"]]} for row in rows]
    two_seeds = [row | {"seed": seed} for row in rows for seed in (7, 8)]
    for given, seeds in ((rows[::-1], 1), (scored, 1), (two_seeds, 2)):
        for task, scores in answered(tmp_path, stored, given).items():
            assert (
                scores.argmax(3).tolist() == [stored.pool.answers(stored.of(task)).tolist()] * seeds
            )
    assert list(answered(tmp_path, stored, rows[30:])) == [Task(3, 2)]


def test_answers_to_other_episodes_are_refused(exported, tmp_path):
    other, (stored, rows) = exported(1)[1], exported(0)
    absent = next(name for name in "abcd" if name not in rows[0]["classes"])
    for given, message in [
        (other, "none of the test episodes"),
        (rows[1:], "lacks 1 and repeats 0 of 30"),
        ([*rows, rows[0]], "lacks 0 and repeats 1"),
        ([rows[0] | {"clip_id": f"{'abcd'.index(absent)}.avi"}, *rows[1:]], "is no query of"),
        ([rows[0] | {"predicted": absent}, *rows[1:]], "names a class that is not in"),
        ([row | {"predicted": 0} for row in rows], "no name of a test class"),
        ([row | {"scores": [1.0]} for row in rows], "must hold 3 numbers"),
    ]:
        with pytest.raises(LowshotError, match=message):
            answered(tmp_path, stored, given)


def test_a_workspace_on_features_with_own_heads_a_rival_and_further_protocols(tmp_path):
    other = save(tmp_path / "there.npz", made_up(8, first=10, seed=1))
    path = tmp_path / "work"
    run("lowshot", "init", path, "--features", save(tmp_path / "here.npz", made_up()))
    for name, code in re.findall(r"^# (pipeline/\S+)\n(.*?)^```", EXTENDING, re.M | re.S):
        (path / name).write_text(code)
    space, given = Workspace(path, tmp_path / "cache"), {"features": "given", "text": "none"}
    soft, trained = (
        {"method": m, **given} for m in ("soft_kmeans:SoftKMeans", "projection:Projection")
    )
    space.replace(
        split={"method": "random", "classes": [4, 3, 5]},
        text={"none": {}},
        episodes={"ways": [5], "shots": [1], "queries": 3, "episodes": 40, "trials": 1},
        train={"epochs": 2, "episodes_per_epoch": 2, "validation_episodes": 10},
        folds={"shots": [1], "count": 3},
        experiments={
            "prototypes": {"method": "prototypes", **given},
            "soft": soft | {"options": {"steps": [0, 3]}},
            "trained": trained | {"test_on": str(other)},
        },
        classifiers={
            "soft": soft | {"test_on": str(other)},
            "general": trained | {"generalised": True},
        },
    )
    space.repro()

    def results(name):
        return read_results(path / f"artifacts/results/{name}.safetensors")

    task, soft = Task(5, 1), results("soft")
    assert soft.about["transductive"]
    assert results("soft.classes").about["transductive"]
    assert (soft.predictions(0, task) == soft.baseline(task)).all()
    assert len({setting["few_shot"] for setting in soft.about["validation"]}) == 2
    assert results("soft.classes").about["other"]["shared"] == 2
    episodes, elsewhere = results("trained").other()
    tested = read_episodes(path / "artifacts/episodes.safetensors").pool.classes
    assert set(episodes.pool.classes) == {f"class {n}" for n in range(12, 18)} | (
        {"class 10", "class 11"} & set(tested)
    )
    assert (elsewhere.predictions(0, task) == episodes.pool.answers(episodes.of(task))).mean() > 0.5
    general = results("general.classes")
    seen = np.isin([c[1] for c in general.about["clips"]], general.about["generalised"]["seen"])
    right = general.arrays["0/1/rank"] == 0
    assert (seen.sum(), len(seen)) == (48, 108)
    assert right[:, seen].mean() > right[:, ~seen].mean() > 1 / 9

    space.append("pipeline/lowshot/heads/registry.py", 'HEADS["soft"] = "soft_kmeans:SoftKMeans"\n')
    said = space.run("lowshot", "evaluate", other, "--method", "soft", "--queries", 3).stdout
    assert said.startswith("soft, 5-way 1-shot")

    space.run("lowshot", "episodes", "--out", "episodes.parquet")
    space.run(sys.executable, "-c", re.search(r"^```py\n(.*?)^```", RESEARCH, re.M | re.S)[1])
    space.set(
        experiments={"rival": {"method": "imported", "predictions": "rival.parquet", **given}}
    )
    space.replace(report={"baseline": "rival"})
    space.append("pipeline/soft_kmeans.py", "\n")
    (tmp_path / "here.npz").unlink()  # As for a colleague who has only pulled the features.
    assert set(space.repro()[0]) == {
        *("ingest", "check", "train@soft", "evaluate@soft", "classify@soft"),
        *("train@rival", "evaluate@rival", "report"),
    }
    assert (
        results("rival").predictions(0, task) == results("prototypes").predictions(0, task)
    ).all()
    assert "rival" in (path / "reports/report.md").read_text()
