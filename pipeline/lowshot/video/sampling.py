"""The frame rule: of the n frames that a player shows, those at floor((i + 0.5) n / count)."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from lowshot.base.errors import LowshotError
from lowshot.datasets.folder import frames_in
from lowshot.video.decoding import decode_in_order, decode_indexed
from lowshot.video.frame_folders import FRAME_S, read_picture
from lowshot.video.pictures import Resizer, Shape
from lowshot.video.timeline import UnusableVideoError, read_timeline

# Part of every cache key. Raise it when a change gives other pixels or another verdict on a file.
SAMPLER_VERSION = 1

_TIME_SLACK_S = 1e-4
# Annotations are often rounded up past a video's end.
_SPAN_OVERRUN_S = 1.0
_MAX_MULTIPLE = 7  # It bounds the memory for a long clip.


@dataclass(frozen=True)
class Sample:
    frames: np.ndarray  # (count, size, size, 3) uint8 RGB
    timestamps_s: np.ndarray  # (count,), from the file's first frame
    scale: float  # see Resizer


def frame_indices(n: int, count: int) -> np.ndarray:
    return (2 * np.arange(count) + 1) * n // (2 * count)


def chosen_frames(
    path: Path,
    times_s: np.ndarray,
    frame_s: float,
    count: int,
    start_s: float | None,
    end_s: float | None,
    min_rate: float = 0.0,
) -> np.ndarray:
    """Apply the rule to the frames that start in [start_s, end_s).

    For `min_rate` frames a second it takes an odd multiple of `count`, which includes the rule's.
    """
    length_s = times_s[-1] + frame_s if len(times_s) else 0.0
    bounds = np.array([start_s or 0.0, np.inf if end_s is None else end_s])
    first, stop = np.searchsorted(times_s, bounds - _TIME_SLACK_S)
    if first == stop and first > 0 and bounds[0] < length_s:
        first -= 1  # The span lies within one frame's time on screen.
    if stop <= first or (end_s or 0.0) > length_s + _SPAN_OVERRUN_S:
        span = f"{bounds[0]:g} s to " + ("the end" if end_s is None else f"{end_s:g} s")
        raise UnusableVideoError(
            path, f"the span from {span} is outside the video's {length_s:.2f} s"
        )
    wanted = (stop - first) * min(frame_s * min_rate, 1.0)
    multiple = min(int(np.ceil(wanted / count)) | 1, _MAX_MULTIPLE)
    return first + frame_indices(stop - first, count * multiple)


Choice = Callable[[np.ndarray, float], np.ndarray]


def sample_clip(
    path: Path,
    count: int,
    size: int,
    *,
    start_s: float | None = None,
    end_s: float | None = None,
    shape: Shape = "square",
    min_rate: float = 0.0,
    alone: bool = False,
) -> Sample:
    """Sample a video or a span of it. Raises `UnusableVideoError`, with the cause, if it cannot.

    A file that is decoded `alone` may use all cores.
    """
    if count < 1 or size < 1:
        raise LowshotError(f"count and size must be at least 1, but are {count} and {size}.")

    def choose(times_s: np.ndarray, frame_s: float) -> np.ndarray:
        return chosen_frames(path, times_s, frame_s, count, start_s, end_s, min_rate)

    try:
        resize = Resizer(size, shape)
        if path.is_dir():
            return _from_folder(path, choose, resize)
        return _from_video(path, choose, resize, end_s, alone)
    except av.InvalidDataError:
        cause = "the file is not a video, or is cut short before its index"
    except (av.FFmpegError, OSError) as error:
        cause = f"the file cannot be read ({error.strerror})"
    raise UnusableVideoError(path, cause)


def _from_folder(path: Path, choose: Choice, resize: Resizer) -> Sample:
    if not (names := frames_in(os.listdir(path))):
        raise UnusableVideoError(path, "the folder holds no pictures")
    times_s = FRAME_S * np.arange(len(names))
    indices = choose(times_s, FRAME_S)
    pictures = [read_picture(path / names[index], resize) for index in indices]
    return Sample(np.stack(pictures), times_s[indices], resize.scale)


def _from_video(
    path: Path, choose: Choice, resize: Resizer, end_s: float | None, alone: bool
) -> Sample:
    timeline = read_timeline(path)
    times_s = timeline.times_s
    length_s = times_s[-1] + timeline.frame_s if len(times_s) else 0.0
    if timeline.cut and (end_s or np.inf) > length_s - _SPAN_OVERRUN_S:
        raise UnusableVideoError(path, timeline.cut)

    indices = choose(times_s, timeline.frame_s)
    pictures = decode_indexed(path, timeline, indices, resize, alone) if timeline.reliable else {}
    if not pictures.keys() >= set(indices.tolist()):
        # The packets only suggest the frame count. If it was wrong, choose and decode again.
        pictures, times_s = decode_in_order(path, timeline, indices, resize, alone)
        indices = choose(times_s, timeline.frame_s)
        if not pictures.keys() >= set(indices.tolist()):
            pictures, _ = decode_in_order(path, timeline, indices, resize, alone)
    return Sample(
        np.stack([pictures[index] for index in indices.tolist()]), times_s[indices], resize.scale
    )


def sample_frames(path: str | Path, count: int = 16, size: int = 224) -> np.ndarray:
    """Evenly spaced frames of a video: uint8 RGB of shape (count, size, size, 3), upright."""
    return sample_clip(Path(path), count, size, alone=True).frames
