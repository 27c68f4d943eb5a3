import json
import shutil
import subprocess
import sys
import time

import h5py
import numpy as np
import pytest
import safetensors.numpy

import lowshot
from clips import write_coloured, write_dataset
from lowshot import LowshotError
from lowshot.datasets.sources import read_source
from lowshot.encoders.weights import resolve
from lowshot.extraction.params import VisualParams
from lowshot.extraction.visual import clip_features, extract_features
from shell import environment, run


@pytest.fixture
def extract(videos, tiny_clip, tmp_path, cache, capsys):
    """Extract, and return the file and how many clips were encoded."""

    def go(source=videos, encoder=tiny_clip, **options):
        capsys.readouterr()
        features = lowshot.extract(source, encoder, tmp_path / "out.h5", **options)
        return features, int(capsys.readouterr().err.split("extracted ")[1].split()[0])

    return go


def test_only_new_content_is_extracted(extract, videos):
    first, count = extract()
    assert (first.shape, count) == ((12, 16, 32), 12)
    assert first.clip_id[0] == "orange/orange_0.mp4"
    assert first.timestamps_s[0, [0, -1]] == pytest.approx([0, 19 / 25])
    before = first.features

    (videos / "orange").rename(videos / "amber")
    renamed, count = extract()
    assert (renamed.label[0], count) == ("amber", 0)
    assert (renamed.features == before).all()

    write_coloured(videos / "amber/orange_0.mp4", 0.5, 99)
    replaced, count = extract()
    assert count == 1
    assert (replaced.features != before).any(axis=(1, 2)).tolist() == [True] + [False] * 11

    write_dataset(videos, classes=2, clips=5, first=4)
    assert extract()[1] == 10
    assert extract(frames=8)[1] == extract(crop="center")[1] == extract(precision="exact")[1] == 22


def test_two_spans_of_one_file_get_their_own_features(extract, videos):
    (videos / "list.csv").write_text(
        "path,label,start_s,end_s\nred/red_0.mp4,a,0,0.4\nred/red_0.mp4,b,0.4,0.8\n"
    )
    spans, count = extract(videos / "list.csv", frames=2)
    assert (count, spans.clip_id.tolist()) == (2, ["red/red_0.mp4@0-0.4", "red/red_0.mp4@0.4-0.8"])
    assert spans.group[0] == spans.group[1]
    halves = spans.features.reshape(4, -1)
    assert len(np.unique(halves, axis=0)) == 4
    assert (extract(videos / "red/red_0.mp4", frames=4)[0].features[0] == halves).all()


def test_local_weights_are_known_by_content(extract, tiny_clip, tmp_path):
    extract(precision="exact")
    moved = shutil.copytree(tiny_clip, tmp_path / "moved")
    features, count = extract(encoder=moved, precision="exact")
    assert count == 0
    assert str(tmp_path) not in json.dumps(features.recipe)

    weights = safetensors.numpy.load_file(moved / "model.safetensors")
    weights["visual_projection.weight"] *= np.nan
    safetensors.numpy.save_file(weights, moved / "model.safetensors")
    with pytest.raises(LowshotError, match="NaN"):
        extract(encoder=moved, precision="exact")
    assert np.isfinite(features.features).all()


def test_too_many_unusable_clips_fail_and_keep_the_rest(extract, videos, tmp_path):
    (videos / "red/empty.mp4").touch()
    with pytest.raises(
        LowshotError, match=r"1 of 13 clips \(7.7%\).*\n  red/empty.mp4: the file is empty"
    ):
        extract()
    assert not (tmp_path / "out.h5").exists()
    features, count = extract(max_skipped=0.1)
    assert (len(features), count) == (12, 0)


def test_a_file_that_changes_after_hashing_is_not_stored(videos, tiny_clip, tmp_path, cache):
    clips, pinned = read_source(videos, None), resolve(str(tiny_clip), "visual")
    write_coloured(videos / clips[0].path, 0.5, 99)
    with pytest.raises(LowshotError, match="changed during the run"):
        extract_features(clips, videos, pinned, VisualParams(model="tiny"), tmp_path / "out.h5")
    assert not list(cache.glob("features/*/*.h5"))


