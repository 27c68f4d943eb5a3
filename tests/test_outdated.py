"""Rows that an older sampler got wrong are computed again, and all others stay."""

import shutil

import h5py
import numpy as np
import pytest
from PIL import Image

import lowshot
from awkward import STEADY, write_timed
from clips import numbered_frames, write_video
from lowshot.base.tables import read_table, write_table
from lowshot.datasets.sources import read_source
from lowshot.encoders.weights import resolve
from lowshot.extraction.params import VisualParams
from lowshot.extraction.survey import SampleParams, survey
from lowshot.extraction.visual import clip_features, extract_features
from lowshot.store import upkeep
from lowshot.store.feature_file import checksum

CHANGED = {"deep", "hdr.mp4", "late.mp4", "still.mp4@1-5"}


@pytest.fixture
def clips(tmp_path):
    (folder := tmp_path / "videos").mkdir()
    write_timed(folder / "plain.mp4", STEADY[:9])
    write_timed(folder / "late.mp4", STEADY[:9] + 2, sound_s=(0, 3))
    write_timed(folder / "still.mp4", [0, 0.04, 0.08, 5, 5.04])
    write_video(folder / "hdr.mp4", numbered_frames(3), **{"x264-params": "transfer=arib-std-b67"})
    for name, dtype in (("deep", "u2"), ("frames", "u1")):
        (folder / name).mkdir()
        for number in (1, 2):
            Image.fromarray(np.full((8, 8), 99, dtype)).save(folder / name / f"{number}.png")
    rows = [f"{path.name},a,," for path in sorted(folder.iterdir())] + ["still.mp4,a,1,5"]
    (folder / "list.csv").write_text("\n".join(["path,label,start_s,end_s", *rows]))
    return read_source(folder / "list.csv", None)


def make_old(path):
    """As the first sampler would have stored it, with 0.5 for every value."""
    stored = lowshot.load_features(path)
    with h5py.File(path, "r+") as file:
        del file["sampler_revision"]
        file["features"][:] = 0.5
        for row, times_s in enumerate(stored.timestamps_s):
            file["crc32"][row] = checksum(stored.key(row), file["features"][row], times_s)


def computed_again(clips, values):
    return {clip.clip_id for clip, row in zip(clips, values, strict=True) if (row != 0.5).any()}


@pytest.mark.parametrize("source", ["cache", "out"])
def test_only_rows_that_a_mend_changes_are_computed_again(clips, cache, tmp_path, source):
    root, out = tmp_path / "videos", tmp_path / "out.h5"
    arguments = resolve("pixels", "visual"), VisualParams(model="pixels", frames=2)
    extract_features(clips, root, *arguments, out)
    for path in [out, *cache.glob("features/*/*.h5")]:
        make_old(path)
    shutil.rmtree(cache / "features") if source == "out" else None

    # A colleague with no videos keeps what was pulled.
    assert extract_features(clips, tmp_path / "nowhere", *arguments, out).clips == 0
    out.unlink() if source == "cache" else None
    assert extract_features(clips, root, *arguments, out).clips == len(CHANGED)
    assert computed_again(clips, lowshot.load_features(out).features) == CHANGED

    upkeep.prune()
    assert computed_again(clips, clip_features(clips, root, *arguments).values) == CHANGED
    assert extract_features(clips, root, *arguments, tmp_path / "b.h5", shared=True).clips == 0
    assert computed_again(clips, lowshot.load_features(tmp_path / "b.h5").features) == CHANGED


def test_the_survey_judges_those_clips_again_and_those_that_it_refused(clips, cache, tmp_path):
    out, params = tmp_path / "samples.parquet", SampleParams(frames=1, max_skipped=0.5)
    survey(clips, tmp_path / "videos", params, out)
    for path in [out, *cache.glob("surveys/*")]:
        columns, about = read_table(path)
        del columns["sampler_revision"]
        columns["timestamps_s"] = [[-1.0]] * len(clips)
        columns["skipped"] = ["damaged" * (clip.clip_id == "frames") for clip in clips]
        write_table(path, columns, about)

    def judged_again(root):
        survey(clips, root, params, out)
        times = read_table(out)[0]["timestamps_s"]
        return {clip.clip_id for clip, row in zip(clips, times, strict=True) if row != [-1]}

    assert judged_again(tmp_path / "nowhere") == set()
    assert judged_again(tmp_path / "videos") == CHANGED | {"frames"}
