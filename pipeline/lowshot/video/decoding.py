"""Two ways to get chosen frames: decode only the packets they need, or decode all and count."""

import functools
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from lowshot.base.hashes import stamp
from lowshot.video.clock import CODEC_DELAY_S
from lowshot.video.packets import UnusableVideoError
from lowshot.video.pictures import Resizer
from lowshot.video.seeking import Numbered, keyframes_before, packets_from
from lowshot.video.timeline import Timeline, read_timeline

_MAX_BAD_PACKETS = 0.05
_THREADED_FROM = 640 * 480  # pixels

Pictures = dict[int, np.ndarray]  # by the frame's index among those shown


def set_threads(stream: VideoStream, alone: bool) -> None:
    # Files are usually decoded side by side, and small frames are not worth sharing out.
    if alone and stream.cctx.width * stream.cctx.height >= _THREADED_FROM:
        stream.codec_context.thread_type = "AUTO"
    else:
        stream.codec_context.thread_count = 1


def pixel_aspect(stream: VideoStream) -> float:
    return float(stream.sample_aspect_ratio or 1)


def decoded(
    path: Path, timeline: Timeline, stream: VideoStream, packets: Numbered
) -> Iterator[VideoFrame]:
    """The packets' frames. As a player does, it goes on after a bad packet."""
    first_keyframe = timeline.keyframes[0] if len(timeline.keyframes) else 0
    bad = good = 0
    for number, packet in chain(packets, [(len(timeline.crc32), None)]):
        try:
            frames = stream.codec_context.decode(packet)
        except av.FFmpegError:
            bad += number >= first_keyframe
            continue
        good += len(frames)
        yield from frames
    if not good or bad > max(1, _MAX_BAD_PACKETS * len(timeline.crc32)):
        count = (
            f"{bad} of {len(timeline.shown)} frames do not decode" if good else "no frame decodes"
        )
        raise UnusableVideoError(path, f"the file is damaged: {count}")


def _fingerprint(frame: VideoFrame) -> int:
    """Of some rows of the first plane, without the padding after each."""
    plane = frame.planes[0]
    rows = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, abs(plane.line_size))
    return zlib.crc32(rows[::4, : plane.width].tobytes())


def _runs(firsts: np.ndarray, lasts: np.ndarray) -> list[tuple[int, int]]:
    """These ranges of packets in order, with those that touch made into one."""
    runs: list[tuple[int, int]] = []
    for first, last in sorted(zip(firsts.tolist(), lasts.tolist(), strict=True)):
        if runs and first <= runs[-1][1] + 1:
            first, previous_last = runs.pop()
            last = max(last, previous_last)
        runs.append((first, last))
    return runs


def _decode_indexed(
    path: Path,
    timeline: Timeline,
    indices: np.ndarray,
    resize: Resizer,
    alone: bool,
    fingerprints: np.ndarray | None = None,
) -> Pictures:
    """The pictures of those of the frames `indices` that came out as expected."""
    numbers = timeline.shown[indices]
    wanted = dict(zip(numbers.tolist(), indices.tolist(), strict=True))
    # A frame may go on in the next packet, as the second field of an interlaced one does.
    lasts = np.minimum(numbers + (fingerprints is not None), len(timeline.crc32) - 1)
    runs = _runs(keyframes_before(timeline, numbers), lasts)
    pictures = {}
    with (
        suppress(av.FFmpegError, UnusableVideoError),
        packets_from(path, timeline, runs[0][0]) as (stream, packets),
    ):
        set_threads(stream, alone)
        codec = stream.codec_context
        # dav1d reads this option once, when it opens.
        can_skip = fingerprints is None and codec.codec.canonical_name != "av1"

        def feed(packet: av.Packet | None) -> None:
            for frame in codec.decode(packet):
                if frame.pts in wanted and not frame.is_corrupt:
                    index = wanted[frame.pts]
                    if fingerprints is None or fingerprints[index] == _fingerprint(frame):
                        pictures[index] = resize(frame, pixel_aspect(stream))

        for first, last in runs:
            for number, packet in packets:
                if number >= first:
                    if can_skip:
                        codec.skip_frame = "DEFAULT" if number in wanted else "NONREF"
                    feed(packet)
                if number == last:
                    break
            feed(None)
            codec.flush_buffers()
    return pictures


def _decode_all(
    path: Path, timeline: Timeline, alone: bool, look: Callable[[int, VideoFrame, float], None]
) -> Timeline:
    """`look` at each frame's index, pixels and pixel aspect. Returns what really was shown."""
    numbers: list[int] = []
    with packets_from(path, timeline, 0) as (stream, packets):
        set_threads(stream, alone)
        aspect = pixel_aspect(stream)
        for frame in decoded(path, timeline, stream, packets):
            look(len(numbers), frame, aspect)
            numbers.append(frame.pts if frame.pts is not None else numbers[-1] if numbers else 0)
    shown, clock_s = np.array(numbers), timeline.clock_s.copy()
    times_s = np.sort(clock_s[shown])
    if times_s[0] < CODEC_DELAY_S:
        times_s -= times_s[0]
    clock_s[shown] = times_s
    return replace(timeline, shown=shown, times_s=times_s, clock_s=clock_s)


@functools.lru_cache(maxsize=16)
def _counted(path: Path, _stamp: str, alone: bool) -> tuple[Timeline, np.ndarray]:
    """One pass tells each frame's packet and fingerprint, so that no span needs another."""
    fingerprints: list[int] = []
    timeline = _decode_all(
        path,
        read_timeline(path),
        alone,
        lambda _, frame, __: fingerprints.append(_fingerprint(frame)),
    )
    return timeline, np.array(fingerprints, np.uint32)


def decode_chosen(
    path: Path,
    timeline: Timeline,
    choose: Callable[[Timeline], np.ndarray],
    resize: Resizer,
    *,
    is_span: bool,
    alone: bool,
) -> tuple[list[np.ndarray], np.ndarray]:
    """The pictures and times of the frames that `choose` picks from those that really decode."""
    indices = choose(timeline)
    pictures = _decode_indexed(path, timeline, indices, resize, alone) if timeline.reliable else {}

    def is_complete() -> bool:
        return pictures.keys() >= set(indices.tolist())

    def keep(index: int, frame: VideoFrame, aspect: float) -> None:
        if index in wanted:
            pictures[index] = resize(frame, aspect)

    if is_span and not is_complete():
        timeline, fingerprints = _counted(path, stamp(path), alone)
        indices = choose(timeline)
        pictures = _decode_indexed(path, timeline, indices, resize, alone, fingerprints)
    # The packets only suggest the frame count. If it was wrong, choose and decode again.
    for _ in range(2):
        if not is_complete():
            pictures, wanted = {}, set(indices.tolist())
            timeline = _decode_all(path, read_timeline(path), alone, keep)
            indices = choose(timeline)
    if not is_complete():
        raise UnusableVideoError(path, "the file is damaged: it decodes differently each time")
    return [pictures[index] for index in indices.tolist()], timeline.times_s[indices]
