import json
import sys
import tarfile

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import lowshot
from clips import write_coloured
from lowshot import LowshotError
from lowshot.datasets.demo.body import Pose, joints_of
from lowshot.heads.resnext.fitting import deep_coral
from lowshot.pose.body25 import FILLED, JOINT, as_tracks, people_found
from lowshot.pose.descriptors import DESCRIPTORS, frame_features, has_pose, motion, shand
from lowshot.pose.openpose_json import read_frame
from lowshot.pose.statistics import statistics
from lowshot.pose.tracking import track

TIMES = np.arange(12) / 10


def person(x=0.0, seed=0):
    """(25, 3), standing and seen from the side."""
    points = joints_of(Pose(right_arm=(40, 10, 30), turn=70), 1.75)[:, :2] * (100, -100)
    return np.c_[
        np.add(points, (200 + x, 300)) + np.random.default_rng(seed).normal(size=(25, 2)),
        np.ones(25),
    ]


def moved(tracks, shift=0j, scale=1.0, degrees=0.0):
    points = (tracks[..., 0] + 1j * tracks[..., 1]) * scale * np.exp(
        1j * np.radians(degrees)
    ) + shift
    return np.stack([points.real, points.imag, tracks[..., 2]], -1)


def meeting(seed):
    """Two people walk toward each other, and now and then are not found."""
    rng = np.random.default_rng(seed)
    both = [[person(6 * n, n), person(200 - 6 * n, seed + n)] for n in range(12)]
    return [np.array(own)[rng.random(2) < 0.85] for own in both]


shifts, scales = st.complex_numbers(max_magnitude=1e4), st.floats(0.05, 20)


def test_shand_by_hand():
    tracks = np.zeros((1, 1, 1, 25, 3))
    for name, point in {
        "mid_hip": (1, 1),
        "neck": (1, -1),
        "nose": (4, 1),
        "r_shoulder": (0, 2),
    }.items():
        tracks[..., JOINT[name], :] = *point, 1
    values = shand(tracks)[0, 0, 0]
    assert values.shape == (13, 2)
    np.testing.assert_allclose(values[:2], [[1.5, np.pi / 2], [0.5**0.5, 0.75 * np.pi]])
    assert np.isnan(values[2:]).all()


@given(st.integers(0, 99), shifts, scales, st.floats(-180, 180))
def test_shand_is_unchanged_by_shift_scale_and_rotation(seed, shift, scale, degrees):
    tracks = track(meeting(seed), TIMES, 2, 0)[None].astype(float)
    np.testing.assert_allclose(
        shand(moved(tracks, shift, scale, degrees)), shand(tracks), atol=1e-6
    )


@given(st.integers(0, 99), shifts, scales, st.sampled_from([-90, 90]))
def test_our_variant_ignores_shift_and_scale_but_tells_standing_from_lying(
    seed, shift, scale, degrees
):
    standing = np.array([[[person(seed=seed + n)] for n in range(4)]])
    np.testing.assert_allclose(motion(moved(standing, shift, scale)), motion(standing), atol=1e-6)
    lying = moved(standing, shift, scale, degrees)
    heights = [motion(own)[0, :, 0, JOINT["neck"], 1] for own in (standing, lying)]
    assert heights[0].min() > 0.9 > 0.2 > np.abs(heights[1]).max()


@given(st.integers(0, 99), st.lists(st.booleans(), min_size=12, max_size=12))
def test_the_order_of_people_changes_nothing(seed, swaps):
    found = meeting(seed)
    tracks = track(found, TIMES, 2, 0.5)
    swapped = [own[::-1] if swap else own for own, swap in zip(found, swaps, strict=True)]
    assert (track(swapped, TIMES, 2, 0.5) == tracks).all()
    for own in tracks.swapaxes(0, 1):  # Each track stays with one person.
        assert len(set(own[own[:, 8, 2] > 0, 8, 0] < 300)) == 1
    for name in DESCRIPTORS:
        for describe in (frame_features, lambda *a: np.hstack(statistics(*a))):
            np.testing.assert_allclose(
                describe(tracks[None, :, ::-1], name), describe(tracks[None], name), atol=2e-3
            )


def test_short_gaps_are_filled_and_long_ones_are_not():
    found = [np.array([person(10 * n)])[: n not in (2, 5, 6, 7, 8)] for n in range(12)]
    tracks = track(found, TIMES, 2, 0.3)
    np.testing.assert_allclose(tracks[2, 0], np.c_[person(20)[:, :2], [FILLED] * 25], atol=1e-3)
    assert people_found(tracks).tolist() == [1, 1, 0, 1, 1, 0, 0, 0, 0, 1, 1, 1]
    assert not tracks[5:9].any()
    assert has_pose(np.stack([tracks, 0 * tracks])).tolist() == [True, False]


def test_deep_coral_by_hand():
    source, target = torch.tensor([[0.0, 0], [2, 4]]), torch.tensor([[0.0, 1], [1, 1], [2, 1]])
    assert deep_coral(source, target).item() == pytest.approx((1 + 2 * 16 + 64) / 16)


