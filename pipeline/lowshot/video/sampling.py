"""The frame rule: of the n frames that a player shows, those at floor((i + 0.5) n / count)."""

from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from lowshot.base.errors import LowshotError
from lowshot.video.decoding import decode_in_order, decode_indexed
from lowshot.video.pictures import Resizer
from lowshot.video.timeline import UnusableVideoError, read_timeline

# Part of every cache key. Raise it when a change gives other pixels or another verdict on a file.
SAMPLER_VERSION = 1

_TIME_SLACK_S = 1e-4
# Annotations are often rounded up past a video's end.
_SPAN_OVERRUN_S = 1.0


@dataclass(frozen=True)
class Sample:
    frames: np.ndarray  # (count, size, size, 3) uint8 RGB
    timestamps_s: np.ndarray  # (count,), from the file's first frame


def frame_indices(n: int, count: int) -> np.ndarray:
    return (2 * np.arange(count) + 1) * n // (2 * count)


def _choose(
    times_s: np.ndarray, count: int, start_s: float | None, end_s: float | None
) -> np.ndarray:
    """Apply the rule to the frames that start in [start_s, end_s). Empty if there are none."""
    bounds = np.array([start_s or 0.0, np.inf if end_s is None else end_s]) - _TIME_SLACK_S
    first, stop = np.searchsorted(times_s, bounds)
    if first == stop and 0 < first < len(times_s):
        first -= 1  # The span lies within one frame's time on screen.
    return first + frame_indices(stop - first, count) if stop > first else np.empty(0, int)


def sample_clip(
    path: Path,
    count: int,
    size: int,
    *,
    start_s: float | None = None,
    end_s: float | None = None,
    center_crop: bool = False,
) -> Sample:
    """Sample a video or a span of it. Raises `UnusableVideoError`, with the cause, if it cannot."""
    if count < 1 or size < 1:
        raise LowshotError(f"count and size must be at least 1, but are {count} and {size}.")
    try:
        return _sample(path, count, start_s, end_s, Resizer(size, center_crop))
    except av.InvalidDataError:
        cause = "the file is not a video, or is cut short before its index"
    except (av.FFmpegError, OSError) as error:
        cause = f"the file cannot be read ({error.strerror})"
    raise UnusableVideoError(path, cause)


def _sample(
    path: Path, count: int, start_s: float | None, end_s: float | None, resize: Resizer
) -> Sample:
    timeline = read_timeline(path)
    times_s = timeline.times_s
    length_s = times_s[-1] + timeline.frame_s if len(times_s) else 0.0
    if timeline.cut and (end_s is None or end_s > length_s - _SPAN_OVERRUN_S):
        raise UnusableVideoError(path, timeline.cut)

    def choose() -> np.ndarray:
        indices = _choose(times_s, count, start_s, end_s)
        if not len(indices) or (end_s or 0.0) > length_s + _SPAN_OVERRUN_S:
            span = f"{start_s or 0:g} s to " + ("the end" if end_s is None else f"{end_s:g} s")
            raise UnusableVideoError(
                path, f"the span from {span} is outside the video's {length_s:.2f} s"
            )
        return indices

    indices = choose()
    pictures = decode_indexed(path, timeline, indices, resize) if timeline.reliable else {}
    if not pictures.keys() >= set(indices.tolist()):
        # The packets only suggest the frame count. If it was wrong, choose and decode again.
        pictures, times_s = decode_in_order(path, timeline, indices, resize)
        indices = choose()
        if not pictures.keys() >= set(indices.tolist()):
            pictures, _ = decode_in_order(path, timeline, indices, resize)
    return Sample(np.stack([pictures[index] for index in indices.tolist()]), times_s[indices])


def sample_frames(path: str | Path, count: int = 16, size: int = 224) -> np.ndarray:
    """Evenly spaced frames of a video: uint8 RGB of shape (count, size, size, 3), upright."""
    return sample_clip(Path(path), count, size).frames
