import shutil
import subprocess

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lowshot
from clips import numbered_frames, numbers_in, write_video
from lowshot.video.pictures import Resizer
from lowshot.video.sampling import frame_indices, sample_clip
from lowshot.video.timeline import UnusableVideoError

X264 = {"g": "30", "bf": "3", "sc_threshold": "0"}


def by_the_rule(shown, count=16):
    return [shown[int((i + 0.5) * len(shown) / count)] for i in range(count)]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, frames = tmp_path_factory.mktemp("numbered"), numbered_frames(300)
    return [
        write_video(folder / "closed.mp4", frames, **X264),
        write_video(folder / "open.mkv", frames, **X264, **{"x264-params": "open-gop=1:b-adapt=0"}),
        write_video(folder / "stream.ts", frames, **X264),
        write_video(folder / "b_frames.avi", frames, "mpeg4", bf="2", qmax="3"),
    ]


def test_frame_rule_by_hand():
    assert frame_indices(10, 4).tolist() == [1, 3, 6, 8]
    assert frame_indices(2, 4).tolist() == [0, 0, 1, 1]


@given(st.integers(1, 10**7), st.integers(1, 64))
def test_each_frame_is_the_one_on_screen_at_the_middle_of_its_part(n, count):
    indices, middles = frame_indices(n, count), (np.arange(count) + 0.5) * n / count
    assert ((indices <= middles) & (middles < indices + 1)).all()


@given(st.integers(0, 3), st.integers(0, 298), st.integers(1, 300), st.integers(1, 20))
def test_any_span_gives_the_frames_of_the_rule(files, which, first, length, count):
    stop = min(first + length, 300)
    sample = sample_clip(files[which], count, 224, start_s=first / 25, end_s=stop / 25)
    expected = by_the_rule(range(first, stop), count)
    assert numbers_in(sample.frames) == expected
    assert sample.timestamps_s == pytest.approx(np.divide(expected, 25))


def test_sample_frames_shape(files):
    frames = lowshot.sample_frames(str(files[0]), count=5, size=96)
    assert (frames.shape, frames.dtype) == ((5, 96, 96, 3), np.uint8)


def test_center_crop_keeps_the_middle_square(tmp_path):
    frame = np.zeros((32, 96, 3), np.uint8)
    frame[:, 30:66] = 255
    path = write_video(tmp_path / "wide.mp4", [frame])
    assert sample_clip(path, 1, 32, shape="center").frames.min() > 200
    assert sample_clip(path, 1, 32).frames.mean() == pytest.approx(255 * 36 / 96, abs=5)


