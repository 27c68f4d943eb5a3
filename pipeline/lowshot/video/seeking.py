"""Reading a video's packets from any one of them on, each checked against the timeline."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from lowshot.video.packets import UnusableVideoError, checksum, open_video
from lowshot.video.timeline import Timeline

Numbered = Iterator[tuple[int, av.Packet]]
_CHANGED = "the file changed while it was read. Run it again."


def _demux(container: InputContainer, timeline: Timeline) -> Iterator[av.Packet]:
    return (p for p in container.demux(container.streams[timeline.stream]) if p.size)


def _sought(container: InputContainer, timeline: Timeline, first: int) -> Numbered | None:
    """The packets from some place up to `first`. None if the container cannot get there.

    A seek may land anywhere near, with timestamps guessed anew, so a packet is recognised by its
    position and its bytes.
    """
    # Some containers land after the place asked for, so ask for an earlier keyframe.
    earlier = timeline.keyframes[: np.searchsorted(timeline.keyframes, first)]
    placed = np.flatnonzero(timeline.positions[: first + 1] >= 0)
    if min(len(earlier), len(placed)) <= 3:
        return enumerate(_demux(container, timeline))
    target = int(placed[placed <= min(earlier[-2], placed[-3])].max(initial=placed[0]))
    positions = timeline.positions[target : first + 1].tolist()
    marks = list(zip(positions, timeline.crc32[target : first + 1].tolist(), strict=True))
    repeats = Counter(marks)
    number_of = {
        mark: number
        for number, mark in enumerate(marks, target)
        if repeats[mark] == 1 and mark[0] > positions[0]
    }
    last_position = max(positions)
    with suppress(av.FFmpegError):
        if timeline.seek_stamps is not None:
            stream = container.streams[timeline.stream]
            container.seek(int(timeline.seek_stamps[target]), stream=stream)
        else:
            container.seek(positions[0], unsupported_byte_offset=True)
        packets = _demux(container, timeline)
        for packet in packets:
            if (position := packet.pos or -1) > last_position:
                break
            if (number := number_of.get((position, checksum(packet)))) is not None:
                return enumerate(chain([packet], packets), number)
    return None


def _checked(path: Path, timeline: Timeline, packets: Numbered, first: int) -> Numbered:
    last = len(timeline.crc32) - 1
    for number, packet in packets:
        if number >= first:
            if checksum(packet) != timeline.crc32[number]:
                if number == last:  # In a file that grows, it was only partly written.
                    return
                break
            # The frame then tells which packet it came from, whatever the file's timestamps.
            packet.pts = packet.dts = number
            yield number, packet
        if number == last:
            return
    raise UnusableVideoError(path, _CHANGED)


@contextmanager
def packets_from(
    path: Path, timeline: Timeline, first: int
) -> Iterator[tuple[VideoStream, Numbered]]:
    """The stream, and its packets from the number `first` on, with their numbers as timestamps."""
    for seeks in (True, False):
        with open_video(path) as container:
            if timeline.stream not in [stream.index for stream in container.streams.video]:
                break
            if packets := _sought(container, timeline, first if seeks else 0):
                stream = cast(VideoStream, container.streams[timeline.stream])
                yield stream, _checked(path, timeline, packets, first)
                return
    raise UnusableVideoError(path, _CHANGED)


def keyframes_before(timeline: Timeline, numbers: np.ndarray) -> np.ndarray:
    """The packet from which each of these must be decoded."""
    starts = np.r_[0, timeline.keyframes]
    gop = np.searchsorted(timeline.keyframes, numbers, side="right")
    # In an open GOP, frames shown before their keyframe refer to the GOP before.
    gop -= timeline.clock_s[numbers] < timeline.clock_s[starts[gop]]
    return starts[np.maximum(gop, 0)]