def test_coco_18_becomes_body_25(tmp_path):
    numbers = [value for n in range(18) for value in (10 * n, n, 0.5)]
    (path := tmp_path / "a.json").write_text(json.dumps({"people": [{"pose_keypoints": numbers}]}))
    got = read_frame(path)[0]
    names = ("l_wrist", "mid_hip", "r_hip", "l_ankle", "r_eye", "l_ear", "l_heel")
    assert [got[JOINT[name], 0] for name in names] == [70, 95, 80, 130, 140, 170, 0]


junk = st.recursive(
    st.none()
    | st.floats()
    | st.integers()
    | st.text(max_size=2)
    | st.lists(st.floats(), min_size=54, max_size=54),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["people", "pose_keypoints_2d"]), inner)
    ),
)


@given(junk, st.booleans(), st.booleans())
def test_any_json_is_read_or_named(tmp_path, content, nested, cut):
    text = json.dumps({"people": [{"pose_keypoints_2d": content}]} if nested else content)
    (path := tmp_path / "odd_0_keypoints.json").write_text(text[: -1 if cut else None])
    try:
        outcome = bool(np.isfinite(read_frame(path)).all())
    except LowshotError as error:
        outcome = str(path) in str(error)
    assert outcome


def test_openposes_own_files_load_with_their_empty_and_crowded_frames(real_data, tmp_path, cache):
    with tarfile.open(real_data / "openpose-fall.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    counts = [len(read_frame(path)) for path in tmp_path.rglob("*_keypoints.json")]
    assert min(counts) == 0
    assert max(counts) > 1
    file = lowshot.extract(tmp_path / "openpose-fall", "openpose-json", tmp_path / "pose.h5")
    assert file.label.tolist() == ["adl"] * 2 + ["fall"] * 3
    tracks = as_tracks(file.features.astype("f4"))
    assert has_pose(tracks).all()
    assert 0.4 < (people_found(tracks) > 0).mean() < 1


# A stand-in for a build: it finds one person, where the picture is white.
PYOPENPOSE = """
import numpy as np, weakref
VectorDatum = list
class Datum:  # Like the real one, it does not keep the picture alive.
    cvInputData = property(lambda d: d.lent(), lambda d, a: setattr(d, "lent", weakref.ref(a)))
class WrapperPython:
    def configure(self, params): assert params["model_folder"].endswith("models/")
    def start(self): pass
    def emplaceAndPop(self, data):
        y, x = np.nonzero(data[0].cvInputData.min(2) > 200)
        red = data[0].cvInputData[..., 2].mean() > 128
        points = [[x.mean(), y.mean() + n, 0.9] for n in range(25)]
        data[0].poseKeypoints = np.array([points]) if red else None
"""


def test_openpose_runs_in_the_users_build(tmp_path, cache, monkeypatch, capsys):
    for name, hue in (("red", 0), ("blue", 0.6)):
        write_coloured(tmp_path / f"videos/a/{name}.mp4", hue, 0)

    def extract():
        return lowshot.extract(tmp_path / "videos", "openpose", tmp_path / "pose.h5", frames=10)

    with pytest.raises(LowshotError, match=r"Set LOWSHOT_OPENPOSE to.*blazepose"):
        extract()
    (tmp_path / "openpose/models").mkdir(parents=True)
    monkeypatch.setenv("LOWSHOT_OPENPOSE", str(tmp_path / "openpose"))
    monkeypatch.setenv("LOWSHOT_OPENPOSE_PYTHON", sys.executable)
    with pytest.raises(LowshotError, match=r"(?s)No module named 'openpose'.*blazepose"):
        extract()
    (package := tmp_path / "openpose/build/python/openpose").mkdir(parents=True)
    (package / "pyopenpose.py").write_text(PYOPENPOSE)
    blue, red = as_tracks(extract().features)
    np.testing.assert_allclose(red[:, 0, 0, 0], 4 * np.arange(10) + 6.5, atol=1)
    assert not blue.any()
    assert (
        "Nobody was found in 1 clips, which pose heads get wrong: a/blue.mp4"
        in capsys.readouterr().err
    )


@pytest.mark.pretrained
def test_blazepose_tracks_both_people_and_nobody_in_an_empty_clip(real_data, tmp_path, cache):
    write_coloured(tmp_path / "videos/a/empty.mp4", 0.3, 0)
    (tmp_path / "videos/a/hands.avi").symlink_to(
        min((real_data / "ut-interaction/shake_hands").iterdir())
    )
    file = lowshot.extract(tmp_path / "videos", "blazepose", tmp_path / "pose.h5", frames=24)
    empty, hands = as_tracks(file.features.astype("f4"))
    assert not empty.any()
    assert (people_found(hands) == 2).mean() > 0.9
    hips, necks = hands[:, :, JOINT["mid_hip"]], hands[:, :, JOINT["neck"]]
    assert np.median(hips[..., 1] - necks[..., 1]) > 30
    assert abs(np.median(hips[:, 0, 0] - hips[:, 1, 0])) > 60
