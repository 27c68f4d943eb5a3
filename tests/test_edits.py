"""Cached poses and fine-tuned encoders follow the code and the videos that they were made from."""

import json
import shutil
import sys

import av
import numpy as np
import pytest

import lowshot
from clips import write_dataset, write_video
from lowshot.datasets.sources import read_source
from lowshot.encoders import edits
from lowshot.encoders.weights import resolve, trained_videos
from lowshot.extraction.params import PoseParams
from lowshot.extraction.pose import extract_pose
from lowshot.finetuning.params import FinetuneParams
from lowshot.finetuning.tuning import finetune
from shell import ROOT, run


@pytest.mark.parametrize("job", edits.UNEDITED)
def test_the_unedited_code_is_known(job):
    """If this fails, see the comment on UNEDITED in encoders/edits.py."""
    assert edits.hash_of(job) == edits.UNEDITED[job]


@pytest.fixture
def library(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(ROOT / "pipeline/lowshot", tmp_path / "pipeline/lowshot", ignore=ignore)


def append(path, code):
    path.write_text(f"{path.read_text()}\n{code}\n")


def write_keypoints(folder, count):
    """One person, whose x in frame n is 100 + n."""
    folder.mkdir(parents=True)
    for n in range(count):
        joints = [value for joint in range(25) for value in (100 + n, 10 * joint, 0.9)]
        people = {"people": [{"pose_keypoints_2d": joints}]}
        (folder / f"a_{n:012}_keypoints.json").write_text(json.dumps(people))


def test_an_edit_of_tracking_takes_effect_and_a_comment_does_not(library, tmp_path, cache):
    write_keypoints(tmp_path / "clips/walk/a", 8)

    def extract():
        command = [
            "extract",
            tmp_path / "clips",
            "--encoder",
            "openpose-json",
            "--out",
            tmp_path / "a.h5",
        ]
        said = run(sys.executable, "-m", "lowshot", *command, PYTHONPATH=library.parent).stderr
        return lowshot.load_features(tmp_path / "a.h5").features[:], "extracted 1 clips" in said

    before, _ = extract()
    append(library / "pose/tracking.py", "# A comment.")
    append(library / "pose/statistics.py", "LATER = 1")
    assert not extract()[1]
    append(library / "pose/tracking.py", "plain, track = track, lambda *given: plain(*given) / 2")
    np.testing.assert_allclose(extract()[0], before / 2)


def tune(model, videos, out):
    params = FinetuneParams(model=str(model), frames=1, steps=1, augment=False)
    finetune(params, resolve(str(model), "visual"), clips := read_source(videos, None), videos, out)
    return {clip.sha256 for clip in clips}


def test_an_edit_of_the_loss_trains_again(
    library, tiny_clip, videos, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(edits, "_LIBRARY", library)
    trained = []
    for code in ("", "# A comment.", "symmetric_kl = None"):
        append(library / "heads/wti/interaction.py", code)
        tune(tiny_clip, videos, tmp_path / "tuned")
        trained.append("the loss went" in capsys.readouterr().err)
    assert trained == [True, False, True]


def test_a_chained_fine_tune_remembers_the_earlier_videos(tiny_clip, videos, tmp_path):
    first = tune(tiny_clip, videos, tmp_path / "first")
    others = write_dataset(tmp_path / "others", classes=2, clips=1, first=20)
    second = tune(tmp_path / "first", others, tmp_path / "second")
    assert not first & second
    assert set(trained_videos(resolve(str(tmp_path / "second"), "visual"))) == first | second


def test_a_span_of_keypoints_is_on_the_players_clock(tmp_path, cache):
    frames = np.zeros((50, 16, 16, 3), np.uint8)
    steady = write_video(tmp_path / "steady.mkv", frames, "ffv1")
    # From frame 25 on, each frame stays three times as long.
    with av.open(steady) as source, av.open(tmp_path / "a.mkv", "w") as slowed:
        stream = slowed.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.pts = packet.dts = packet.pts + 2 * max(packet.pts - 1000, 0)
            packet.stream = stream
            slowed.mux(packet)
    write_keypoints(tmp_path / "keypoints/a", 50)
    (tmp_path / "list.csv").write_text("path,label,start_s,end_s\na.mkv,walk,1.6,1.7\n")
    clips = read_source(tmp_path / "list.csv", None)
    pinned = resolve(str(tmp_path / "keypoints"), "pose")
    extract_pose(clips, tmp_path, pinned, PoseParams(frames=1), tmp_path / "a.h5")
    file = lowshot.load_features(tmp_path / "a.h5")
    assert (file.timestamps_s[0, 0], file.features[0, 0, 0]) == (pytest.approx(1.6), 130)
