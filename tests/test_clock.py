"""Times are those that a player shows, in clips, spans and recordings."""

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from awkward import STEADY, write_all, write_timed
from clips import numbered_frames, numbers_in, write_video
from lowshot.video import clock, decoding, seeking
from lowshot.video.pictures import Resizer
from lowshot.video.revisions import needed_revision
from lowshot.video.sampling import Window, sample_clip
from lowshot.video.stream import stream_frames
from lowshot.video.timeline import UnusableVideoError, read_timeline

# The MP2 encoder starts its sound this much early, which delays everything else.
SLACK_S = 0.035


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    return {folder / name: times for name, times in sorted(write_all(folder).items())}


def streamed(path, *arguments):
    found = list(stream_frames(path, read_timeline(path), *arguments))
    return [tick for tick, _, _ in found], numbers_in([Resizer(224)(f) for _, f, _ in found])


def on_screen(times_s, instants_s):
    return np.searchsorted(np.nan_to_num(times_s, nan=-1), instants_s, side="right") - 1


def test_whole_clips_have_a_players_times(awkward):
    for path, times_s in awkward.items():
        sample = sample_clip(path, 16, 224)
        shown = np.flatnonzero(~np.isnan(times_s))
        assert numbers_in(sample.frames) == [
            shown[int((i + 0.5) * len(shown) / 16)] for i in range(16)
        ], path.name
        assert sample.timestamps_s == pytest.approx(
            times_s[numbers_in(sample.frames)], abs=SLACK_S
        ), path.name


@given(st.data())
def test_a_span_holds_what_a_player_shows_then(awkward, data):
    path = data.draw(st.sampled_from(list(awkward)))
    times_s = awkward[path]
    start_s = data.draw(st.floats(np.nanmin(times_s), times_s[-1] - 0.9))
    sample = sample_clip(path, 3, 224, start_s=start_s, end_s=start_s + 0.9)
    first, last = on_screen(times_s, [start_s - SLACK_S, start_s + 0.9 + SLACK_S])
    assert first <= min(numbers_in(sample.frames)) <= max(numbers_in(sample.frames)) <= last


def test_a_span_with_a_held_picture_is_sampled_by_time(awkward):
    path = next(path for path in awkward if path.name == "still.mp4")
    sample = sample_clip(path, 4, 224, start_s=12, end_s=20)
    assert numbers_in(sample.frames) == [99, 99, 99, 100]
    assert sample.timestamps_s == pytest.approx([12, 12, 12, 19])


def test_a_span_before_the_picture_starts_is_refused(awkward):
    path = next(path for path in awkward if path.name == "late.mp4")
    with pytest.raises(UnusableVideoError, match=r"before the picture starts, at 3\.00 s"):
        sample_clip(path, 4, 32, start_s=1, end_s=2)


def test_recordings_give_the_frame_on_screen_at_each_tick(awkward):
    for path, times_s in awkward.items():
        ticks, numbers = streamed(path, 5)
        expected = np.arange(0.1, times_s[-1] + 0.04, 0.2)
        assert ticks == pytest.approx(expected[expected >= np.nanmin(times_s)]), path.name
        assert np.abs(numbers - on_screen(times_s, ticks)).max() <= 1, path.name
        later = [n for tick, n in zip(ticks, numbers, strict=True) if 6 <= tick < 7]
        assert streamed(path, 5, 6, 7)[1] == later, path.name


def test_only_awkward_files_need_the_new_revision(awkward):
    def unchanged(**kind):
        return {path.name for path in awkward if needed_revision(path, **kind) == 1}

    assert unchanged(is_span=True) == {"plain.mp4", "segment.mkv"}
    assert unchanged(is_span=False) - unchanged(is_span=True) == {
        "still.mp4",
        "still.mkv",
        "still.ts",
    }


def test_a_last_picture_stays_while_the_sound_of_a_screen_recording_goes_on(tmp_path):
    path = write_timed(tmp_path / "a.mp4", [0, 0.04, 0.08, 5, 5.04], sound_s=(0, 9))
    assert streamed(path, 1)[1] == [2] * 5 + [4] * 4
    assert numbers_in(sample_clip(path, 1, 224, start_s=7, end_s=9).frames) == [4]


def test_a_very_short_recording_gives_one_frame(tmp_path):
    assert streamed(write_timed(tmp_path / "a.mp4", STEADY[:3]), 1) == ([pytest.approx(0.06)], [1])


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mkv", "libx264"), ("a.ts", "libx264"), ("a.wmv", "wmv2"), ("a.mxf", "mpeg2video")],
)
def test_a_cut_recording_is_known_and_read_as_far_as_it_goes(tmp_path, name, codec):
    path = write_video(tmp_path / name, numbered_frames(300), codec, qmax="3")
    assert not read_timeline(path).cut
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10 | 1])
    assert "cut short" in read_timeline(path).cut
    ticks, numbers = streamed(path, 1)
    assert 6 < ticks[-1] < 10
    assert numbers == pytest.approx(np.multiply(ticks, 25), abs=3)


