"""Clips that are stored as pictures."""

import numpy as np
import pytest
from PIL import Image

from lowshot.video.revisions import needed_revision
from lowshot.video.sampling import sample_clip
from lowshot.video.timeline import UnusableVideoError

LEVELS = np.array([10, 60, 130, 250])


def greys(dtype, scale=1):
    return [Image.fromarray(np.full((8, 12), level * scale, dtype)) for level in LEVELS]


def levels(path, count=4, **span):
    return sample_clip(path, count, 8, **span).frames.mean((1, 2, 3))


def save_stack(path, pages, **options):
    pages[0].save(path, save_all=True, append_images=pages[1:], **options)
    return path


@pytest.mark.parametrize(
    ("suffix", "dtype", "scale"),
    [
        ("png", "u1", 1),
        ("png", "u2", 257),
        ("png", "u2", 16),  # a 12-bit camera's
        ("png", "u2", 1),
        ("pgm", "u2", 257),
        ("tif", ">u2", 257),
        ("tif", "i4", 257),
        ("tif", "f4", 1 / 255),
    ],
)
def test_deep_grey_frames_keep_their_brightness(tmp_path, suffix, dtype, scale):
    for number, picture in enumerate(greys(dtype, scale)):
        picture.save(tmp_path / f"{number}.{suffix}")
    assert levels(tmp_path) == pytest.approx(LEVELS, abs=1)
    assert needed_revision(tmp_path, is_span=False) == (1 if dtype == "u1" else 2)


@pytest.mark.parametrize(
    ("name", "dtype", "scale", "options"),
    [
        ("a.tif", "u1", 1, {}),
        ("a.TIFF", "u2", 257, {"compression": "tiff_lzw"}),
        ("a.webp", "u1", 1, {"lossless": True, "duration": 40}),
        ("a.png", "u1", 1, {"duration": 40}),
    ],
)
def test_every_page_of_a_stack_is_a_frame(tmp_path, name, dtype, scale, options):
    path = save_stack(tmp_path / name, greys(dtype, scale), **options)
    assert levels(path) == pytest.approx(LEVELS, abs=1)
    assert levels(path, 2, start_s=0.08) == pytest.approx(LEVELS[2:], abs=1)


def test_stacks_in_a_folder_follow_each_other(tmp_path):
    save_stack(tmp_path / "1.tif", greys("u1"))
    save_stack(tmp_path / "2.tif", greys("u1")[::-1])
    assert levels(tmp_path, 8).tolist() == [*LEVELS, *LEVELS[::-1]]


def test_an_animation_keeps_its_times(tmp_path):
    path = save_stack(tmp_path / "a.webp", greys("u1"), duration=[100, 200, 300, 400])
    assert sample_clip(path, 4, 8).timestamps_s == pytest.approx([0, 0.1, 0.3, 0.6])


@pytest.mark.parametrize(
    ("counts", "cause"),
    [("images=9", "only 4 can be read"), ("images=4\nchannels=2\nframes=2", "several channels")],
)
def test_a_stack_whose_pages_are_not_its_frames_is_refused(tmp_path, counts, cause):
    path = save_stack(tmp_path / "a.tif", greys("u1"), description=f"ImageJ=1.54f\n{counts}\n")
    with pytest.raises(UnusableVideoError, match=cause):
        levels(path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("percent", [0, 30, 60])
def test_a_cut_stack_is_refused(tmp_path, percent):
    path = save_stack(tmp_path / "a.tif", greys("u2", 257))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * percent // 100])
    with pytest.raises(UnusableVideoError, match=r"a\.tif cannot be read"):
        levels(path)
