"""Two ways to get chosen frames: decode only the packets they need, or decode all and count."""

from collections.abc import Iterator
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from lowshot.video.pictures import Resizer
from lowshot.video.timeline import Timeline, UnusableVideoError, open_video, seconds

MAX_BAD_PACKETS = 0.05
_THREADED_FROM = 640 * 480  # pixels


def _stream(
    container: InputContainer, timeline: Timeline, alone: bool
) -> tuple[VideoStream, float]:
    stream = cast(VideoStream, container.streams[timeline.stream])
    # Files are usually decoded side by side, and small frames are not worth sharing out.
    if alone and stream.width * stream.height >= _THREADED_FROM:
        stream.codec_context.thread_type = "AUTO"
    else:
        stream.codec_context.thread_count = 1
    return stream, float(stream.sample_aspect_ratio or 1)


def _needed_packets(timeline: Timeline, wanted: np.ndarray) -> np.ndarray:
    """A mask over the packets: from the keyframe that each wanted one starts from, up to it."""
    gop = np.searchsorted(timeline.keyframes, wanted, side="right") - 1
    # In an open GOP, frames shown before their keyframe refer to the GOP before.
    gop -= timeline.pts[wanted] < timeline.pts[timeline.keyframes[gop]]
    needed = np.zeros(len(timeline.pts), bool)
    for first, last in zip(timeline.keyframes[np.maximum(gop, 0)], wanted, strict=True):
        needed[first : last + 1] = True
    return needed


def _runs(needed: np.ndarray) -> Iterator[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(needed, prepend=False, append=False)).tolist()
    return zip(edges[::2], edges[1::2], strict=True)


def decode_indexed(
    path: Path, timeline: Timeline, indices: np.ndarray, resize: Resizer, alone: bool
) -> dict[int, np.ndarray]:
    """The pictures of those of the frames `indices` that came out under the expected timestamp."""
    positions = timeline.shown[indices]
    wanted = dict(zip(timeline.pts[positions].tolist(), indices.tolist(), strict=True))
    runs = list(_runs(_needed_packets(timeline, positions)))
    pictures = {}
    with open_video(path) as container:
        stream, aspect = _stream(container, timeline, alone)
        codec = stream.codec_context
        # dav1d reads this option once, when it opens.
        can_skip = codec.codec.canonical_name != "av1"

        def feed(packet: av.Packet | None) -> None:
            for frame in codec.decode(packet):
                if frame.pts in wanted and not frame.is_corrupt:
                    pictures[wanted[frame.pts]] = resize(frame, aspect)

        try:
            # Some containers land after the time asked for, so ask for an earlier keyframe.
            earlier = timeline.keyframes[timeline.keyframes < runs[0][0]]
            if len(earlier) > 2:
                container.seek(int(timeline.pts[earlier[-2]]), stream=stream)
            packets = (packet for packet in container.demux(stream) if packet.size)
            for first, stop in runs:
                start, remaining = int(timeline.pts[first]), stop - first
                for packet in packets:
                    if remaining == stop - first and packet.pts != start:
                        continue
                    if can_skip:
                        codec.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
                    feed(packet)
                    if not (remaining := remaining - 1):
                        break
                feed(None)
                codec.flush_buffers()
        except av.FFmpegError:
            return {}
    return pictures


def decode_in_order(
    path: Path, timeline: Timeline, indices: np.ndarray, resize: Resizer, alone: bool
) -> tuple[dict[int, np.ndarray], np.ndarray]:
    """The pictures of the frames `indices`, and the times of all frames that the decoder gives."""
    wanted = set(indices.tolist())
    pictures = {}
    stamps: list[int | None] = []
    bad = 0
    with open_video(path) as container:
        stream, aspect = _stream(container, timeline, alone)
        for packet in container.demux(stream):
            try:
                frames = packet.decode()
            except av.FFmpegError:  # A player goes on after a bad packet.
                bad += 1
                continue
            for frame in cast(list[av.VideoFrame], frames):
                if len(stamps) in wanted:
                    pictures[len(stamps)] = resize(frame, aspect)
                stamps.append(frame.pts)
        if not stamps or bad > max(1, MAX_BAD_PACKETS * len(timeline.pts)):
            count = f"{len(stamps)} of {len(timeline.shown)}"
            raise UnusableVideoError(path, f"the file is damaged: only {count} frames decode")
        return pictures, seconds(stamps, stream)
