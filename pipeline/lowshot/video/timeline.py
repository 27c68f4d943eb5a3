"""What a video's packets tell without decoding: its stream, its frames' times, a cut end."""

import functools
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from lowshot.base.errors import LowshotError
from lowshot.base.hashes import stamp

MAX_PIXELS = 8192 * 8192
MAX_HOURS = 48
_MAX_FRAMES = 6_000_000

# Codecs in which one packet is one shown frame. VP8, for one, has packets that show nothing.
_PACKET_PER_FRAME = {
    *("h264", "hevc", "av1", "vp9", "mpeg4", "mpeg2video", "mjpeg", "prores", "dnxhd", "ffv1"),
}
# Containers whose header states the duration. For the others FFmpeg estimates it.
_STATES_DURATION = {"mov", "matroska", "avi", "flv"}
# An MPEG-4 packet this small only says "not coded", and the decoder gives no frame for it.
_PLACEHOLDER_BYTES = 8
_CUT_TOLERANCE_S = 0.25


class UnusableVideoError(LowshotError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: {cause}")
        self.path, self.cause = path, cause

    def __reduce__(self) -> tuple[type, tuple[Path, str]]:
        return type(self), (self.path, self.cause)


@dataclass(frozen=True)
class Timeline:
    """The packets of a file's main video stream, in decoding order."""

    stream: int
    pts: np.ndarray
    keyframes: np.ndarray  # positions in `pts`
    shown: np.ndarray  # positions in `pts`, in the order of showing
    times_s: np.ndarray  # of the shown frames, from the first of them
    frame_s: float  # the usual time between frames
    reliable: bool  # whether the decoder is expected to give exactly the shown packets
    cut: str  # why the file is held to be incomplete, or ""


def open_video(path: Path) -> InputContainer:
    # The absolute path keeps "cam1:take2.mp4" from being read as a protocol, and the whitelist
    # keeps a playlist under a video's name from reaching the network.
    return av.open(
        str(path.absolute()), metadata_errors="ignore", options={"protocol_whitelist": "file"}
    )


def seconds(stamps: list[int | None], stream: VideoStream) -> np.ndarray:
    """Frame times from the first frame: by timestamp where all are sound, else by frame rate."""
    known = np.unique([stamp for stamp in stamps if stamp is not None])
    if len(known) == len(stamps) > 0 and stream.time_base:
        return (known - known[0]) * float(stream.time_base)
    return np.arange(len(stamps)) / float(stream.guessed_rate or stream.average_rate or 25)


def _check_limits(path: Path, container: InputContainer) -> None:
    """From the header, before the file is read."""
    for stream in container.streams.video:
        is_cover = stream.disposition & Disposition.attached_pic
        if stream.codec_context and not is_cover and stream.width * stream.height > MAX_PIXELS:
            size = f"{stream.width} x {stream.height}"
            raise UnusableVideoError(path, f"its frames are {size}, above the limit of 8192 x 8192")
    hours = (container.duration or 0) / av.time_base / 3600
    if hours > MAX_HOURS and container.format.name.partition(",")[0] in _STATES_DURATION:
        raise UnusableVideoError(
            path, f"it lasts {hours:.0f} hours, above the limit of {MAX_HOURS}"
        )


def read_timeline(path: Path) -> Timeline:
    return _read_timeline(path, stamp(path))


@functools.lru_cache(maxsize=16)  # A list may cut hundreds of spans from one recording.
def _read_timeline(path: Path, _stamp: str) -> Timeline:
    if path.stat().st_size == 0:
        raise UnusableVideoError(path, "the file is empty")
    with open_video(path) as container:
        packets: dict[int, list[tuple[int | None, int | None, bool, bool, int]]] = {
            stream.index: []
            for stream in container.streams.video
            if not stream.disposition & Disposition.attached_pic
        }
        if not packets:
            has = "audio only" if container.streams.audio else "no video stream"
            raise UnusableVideoError(path, f"the file has {has}")
        _check_limits(path, container)
        end_s, torn = 0.0, False
        for packet in container.demux():
            if not packet.size:
                continue
            torn = packet.is_corrupt
            start = packet.dts if packet.pts is None else packet.pts
            if start is not None and (base := packet.time_base):
                ticks = start + (packet.duration or 0)
                end_s = max(end_s, ticks * base.numerator / base.denominator)
            if (rows := packets.get(packet.stream_index)) is not None:
                rows.append(
                    (packet.pts, packet.dts, packet.is_keyframe, packet.is_discard, packet.size)
                )
                if len(rows) > _MAX_FRAMES:
                    raise UnusableVideoError(
                        path, f"it is over the limit of {_MAX_FRAMES:,} frames"
                    )

        # A cover picture may be an ordinary track of one frame.
        stream = max(container.streams.video, key=lambda s: len(packets.get(s.index, ())))
        if not packets.get(stream.index):
            raise UnusableVideoError(path, "the video stream holds no frames")
        if stream.codec_context is None:
            raise UnusableVideoError(path, "FFmpeg has no decoder for its video codec")

        pts, dts, is_key, hidden, sizes = zip(*packets[stream.index], strict=True)
        kind = container.format.name.partition(",")[0]
        codec = stream.codec_context.codec.canonical_name
        reliable = (
            codec in _PACKET_PER_FRAME
            and None not in pts
            and len(set(pts)) == len(pts)
            and is_key[0]
            and pts[0] == min(pts)
            and bool(np.all(np.diff([stamp for stamp in dts if stamp is not None]) >= 0))
            # AVI stores no presentation times: FFmpeg's guesses are wrong with B-frames.
            and not (kind == "avi" and stream.codec_context.has_b_frames)
            and not (codec == "mpeg4" and min(sizes) <= _PLACEHOLDER_BYTES)
        )
        stamps = np.array(pts if reliable else range(len(pts)))
        visible = np.flatnonzero(~np.array(hidden))
        times_s = seconds([(pts if reliable else dts)[i] for i in visible], stream)
        frame_s = float(np.median(np.diff(times_s))) if len(times_s) > 1 else 0.04
        return Timeline(
            stream=stream.index,
            pts=stamps,
            keyframes=np.flatnonzero(is_key),
            shown=visible[np.argsort(stamps[visible])],
            times_s=times_s,
            frame_s=frame_s,
            reliable=reliable,
            cut=_cut(container, stream, end_s, frame_s, torn) if kind in _STATES_DURATION else "",
        )


def _cut(
    container: InputContainer, stream: VideoStream, end_s: float, frame_s: float, torn: bool
) -> str:
    """An interrupted download decodes without complaint, so compare its end with its header."""
    stated_s = (container.duration or 0) / av.time_base
    if container.format.name == "avi" and stream.time_base:
        # FFmpeg scales a cut AVI's duration down to the file's size, but not its frame count.
        stated_s = stream.frames * float(stream.time_base)
    end_s -= min(container.start_time or 0, 0) / av.time_base
    if end_s < stated_s - max(_CUT_TOLERANCE_S, 3 * frame_s):
        return f"the file is cut short: it ends at {end_s:.1f} s of {stated_s:.1f} s"
    return "the file is cut short: its last packet is incomplete" if torn else ""