def test_features_come_as_arrays_without_a_file(extract, videos, tiny_clip, cache):
    (videos / "red/empty.mp4").touch()
    clips, pinned = read_source(videos, None), resolve(str(tiny_clip), "visual")
    found = clip_features(clips, videos, pinned, VisualParams(model="tiny"), 0.1)
    file, count = extract(max_skipped=0.1)
    assert count == 0
    assert [clip.clip_id for clip in found.clips] == file.clip_id.tolist()
    assert list(found.skipped.values()) == ["the file is empty"]
    assert (found.timestamps_s == file.timestamps_s).all()
    assert (found.values == file.features).all()
    for shard in cache.glob("features/*/*.h5"):
        shard.write_bytes(b"")
    assert (np.concatenate(list(found.blocks(5))) == file.features).all()


def test_out_never_replaces_another_kind_of_file(videos, tiny_clip):
    with pytest.raises(LowshotError, match=r"exists and is no \.h5 file"):
        lowshot.extract(videos, tiny_clip, videos / "red/red_0.mp4")


# Extraction as it is, but with a shard for each clip and slow enough to be killed midway.
SLOW = """
import sys, time, lowshot
from lowshot.extraction import loop
from lowshot.store import cache
cache._FLUSH_S, as_row = 0, loop.as_row
loop.as_row = lambda *row: time.sleep(0.3) or as_row(*row)
lowshot.extract(*sys.argv[1:])
"""


def test_after_kill_9_the_run_resumes_and_gives_the_same_file(
    extract, videos, tiny_clip, tmp_path, cache
):
    extract()
    undisturbed = (out := tmp_path / "out.h5").read_bytes()
    out.unlink()
    shutil.rmtree(cache / "features")
    with subprocess.Popen(
        [sys.executable, "-c", SLOW, videos, tiny_clip, out], env=environment()
    ) as process:
        while len(list(cache.glob("features/*/*.h5"))) < 3 and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    assert not out.exists()
    assert 0 < extract()[1] <= 9
    assert out.read_bytes() == undisturbed


def test_the_commands(videos, tiny_clip, tmp_path, cache):
    out = tmp_path / "it's a $file.h5"
    assert run("lowshot", "extract", videos, "--encoder", tiny_clip, "--out", out).stdout == ""
    small = ["--way", "3", "--queries", "2", "--episodes", "200"]
    result = json.loads(
        run("lowshot", "evaluate", out, "--method", "prototypes", *small, "--json").stdout
    )
    assert result["accuracy"] == lowshot.evaluate(out, way=3, queries=2, episodes=200).accuracy > 60
    assert result["ci95"] >= result["ci95_episodes"] >= 0
    assert set(lowshot.evaluate(out, "text", way=3, shot=0, queries=2).per_class) == {
        "red",
        "orange",
        "yellow",
    }
    assert "tiny-clip: 12 clips, 16 frames, fast" in run("lowshot", "cache", "info").stdout
    assert "0 of 12 rows were new" in run("lowshot", "cache", "import", out).stdout
    assert "Freed" in run("lowshot", "cache", "prune").stdout

    for arguments, message in [
        (["evaluate", out], "5-way episodes need 5 classes"),
        (["evaluate", out, "--method", "prototype"], "Did you mean 'prototypes'"),
        (["evaluate", out, "--method", "cada-vae"], "trains on base classes"),
        (["evaluate", out, "--shot", "0"], "needs examples"),
        (["evaluate", videos / "red/red_0.mp4"], "no lowshot feature file"),
        (["extract", tmp_path / "nowhere", "--encoder", "vit", "--out", out], "does not exist"),
        (
            ["extract", videos, "--encoder", "vit", "--out", out, "--frames", "0"],
            "frames: should be greater",
        ),
    ]:
        assert message in run("lowshot", *arguments, ok=False).stderr


def test_a_file_from_another_program_can_be_evaluated(tmp_path):
    labels = np.repeat(range(5), 4)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["features"], file["timestamps_s"] = (
            np.eye(5, dtype="f2")[labels, None],
            np.zeros((20, 1)),
        )
        file["label"] = labels.astype("S")
        file["clip_id"] = file["group"] = file["sha256"] = np.arange(20).astype("S")
        file.attrs.update(format_version=1, recipe="{}")
    assert lowshot.evaluate(tmp_path / "a.h5", queries=3).accuracy == 100