def test_a_span_outside_the_video_is_refused(files):
    with pytest.raises(
        UnusableVideoError,
        match=r"from 20 s to 22 s is outside the video's 12\.00 s.*not frame numbers",
    ):
        sample_clip(files[0], 4, 32, start_s=20, end_s=22)


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv", "cut.avi"])
def test_a_cut_file_is_refused_but_its_whole_part_is_usable(tmp_path, name):
    frames = np.random.default_rng(0).integers(0, 255, (150, 48, 64, 3), np.uint8)
    options = {"movflags": "faststart"} if name.endswith("mp4") else {}
    path = write_video(tmp_path / name, frames, "mpeg4", **options)
    whole = sample_clip(path, 4, 32, end_s=1).frames
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 8 // 10])
    with pytest.raises(UnusableVideoError, match=r"cut short: it ends at 4\.\d s of 6\.0 s"):
        lowshot.sample_frames(path)
    assert (sample_clip(path, 4, 32, end_s=1).frames == whole).all()


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"<html>" * 99, "not a video"), (None, "No such file")]
)
def test_other_files_are_refused_with_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(lowshot.LowshotError, match=rf"a\.mp4: .*{cause}"):
        lowshot.sample_frames(tmp_path / "a.mp4")


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirror", [False, True])
def test_display_matrix_agrees_with_ffmpeg(tmp_path, degrees, mirror):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    blocks = np.random.default_rng(0).integers(0, 255, (4, 4, 1), np.uint8)
    frame = np.tile(blocks.repeat(16, 0).repeat(16, 1), 3)
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", rate=25)
        stream.cctx.width = stream.cctx.height = 64
        stream.set_display_rotation(degrees, hflip=mirror)
        container.mux(
            [*stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")), *stream.encode(None)]
        )
    command = ["ffmpeg", "-v", "error", "-i", "a.mp4", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    shown = np.frombuffer(subprocess.check_output(command, cwd=tmp_path), np.uint8).reshape(
        64, 64, 3
    )
    assert (
        np.abs(lowshot.sample_frames(tmp_path / "a.mp4", 1, 64)[0] - shown.astype(int)).mean() < 3
    )
    assert (np.abs(frame - shown.astype(int)).mean() > 20) == bool(degrees or mirror)


def test_every_awkward_file(real_data, tmp_path):
    script = real_data.parent / "tools" / "make-awkward-videos"
    if not (script.exists() and shutil.which("ffmpeg")):
        pytest.skip("needs make-awkward-videos and ffmpeg")
    subprocess.run(["bash", script, tmp_path], check=True, capture_output=True)
    shown = {
        "editlist.mp4": range(20, 100),
        "dropped.avi": [i for i in range(100) if i % 5 < 4],
        "three_frames.mp4": range(3),
        "one_frame.mp4": [0],
        "long_720p.mp4": [i % 750 for i in range(15000)],
        "xvid_packed.avi": range(98),  # The encoder never writes its last two frames.
    }
    refused = {}
    for path in sorted(tmp_path.iterdir()):
        try:
            frames = lowshot.sample_frames(path)
        except UnusableVideoError as error:
            refused[path.name] = error.cause
            continue
        assert numbers_in(frames) == by_the_rule(shown.get(path.name, range(100))), path.name
        if path.name not in ("gray.mkv", "long_720p.mp4"):
            patches = 40 + 160 * np.eye(4, 3)
            assert np.abs(frames[0, 190, 28::56] - patches).max() <= 4, path.name
    assert {name: cause.split(":")[0] for name, cause in refused.items()} == {
        "bad_audio_cover.mp4": "the file has audio only",
        "bad_audio_only.mp4": "the file has audio only",
        "bad_empty.mp4": "the file is empty",
        "bad_no_moov.mp4": "the file is not a video, or is cut short before its index",
        "cut_tail.mkv": "the file is cut short",
        "cut_tail.mp4": "the file is cut short",
    }


def test_real_clips_match_a_plain_decode(real_data):
    paths = [*(real_data / "awkward-real").iterdir(), *sorted(real_data.glob("u*/**/*.avi"))[::25]]
    for path in [*paths, *(real_data / "ur-fall").iterdir()]:
        with av.open(str(path)) as container:
            expected = [
                Resizer(224)(frame) for frame in by_the_rule(list(container.decode(video=0)))
            ]
        assert (lowshot.sample_frames(path) == expected).all(), path.name


@pytest.mark.parametrize("name", ["large.mp4", "large.avi"])
def test_decoding_on_all_cores_gives_the_same_frames(tmp_path, name):
    frames = numbered_frames(70).repeat(10, 1).repeat(5, 2)
    path = write_video(tmp_path / name, frames, g="20", preset="veryfast")
    got = sample_clip(path, 16, 224, alone=True).frames
    assert numbers_in(got) == [int((i + 0.5) * 70 / 16) for i in range(16)]
    assert (got == sample_clip(path, 16, 224).frames).all()


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
@pytest.mark.parametrize(
    "colour",
    [
        "m=bt709:r=tv",
        "m=bt709:r=pc",
        "m=2020_ncl:r=tv:p=2020:t=arib-std-b67:npl=203",
        "m=2020_ncl:r=tv:p=2020:t=smpte2084:npl=203",
    ],
)
def test_a_phones_colours_and_hdr_give_the_picture_that_was_recorded(tmp_path, colour):
    """zimg, another implementation of the standards, makes the files."""
    picture = np.random.default_rng(0).integers(30, 215, (4, 4, 3), np.uint8)
    plain = write_video(
        tmp_path / "a.mkv", [picture.repeat(56, 0).repeat(56, 1)], "ffv1", 25, "bgr0"
    )
    steps = "format=gbrp,setparams=color_primaries=bt709:color_trc=bt709:range=pc"
    steps += f",zscale={colour}:agamma=0,format=yuv444p10le"
    out = tmp_path / "b.mkv"
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", plain, "-vf", steps, "-c:v", "ffv1", out], check=True
    )
    np.testing.assert_allclose(lowshot.sample_frames(out, 1)[0, 28::56, 28::56], picture, atol=5)