def test_packed_b_frames_are_decoded_from_real_keyframes(real_data, monkeypatch):
    path = real_data / "awkward-real/v_Archery_g05_c02.avi"
    with av.open(str(path)) as container:
        expected = [Resizer(32)(frame) for frame in container.decode(video=0)][400:425]
    sample_clip(path, 1, 32, end_s=1)
    monkeypatch.setattr(decoding, "_decode_all", None)
    assert (sample_clip(path, 25, 32, start_s=16, end_s=17).frames == expected).all()


def test_a_recording_that_is_replaced_while_it_is_read_is_refused(tmp_path):
    timeline = read_timeline(path := write_timed(tmp_path / "a.ts", STEADY))
    write_timed(path, STEADY, first=50)
    with pytest.raises(UnusableVideoError, match="changed while it was read"):
        list(stream_frames(path, timeline, 2))


@given(st.lists(st.tuples(st.integers(3, 30), st.integers(0, 9)), min_size=1, max_size=5))
def test_joined_parts_follow_each_other_whatever_their_clocks(parts):
    stored = np.concatenate([1000 * start + STEADY[: 20 + count] for count, start in parts])
    silence = np.zeros(len(stored))
    starts = clock.jumps(stored, silence, may_jump_ahead=True)
    assert clock.joined(stored, starts) - stored[0] == pytest.approx(np.arange(len(stored)) / 25)


@pytest.mark.parametrize("wild_s", [-500, 500])
def test_one_wild_timestamp_moves_no_other_frame(wild_s):
    stored, silence = STEADY + wild_s * (np.arange(len(STEADY)) == 70), np.zeros(len(STEADY))
    starts = clock.jumps(stored, silence, may_jump_ahead=False)
    assert clock.joined(stored, starts) == pytest.approx(STEADY)


@pytest.mark.parametrize("matrix", range(18))
def test_every_colour_matrix_can_be_read(matrix):
    frame = av.VideoFrame.from_ndarray(np.full((16, 16, 3), 100, np.uint8), "rgb24").reformat(
        format="yuv420p"
    )
    frame.colorspace = matrix
    assert np.abs(Resizer(8)(frame) - 100.0).max() <= 2


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.avi", "mpeg4", {"bf": "2", "qmax": "3"}),
        ("b.avi", "libx264", {"bf": "3", "x264-params": "open-gop=1"}),
        ("a.wmv", "wmv2", {"qmax": "3"}),
        ("a.webm", "libvpx", {"deadline": "realtime", "b": "200k"}),
        ("a.h264", "libx264", {"bf": "3"}),
        ("a.mpg", "mpeg2video", {"bf": "2", "qmax": "3"}),
        ("a.ts", "libx264", {"bf": "3"}),
    ],
)
def test_further_spans_read_only_their_part_of_the_file(
    tmp_path, monkeypatch, name, codec, options
):
    path = write_video(tmp_path / name, numbered_frames(900), codec, rate=30, g="15", **options)
    sample_clip(path, 4, 32, start_s=0, end_s=1)
    read, demux = [], seeking._demux
    monkeypatch.setattr(seeking, "_demux", lambda *a: (read.append(p) or p for p in demux(*a)))
    monkeypatch.setattr(decoding, "_decode_all", None)
    for second in (27, 13, 20):
        read.clear()
        sample = sample_clip(path, 5, 224, start_s=second - 0.01, end_s=second + 0.99)
        assert numbers_in(sample.frames) == list(range(30 * second + 3, 30 * second + 30, 6))
        assert len(read) < 250
    assert streamed(path, 4, 20, 21)[1] == pytest.approx([603, 611, 618, 626], abs=2)


@pytest.mark.parametrize(
    ("rate", "count", "span", "expected"),
    [
        (30, 16, {}, range(134, 166, 2)),
        (15, 16, {}, range(142, 158)),
        (30, 16, {"start_s": 1, "end_s": 3}, range(44, 76, 2)),
        (30, 32, {}, [*range(59, 91, 2), *range(209, 241, 2)]),
        (30, 32, {"end_s": 1.2}, [*range(0, 32, 2), *range(4, 36, 2)]),
        (32, 32, {"end_s": 1}, [*range(0, 32, 2), *range(1, 32, 2)]),  # shorter than a window
    ],
)
def test_windows_hold_neighbouring_frames_at_their_rate(tmp_path, rate, count, span, expected):
    path = write_video(tmp_path / "a.mkv", numbered_frames(300), rate=rate, preset="ultrafast")
    sample = sample_clip(path, count, 224, window=Window(16, 15.0), **span)
    assert numbers_in(sample.frames) == list(expected)
