"""Nothing in a dataset's folder is left out without a message, but for known side files."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lowshot.datasets.folder import frames_in
from lowshot.datasets.sources import list_clips


def scan(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    return [(clip.clip_id, clip.label) for clip in list_clips(root)]


def frames(folder, suffix="jpg"):
    return [f"{folder}/{number:03}.{suffix}" for number in range(3)]


def test_camcorder_files_are_videos_and_their_side_files_make_no_noise(tmp_path, capsys):
    videos = ["a/MOV001.MOD", "a/MOV002.TOD", "b/x.mp4"]
    side = ["a/MOV001.MOI", "a/Thumbs.db", "b/x.jpg", "b/x.srt", "README", "clips.csv"]
    side += [f"keypoints/b/x/x_{n}_keypoints.json" for n in range(2)]
    assert [clip_id for clip_id, _ in scan(tmp_path, *videos, *side)] == videos
    assert capsys.readouterr().err == ""


def test_a_class_of_frame_folders_stands_beside_classes_of_videos(tmp_path, capsys):
    names = ["fall/001.mp4", *frames("fall/002"), *frames("walk/001", "png")]
    assert scan(tmp_path, *names) == [
        ("fall/001.mp4", "fall"),
        ("fall/002", "fall"),
        ("walk/001", "walk"),
    ]
    assert "2 folders of frames are read as clips" in capsys.readouterr().err


@pytest.mark.parametrize(
    "folder", ["fall/x", "fall/x_frames", "frames/x", "out/fall/x", "fall", "stills", "fall/thumbs"]
)
def test_frames_of_a_video_and_loose_pictures_are_named_and_are_no_clips(tmp_path, capsys, folder):
    assert scan(tmp_path, "fall/x.mp4", *frames(folder)) == [("fall/x.mp4", "fall")]
    assert f"3 pictures in {folder}/" in capsys.readouterr().err


def test_a_tiff_stack_is_a_clip_and_single_pages_are_frames(tmp_path):
    page = Image.new("I;16", (4, 4))
    for folder in ("a", "b/run"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("a/one.TIF", "a/two.tiff"):
        page.save(tmp_path / name, save_all=True, append_images=[page])
    for name in frames("b/run", "tif"):
        page.save(tmp_path / name)
    assert scan(tmp_path) == [("a/one.TIF", "a"), ("a/two.tiff", "a"), ("b/run", "b")]


def test_only_optical_flow_is_passed_over_among_frames():
    names = ["flower_10.jpg", "flow_x_1.jpg", "flowy1.jpg", "flower_9.jpg"]
    assert frames_in(names) == ["flower_9.jpg", "flower_10.jpg"]


@given(
    st.sets(
        st.tuples(
            st.sampled_from(["", "a/", "a/p/", "b/q/"]),
            st.sampled_from(["v.mp4", "1.png", "2.png", "w.seq", "w", "k_1_keypoints.json"]),
        ),
        max_size=4,
    )
)
def test_every_file_is_in_a_clip_or_in_a_message(tmp_path_factory, capsys, files):
    capsys.readouterr()
    ids = dict(scan(tmp_path_factory.mktemp("set"), *map("".join, files)))
    said = capsys.readouterr().err
    for folder, name in files:
        of_clip = folder[:-1] in ids and name.endswith((".png", ".json"))
        counted = name.endswith(".json") and f"files in {folder or './'}" in said
        assert of_clip or counted or folder + name in ids or folder + name in said


@pytest.mark.parametrize("other", ["fall.", "fall_", "falls", "fall copy", "Fall (2)", "ｆａｌｌ"])  # noqa: RUF001
def test_nearly_equal_class_names_get_a_warning(tmp_path, capsys, other):
    assert len(dict(scan(tmp_path, "fall/a.mp4", f"{other}/b.mp4")).values()) == 2
    said = capsys.readouterr().err
    assert "nearly the same name" in said
    assert repr(other) in said


def test_different_names_get_no_warning(tmp_path, capsys):
    scan(tmp_path, *(f"{name}/a.mp4" for name in ("1-12", "11-2", "fall", "fall 2", "C", "C+")))
    assert capsys.readouterr().err == ""
