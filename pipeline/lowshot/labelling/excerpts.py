"""Part of any video that lowshot reads, encoded anew in a form that every player shows."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from math import ceil, inf
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.video.stream import VideoStream

from lowshot.base.threads import batched
from lowshot.extraction.recording import decoded_apart
from lowshot.video.frame_folders import holds_pictures, list_pages, read_pages
from lowshot.video.pictures import Resizer
from lowshot.video.stream import stream_frames
from lowshot.video.timeline import UnusableVideoError, read_timeline

_LEAST_RATE = 10  # frames a second, so that the borders hold in a video with few frames
_PAGES_AT_ONCE = 128
_BT601 = 6  # the colour matrix by which FFmpeg converts RGB, as ITU-T H.273 numbers it


@dataclass(frozen=True)
class Form:
    container: str
    codec: str
    options: dict[str, str]
    side: int  # the longer one, at most
    rate: float  # frames a second, at most
    frames: float = inf  # A longer excerpt gets fewer frames a second.


CLIP = Form("mp4", "libx264", {"crf": "17", "preset": "veryfast"}, 8192, 240)
# Some browsers are built without H.264, and older ones from Apple lack VP8.
PREVIEWS = {
    "mp4": Form("mp4", "libx264", {"crf": "24", "preset": "ultrafast", "g": "15"}, 854, 30, 1800),
    "webm": Form("webm", "libvpx", {"b": "2M", "deadline": "realtime", "g": "15"}, 854, 30, 1800),
}


def _length_and_rate(path: Path) -> tuple[float, float]:
    if holds_pictures(path):
        lengths_s = list_pages(path)[1]
        return float(lengths_s.sum()), float(1 / lengths_s.mean())
    timeline = read_timeline(path)
    return timeline.length_s, 1 / timeline.frame_s


def length_and_rate(path: Path) -> tuple[float, float]:
    """In seconds, and in frames a second. Raises `UnusableVideoError`."""
    return decoded_apart(path, partial(_length_and_rate, path))


def _pictures(
    path: Path, rate: float, start_s: float, end_s: float, resize: Resizer
) -> Iterator[np.ndarray]:
    """What is on screen at each time (k + 0.5) / `rate` in the span."""
    tick = ceil(start_s * rate - 0.5)
    if holds_pictures(path):
        pages, lengths_s = list_pages(path)
        times_s = (np.arange(tick, ceil(end_s * rate - 0.5)) + 0.5) / rate
        numbers = np.searchsorted(lengths_s.cumsum(), times_s).clip(0, len(pages) - 1)
        for part in batched(numbers, _PAGES_AT_ONCE):
            yield from read_pages(path, [pages[number] for number in part], resize)
        return
    for time_s, frame, aspect in stream_frames(path, read_timeline(path), rate, start_s, end_s):
        picture = resize(frame, aspect)
        while tick < time_s * rate:  # The first picture also fills the time before it.
            yield picture
            tick += 1


def _encoded(path: Path, start_s: float, end_s: float, form: Form) -> bytes:
    length_s, stored_rate = _length_and_rate(path)
    if start_s >= (end_s := min(end_s, length_s)):
        raise UnusableVideoError(path, f"{start_s:g} s is after the video's {length_s:.2f} s")
    span_s = end_s - start_s
    wanted = min(max(stored_rate, _LEAST_RATE), form.rate, form.frames / span_s)
    rate = Fraction(max(wanted, 1.5 / span_s)).limit_denominator(1001)
    file, count = io.BytesIO(), 0
    with av.open(file, "w", form.container) as container:
        stream = cast(VideoStream, container.add_stream(form.codec, rate, dict(form.options)))
        for picture in _pictures(path, float(rate), start_s, end_s, Resizer(form.side, "own")):
            # Colour is stored for squares of 2 x 2 pixels.
            odd = [(0, side % 2) for side in picture.shape[:2]]
            frame = av.VideoFrame.from_ndarray(np.pad(picture, [*odd, (0, 0)], "edge"), "rgb24")
            if not count:
                stream.cctx.width, stream.cctx.height = frame.width, frame.height
                stream.cctx.pix_fmt = "yuv420p"
                stream.codec_context.colorspace = _BT601
            frame.pts, count = count, count + 1
            container.mux(stream.encode(frame))
        if not count:
            raise UnusableVideoError(path, f"it has no picture from {start_s:g} to {end_s:g} s")
        container.mux(stream.encode(None))
    return file.getvalue()


def excerpt(path: Path, start_s: float, end_s: float, form: Form) -> bytes:
    """A video file, upright and without sound. Raises `UnusableVideoError`."""
    return decoded_apart(path, partial(_encoded, path, start_s, end_s, form))
