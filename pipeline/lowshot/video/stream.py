"""Frames at a steady rate from a recording of any length, in one pass."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.video.stream import VideoStream

from lowshot.video.decoding import MAX_BAD_PACKETS
from lowshot.video.pictures import Resizer
from lowshot.video.timeline import Timeline, UnusableVideoError, open_video

# With this many frames between two that are taken, a neighbour serves as well as the exact one.
_SKIP_ABOVE = 8


def stream_frames(
    path: Path, timeline: Timeline, rate: float, resize: Resizer
) -> Iterator[tuple[float, Callable[[], np.ndarray]]]:
    """The first frame from the middle of each 1 / `rate` seconds: its time, and its pixels."""
    due_s, bad = 0.5 / rate if timeline.times_s[-1] > 1 / rate else 0.0, 0
    with open_video(path) as container:
        stream = cast(VideoStream, container.streams[timeline.stream])
        aspect, first = float(stream.sample_aspect_ratio or 1), timeline.pts[timeline.shown[0]]
        stream.codec_context.thread_type = "AUTO"
        if timeline.reliable and timeline.frame_s * rate * _SKIP_ABOVE < 1:
            stream.codec_context.skip_frame = "NONREF"
        shown = 0
        for packet in container.demux(stream):
            try:
                frames = cast(list[av.VideoFrame], packet.decode())
            except av.FFmpegError:  # A player goes on after a bad packet.
                bad, shown = bad + 1, shown + 1
                continue
            for frame in frames:
                if timeline.reliable and frame.pts is not None and stream.time_base:
                    time_s = float((frame.pts - int(first)) * stream.time_base)
                else:
                    time_s = float(timeline.times_s[min(shown, len(timeline.times_s) - 1)])
                shown += 1
                if time_s >= due_s:
                    due_s = (np.floor(time_s * rate + 0.5 + 1e-6) + 0.5) / rate
                    yield time_s, partial(resize, frame, aspect)
    if bad == shown or bad > max(1, MAX_BAD_PACKETS * len(timeline.pts)):
        raise UnusableVideoError(path, f"the file is damaged: {bad} of its frames do not decode")
