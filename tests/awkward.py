"""Numbered videos whose clocks are awkward. Each comes with when a player shows each frame."""

from fractions import Fraction

import av
import numpy as np

from clips import numbered_frames

COUNT = 200
STEADY = np.arange(COUNT) / 25
X264 = {"g": "20", "sc_threshold": "0", "threads": "1", "preset": "veryfast"}


def write_timed(path, times_s, *, first=0, bf=0, sound_s=None, restamp=None, extra_track=False):
    """Frames `first`, `first` + 1 and so on. `restamp` maps a packet's time in ms, or drops it."""
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", rate=25, options=X264 | {"bf": str(bf)})
        stream.cctx.width, stream.cctx.height, stream.cctx.time_base = 128, 48, Fraction(1, 1000)
        if extra_track:
            other = file.add_stream("mpeg4", rate=50, width=32, height=32)
        if sound_s:
            sound = file.add_stream("mp2" if path.suffix == ".ts" else "aac", 16_000, layout="mono")
            silence = np.zeros((1, round(16_000 * (sound_s[1] - sound_s[0]))), np.int16)
            block = av.AudioFrame.from_ndarray(silence, "s16", "mono")
            block.sample_rate, block.pts = 16_000, round(16_000 * sound_s[0])
            block.time_base = Fraction(1, 16_000)
        packets = []
        for pixels, time_s in zip(numbered_frames(COUNT)[first:], times_s, strict=False):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = round(1000 * time_s), Fraction(1, 1000)
            packets += stream.encode(frame)
        packets += stream.encode(None)
        if restamp:
            packets = [packet for packet in packets if restamp(packet.pts) is not None]
            for packet in packets:
                packet.pts = packet.dts = restamp(packet.pts)
        if sound_s:
            packets += [*sound.encode(block), *sound.encode(None)]
        for _ in range(2 * COUNT * extra_track):
            packets += other.encode(
                av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), "u1"), "rgb24")
            )
        file.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def _joined(path, first_clock_s, second_clock_s, *, sound=False):
    parts = [
        write_timed(
            path,
            clock_s + STEADY[:100],
            first=first,
            bf=2,
            sound_s=sound and (clock_s, clock_s + 4),
        ).read_bytes()
        for first, clock_s in ((0, first_clock_s), (100, second_clock_s))
    ]
    path.write_bytes(b"".join(parts))
    return path


def write_all(folder):
    """By name: the times of the numbered frames, with NaN for those that are never shown."""
    still = STEADY + 15 * (STEADY >= 4)
    slower = np.where(STEADY < 2, STEADY, 2 * STEADY - 2)
    repeated = np.where(np.arange(COUNT) == 5, 0.16, slower)
    headless = np.where(STEADY < 0.8, np.nan, STEADY - 0.2)
    write_timed(folder / "plain.mp4", STEADY, bf=2, sound_s=(0, 8))
    write_timed(folder / "segment.mkv", STEADY + 600)
    write_timed(folder / "headless.mp4", STEADY, restamp=lambda ms: ms - 200 if ms >= 200 else None)
    write_timed(folder / "repeated.mkv", slower, restamp=lambda ms: 160 if ms == 200 else ms)
    write_timed(folder / "two-tracks.mov", STEADY, extra_track=True)
    for suffix in ("mp4", "mkv", "ts"):
        write_timed(folder / f"late.{suffix}", STEADY + 3, bf=2, sound_s=(0, 11))
        write_timed(folder / f"still.{suffix}", still, sound_s=(0, 23) if suffix == "ts" else None)
    _joined(folder / "jumps.ts", 1, 3600)
    _joined(folder / "jumps-with-sound.ts", 1, 100, sound=True)
    _joined(folder / "jumps-back.ts", 3600, 1)
    _joined(folder / "restarts.ts", 1, 1)
    times = {path.name: STEADY for path in folder.iterdir()}
    times |= {name: STEADY + 3 for name in times if name.startswith("late")}
    times |= {name: still for name in times if name.startswith("still")}
    return times | {"headless.mp4": headless, "repeated.mkv": repeated}
