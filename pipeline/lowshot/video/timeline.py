"""What a video's packets tell without decoding: when a player shows each frame, and a cut end."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags

from lowshot.base.hashes import stamp
from lowshot.video import clock
from lowshot.video.hdr import NITS
from lowshot.video.packets import STATES_DURATION, Packets, format_name, open_video, read_packets
from lowshot.video.packets import UnusableVideoError as UnusableVideoError

# A picture that stays for longer than this is held: the recorder stored nothing while it was still.
HELD_S = 1.0

# Codecs in which one packet is one shown frame. VP8, for one, has packets that show nothing.
_PACKET_PER_FRAME = {
    *("h264", "hevc", "av1", "vp9", "mpeg4", "mpeg2video", "mjpeg", "prores", "dnxhd", "ffv1"),
}
# An MPEG-4 packet this small only says "not coded", and the decoder gives no frame for it.
_PLACEHOLDER_BYTES = 8
_CUT_TOLERANCE_S = 0.25
_TS_PACKET_BYTES = (188, 192, 204)


@dataclass(frozen=True)
class Timeline:
    """A file's main video stream. Packets are numbered in decoding order.

    Times are those that a player shows: from the start of the file, which may be its sound's.
    """

    stream: int
    clock_s: np.ndarray  # each packet's time
    crc32: np.ndarray  # of each packet's bytes
    positions: np.ndarray  # each packet's place in the file, or -1
    seek_stamps: np.ndarray | None  # each packet's timestamp; None where only `positions` serve
    keyframes: np.ndarray  # packet numbers
    shown: np.ndarray  # packet numbers, in the order of showing
    times_s: np.ndarray  # of the shown frames
    frame_s: float  # the usual time between frames
    length_s: float
    stores_order: bool  # False if the file does not say in which order its frames are shown
    reliable: bool  # whether the decoder is expected to give exactly the shown packets
    cut: str  # why the file is held to be incomplete, or ""
    lacks_frames: bool  # whether it is known to, and does not just stop abruptly
    is_plain: bool  # whether the times are just the longest stream's, from its first frame
    is_hdr: bool

    @property
    def has_held_frames(self) -> bool:
        return bool(np.diff(self.times_s, append=self.length_s).max() > HELD_S)


def read_timeline(path: Path) -> Timeline:
    return _read_timeline(path, stamp(path))


@functools.lru_cache(maxsize=16)  # A list may cut hundreds of spans from one recording.
def _read_timeline(path: Path, _stamp: str) -> Timeline:
    if path.stat().st_size == 0:
        raise UnusableVideoError(path, "the file is empty")
    with open_video(path) as container:
        packets = read_packets(path, container)
        if packets.table["hidden"].all():
            raise UnusableVideoError(path, "the video stream holds no frames")
        return _timeline(container, packets)


def _has(container: InputContainer, flag: Flags) -> bool:
    return bool(cast(int, container.format.flags) & cast(int, flag.value))


def _timeline(container: InputContainer, packets: Packets) -> Timeline:
    stream, table, kind = packets.stream, packets.table, format_name(container)
    pts, tick_s = table["pts"], float(stream.time_base or 0)
    nominal_s = 1 / float(stream.guessed_rate or stream.average_rate or 25)
    has_pts = not np.isnan(pts).any()
    distinct = has_pts and len(np.unique(pts)) == len(pts)
    # AVI stores no presentation times: FFmpeg's guesses are wrong with B-frames.
    stores_order = has_pts and not (kind == "avi" and stream.codec_context.has_b_frames)
    decoded_s = clock.filled(table["dts"] * tick_s, nominal_s)
    stored_s = pts * tick_s if distinct or stores_order else decoded_s

    may_jump = _has(container, Flags.ts_discont)
    jumps = clock.jumps(decoded_s, table["sound_s"], may_jump_ahead=may_jump)
    clock_s = clock.joined(stored_s, jumps)
    codec = stream.codec_context.codec.canonical_name
    is_placeholder = (table["size"] <= _PLACEHOLDER_BYTES) & (codec == "mpeg4")
    keyframes = np.flatnonzero((table["is_key"] > 0) & ~is_placeholder)
    visible = np.flatnonzero(table["hidden"] == 0)
    shown = visible[np.argsort(clock_s[visible], kind="stable")]

    start_s = (container.start_time or 0) / av.time_base
    if kind == "avi":
        start_s = stored_s[0] - decoded_s[0]
    elif stored_s is decoded_s:
        start_s -= np.nan_to_num(pts[0] * tick_s - decoded_s[0])
    delay_s = clock_s[shown[0]] - start_s
    # Sound on another clock than the picture's does not play before it.
    is_jump = may_jump and delay_s > table["sound_s"][0] + clock.JUMP_S
    if delay_s < clock.CODEC_DELAY_S or is_jump:
        start_s = clock_s[shown[0]]
    clock_s -= start_s

    times_s = clock_s[shown]
    frame_s = clock.usual_step(times_s)
    last_s = table["duration"][shown[-1]] * tick_s
    if not len(jumps) and np.diff(times_s).max(initial=0) > max(HELD_S, 4 * frame_s):
        last_s = packets.end_s - start_s - times_s[-1]  # It may be still up to the sound's end.
    starts_whole = len(keyframes) > 0 and keyframes[0] == 0 and clock_s[0] == clock_s.min()
    by_position = may_jump or _has(container, Flags.no_timestamps)
    is_steady = np.abs(times_s - np.arange(len(shown)) * nominal_s).max() < clock.CODEC_DELAY_S
    missing = _missing_end(container, packets, frame_s)
    return Timeline(
        stream=stream.index,
        clock_s=clock_s,
        crc32=table["crc32"].astype(np.uint32),
        positions=table["position"].astype(np.int64),
        seek_stamps=None if by_position else np.nan_to_num(pts if stores_order else table["dts"]),
        keyframes=keyframes,
        shown=shown,
        times_s=times_s,
        frame_s=frame_s,
        length_s=float(times_s[-1] + (last_s if last_s > HELD_S else frame_s)),
        stores_order=stores_order,
        reliable=bool(
            codec in _PACKET_PER_FRAME
            and stores_order
            and distinct
            and starts_whole
            and set(np.flatnonzero(np.diff(decoded_s) < 0) + 1) <= set(jumps)
            and not is_placeholder.any()
        ),
        cut=missing or _abrupt_end(container),
        lacks_frames=bool(missing),
        is_plain=bool(
            packets.is_longest
            and starts_whole
            and not (times_s[0] or len(jumps))
            and (distinct or is_steady)
        ),
        is_hdr=stream.codec_context.color_trc in NITS,
    )


def _abrupt_end(container: InputContainer) -> str:
    """For the formats in which a recorder that stops leaves no other sign."""
    kind = format_name(container)
    if kind == "mpegts" and all((container.size or 0) % size for size in _TS_PACKET_BYTES):
        return "the file is cut short: it ends inside a packet"
    if kind == "asf" and not container.duration:  # FFmpeg drops it if the file's size is off.
        return "the file may be cut short: its header does not give its length"
    return ""


def _missing_end(container: InputContainer, packets: Packets, frame_s: float) -> str:
    """An interrupted download decodes without complaint, so compare its end with its header."""
    stream, kind = packets.stream, format_name(container)
    if packets.broken:
        return "the file is cut short: its end is not video"
    if kind not in STATES_DURATION:
        return ""
    stated_s = (container.duration or 0) / av.time_base
    if kind == "avi" and stream.time_base:
        # FFmpeg scales a cut AVI's duration down to the file's size, but not its frame count.
        stated_s = stream.frames * float(stream.time_base)
    end_s = packets.end_s - min(container.start_time or 0, 0) / av.time_base
    if end_s < stated_s - max(_CUT_TOLERANCE_S, 3 * frame_s):
        return f"the file is cut short: it ends at {end_s:.1f} s of {stated_s:.1f} s"
    return "the file is cut short: its last packet is incomplete" if packets.torn else ""
