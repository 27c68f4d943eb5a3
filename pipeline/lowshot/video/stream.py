"""Frames at a steady rate from a recording of any length, in one pass."""

from collections.abc import Iterator
from itertools import chain
from math import ceil, inf
from pathlib import Path

import numpy as np
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from lowshot.video.decoding import decoded, pixel_aspect, set_threads
from lowshot.video.seeking import Numbered, keyframes_before, packets_from
from lowshot.video.timeline import Timeline

_SLACK_S = 1e-6


def _skipping(
    timeline: Timeline, stream: VideoStream, packets: Numbered, brief_s: float
) -> Numbered:
    """Leave out frames that no other refers to, unless they stay on screen for long."""
    codec = stream.codec_context
    # dav1d reads this option once, when it opens.
    can_skip = timeline.reliable and codec.codec.canonical_name != "av1"
    on_screen_s = np.zeros(len(timeline.clock_s))
    on_screen_s[timeline.shown] = np.diff(timeline.times_s, append=inf)
    for number, packet in packets:
        is_brief = on_screen_s[number] < brief_s
        codec.skip_frame = "NONREF" if can_skip and is_brief else "DEFAULT"
        yield number, packet


def _timed(timeline: Timeline, frames: Iterator[VideoFrame]) -> Iterator[tuple[float, VideoFrame]]:
    """A frame's `pts` is its packet's number, and its `dts` that of the packet that released it."""
    slots_s = timeline.clock_s if timeline.stores_order else np.sort(timeline.clock_s)
    slot, delay = -1, None
    for frame in frames:
        if timeline.stores_order or delay is None:
            slot = slot + 1 if frame.pts is None else frame.pts
            delay = 0 if frame.dts is None else frame.dts - slot
        else:
            slot = slot + 1 if frame.dts is None else frame.dts - delay
        yield float(slots_s[min(slot, len(slots_s) - 1)]), frame


def stream_frames(
    path: Path,
    timeline: Timeline,
    rate: float,
    start_s: float = 0.0,
    end_s: float | None = None,
    *,
    skip_above: int = 8,
) -> Iterator[tuple[float, VideoFrame, float]]:
    """For each time (k + 0.5) / `rate` in [start_s, end_s): it, the frame on screen, its aspect.

    A picture that stays is the same object again. Times before the first picture are left out.
    With over `skip_above` frames between two times, a neighbour may stand in for the exact one.
    Raises `UnusableVideoError` if a packet is not the one that `timeline` lists.
    """
    first_s, end_s = timeline.times_s[0], min(timeline.length_s, inf if end_s is None else end_s)
    if (ceil(first_s * rate - 0.5) + 0.5) / rate >= timeline.length_s:
        # A recording too short for any of those times is shown at its middle.
        rate = 1 / (first_s + timeline.length_s)
    tick = ceil(start_s * rate - 0.5 - _SLACK_S)
    # One frame more, since without `stores_order` a packet's time is only near its frame's.
    index = max(int(np.searchsorted(timeline.times_s, start_s, side="right")) - 2, 0)
    first = int(keyframes_before(timeline, timeline.shown[[index]])[0]) if index else 0
    with packets_from(path, timeline, first) as (stream, packets):
        set_threads(stream, alone=True)
        frames = decoded(
            path, timeline, stream, _skipping(timeline, stream, packets, 1 / rate / skip_above)
        )
        aspect, on_screen = pixel_aspect(stream), None
        for next_s, frame in chain(_timed(timeline, frames), [(inf, None)]):
            while (tick_s := (tick + 0.5) / rate) < min(next_s, end_s) - _SLACK_S:
                if on_screen is not None:
                    yield tick_s, on_screen, aspect
                tick += 1
            if tick_s >= end_s - _SLACK_S and end_s < timeline.length_s:
                return
            on_screen = frame
