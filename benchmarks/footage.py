"""Making videos to measure on."""

from collections.abc import Iterable, Iterator
from itertools import chain, cycle, islice
from pathlib import Path

import av
import numpy as np

import lowshot

RATE = 25


def frames_of(path: Path, width: int = 320, height: int = 240) -> Iterator[np.ndarray]:
    with av.open(str(path)) as container:
        for frame in container.decode(video=0):
            yield frame.to_ndarray(width=width, height=height, format="rgb24")


def write_video(path: Path, frames: Iterable[np.ndarray]) -> Path:
    """H.264."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            "libx264", rate=RATE, options={"preset": "veryfast", "crf": "20"}
        )
        for number, frame in enumerate(frames):
            if not number:
                stream.cctx.height, stream.cctx.width = frame.shape[:2]
                stream.cctx.pix_fmt = "yuv420p"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode(None))
    return path


def repeated(path: Path, times: int, out: Path) -> Path:
    """The same packets again and again, without encoding."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(out), "w") as joined:
        for number in range(times):
            with av.open(str(path)) as source:
                own = source.streams.video[0]
                stream = joined.streams[0] if number else joined.add_stream_from_template(own)
                for packet in (packet for packet in source.demux(own) if packet.size):
                    packet.pts, packet.dts = (
                        stamp + number * own.duration for stamp in (packet.pts, packet.dts)
                    )
                    packet.stream = stream
                    joined.mux(packet)
    return out


def some_clips(videos: Path, count: int) -> list[Path]:
    """From all over the dataset."""
    paths = sorted(videos.glob("*/*"))
    if count > len(paths):
        raise SystemExit(f"{videos} has only {len(paths)} clips.")
    return [paths[index] for index in np.linspace(0, len(paths) - 1, count).astype(int)]


def spread(videos: Path, count: int, folder: Path) -> Path:
    for path in some_clips(videos, count):
        (link := folder / path.relative_to(videos)).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(path.resolve())
    return folder


def hard_copies(videos: Path, count: int, folder: Path) -> Path:
    rng = np.random.default_rng(0)
    changes = [
        lambda frame: frame // 10,
        lambda frame: np.roll(frame, rng.integers(-60, 60, 2), (0, 1)),
        lambda frame: (frame // 6 + rng.normal(0, 6, frame.shape)).clip(0, 255).astype("u1"),
        lambda frame: (3.0 * frame - 150).clip(0, 255).astype("u1"),
    ]
    for number, (path, change) in enumerate(zip(some_clips(videos, count), cycle(changes))):
        frames = map(change, lowshot.sample_frames(path, 32, 256))
        write_video(folder / "clips" / f"{number}.mp4", frames)
    return folder


def in_full_hd(videos: Path, count: int, work: Path) -> Path:
    if not (folder := work / f"{count}-in-1080p").exists():
        for number, path in enumerate(some_clips(videos, count)):
            frames = islice(frames_of(path, 1920, 1080), 4 * RATE)
            write_video(folder / "clips" / f"{number:03d}.mp4", frames)
    return folder


def minutes_of(videos: Path, minutes: int, work: Path) -> Path:
    if not (minute := work / "minute.mp4").exists():
        frames = chain.from_iterable(map(frames_of, cycle(sorted(videos.glob("*/*"))[::7])))
        write_video(minute, islice(frames, 60 * RATE))
    return repeated(minute, minutes, work / f"{minutes}-minutes" / "clips" / "recording.mp4")
