"""Making videos to measure on."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np

RATE = 25


def frames_of(path: Path, width: int = 320, height: int = 240) -> Iterator[np.ndarray]:
    with av.open(str(path)) as container:
        for frame in container.decode(video=0):
            yield frame.to_ndarray(width=width, height=height, format="rgb24")


def write_video(path: Path, frames: Iterable[np.ndarray]) -> Path:
    """H.264."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            "libx264", rate=RATE, options={"preset": "veryfast", "crf": "20"}
        )
        for number, frame in enumerate(frames):
            if not number:
                stream.height, stream.width, stream.pix_fmt = *frame.shape[:2], "yuv420p"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode(None))
    return path


def repeated(path: Path, times: int, out: Path) -> Path:
    """The same packets again and again, without encoding."""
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
