"""Opening a video, and listing the packets of the picture that a player shows."""

import zlib
from array import array
from dataclasses import dataclass
from math import nan
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from lowshot.base.errors import LowshotError

MAX_PIXELS = 8192 * 8192
MAX_HOURS = 48
_MAX_FRAMES = 6_000_000
# Containers whose header states the duration. For the others FFmpeg estimates it.
STATES_DURATION = {"mov", "matroska", "avi", "flv", "mxf"}

# Times are in the stream's ticks, and NaN where the file has none. `sound_s` is how much sound is
# stored before the packet, and `position` its place in the file, or -1.
_FIELDS = ("pts", "dts", "duration", "is_key", "hidden", "size", "position", "crc32", "sound_s")
_RECORD = np.dtype([(name, float) for name in _FIELDS])


class UnusableVideoError(LowshotError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: {cause}")
        self.path, self.cause = path, cause

    def __reduce__(self) -> tuple[type, tuple[Path, str]]:
        return type(self), (self.path, self.cause)


@dataclass(frozen=True)
class Packets:
    stream: VideoStream
    table: np.ndarray  # a record for each packet, in decoding order
    is_longest: bool  # whether no other video stream has more packets
    end_s: float  # of the stream that ends last, by the file's timestamps
    torn: bool  # whether the file ends inside a packet
    broken: bool  # whether the file turns into nonsense before its end


def open_video(path: Path) -> InputContainer:
    # As a Path, "cam1:take2.mp4" is not read as a protocol. The whitelist keeps a playlist under a
    # video's name from reaching the network.
    return av.open(path.absolute(), "r", options={"protocol_whitelist": "file"})


def format_name(container: InputContainer) -> str:
    return container.format.name.partition(",")[0]


def checksum(packet: av.Packet) -> int:
    return zlib.crc32(memoryview(packet))


def _candidates(path: Path, container: InputContainer) -> list[VideoStream]:
    """The video streams, checked against the limits before the file is read."""
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams:
        has = "audio only" if container.streams.audio else "no video stream"
        raise UnusableVideoError(path, f"the file has {has}")
    for stream in streams:
        if _pixels(stream) > MAX_PIXELS:
            size = f"{stream.cctx.width} x {stream.cctx.height}"
            raise UnusableVideoError(path, f"its frames are {size}, above the limit of 8192 x 8192")
    hours = (container.duration or 0) / av.time_base / 3600
    if hours > MAX_HOURS and format_name(container) in STATES_DURATION:
        raise UnusableVideoError(
            path, f"it lasts {hours:.0f} hours, above the limit of {MAX_HOURS}"
        )
    return streams


def _pixels(stream: VideoStream) -> int:
    return stream.cctx.width * stream.cctx.height if stream.codec_context else 0


def read_packets(path: Path, container: InputContainer) -> Packets:
    streams = _candidates(path, container)
    tables = {stream.index: array("d") for stream in streams}
    sound = next((stream.index for stream in container.streams.audio), None)
    end_s, sound_s, torn, broken = 0.0, 0.0, False, False
    try:
        for packet in container.demux():
            if not packet.size:
                continue
            pts, dts, ticks, torn = packet.pts, packet.dts, packet.duration or 0, packet.is_corrupt
            tick_s = base.numerator / base.denominator if (base := packet.time_base) else 0.0
            if (start := dts if pts is None else pts) is not None:
                end_s = max(end_s, (start + ticks) * tick_s)
            if packet.stream_index == sound:
                sound_s += ticks * tick_s
            elif (table := tables.get(packet.stream_index)) is not None:
                table.extend((nan if pts is None else pts, nan if dts is None else dts, ticks))
                table.extend((packet.is_keyframe, packet.is_discard, packet.size))
                table.extend((-1 if packet.pos is None else packet.pos, checksum(packet), sound_s))
                if len(table) > _MAX_FRAMES * len(_FIELDS):
                    raise UnusableVideoError(
                        path, f"it is over the limit of {_MAX_FRAMES:,} frames"
                    )
    except av.InvalidDataError:  # What a recorder wrote before it stopped is still a video.
        if not any(tables.values()):
            raise
        broken = True

    counts = {index: len(table) // len(_FIELDS) for index, table in tables.items()}

    def preference(stream: VideoStream) -> tuple[int, bool, bool, int]:
        """A player's: the default track, or the largest. A cover may be a track of one frame."""
        is_default = bool(stream.disposition & Disposition.default)
        return min(counts[stream.index], 2), bool(_pixels(stream)), is_default, _pixels(stream)

    stream = max(streams, key=preference)
    if not counts[stream.index]:
        raise UnusableVideoError(path, "the video stream holds no frames")
    if stream.codec_context is None:
        raise UnusableVideoError(path, "FFmpeg has no decoder for its video codec")
    is_longest = stream.index == max(counts, key=counts.__getitem__)
    records = np.frombuffer(tables[stream.index], _RECORD)
    return Packets(stream, records, is_longest, end_s, torn, broken)
