"""The frame rule: of the n frames that a player shows, those at floor((i + 0.5) n / count)."""

from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from lowshot.base.errors import LowshotError
from lowshot.video.clock import usual_step
from lowshot.video.decoding import decode_chosen
from lowshot.video.frame_folders import holds_pictures, list_pages, read_pages
from lowshot.video.packets import UnusableVideoError
from lowshot.video.pictures import Resizer, Shape
from lowshot.video.timeline import HELD_S, read_timeline

_TIME_SLACK_S = 1e-4
# Annotations are often rounded up past a video's end.
_SPAN_OVERRUN_S = 1.0
_MAX_MULTIPLE = 7  # It bounds the memory for a long clip.


@dataclass(frozen=True)
class Sample:
    frames: np.ndarray  # (count, size, size, 3) uint8 RGB
    timestamps_s: np.ndarray  # (count,), as a player shows them
    scale: float  # see Resizer


@dataclass(frozen=True)
class Window:
    """What an encoder of whole videos reads at once: `frames` neighbours, at `rate` a second."""

    frames: int
    rate: float | None  # None for frames that are spread over the clip


def frame_indices(n: int, count: int) -> np.ndarray:
    return (2 * np.arange(count) + 1) * n // (2 * count)


def _on_screen(times_s: np.ndarray, instants_s: np.ndarray) -> np.ndarray:
    return (np.searchsorted(times_s, instants_s + _TIME_SLACK_S, side="right") - 1).clip(0)


def _windows(
    times_s: np.ndarray, frame_s: float, from_s: float, to_s: float, count: int, window: Window
) -> np.ndarray:
    """Window j of k is centred at (j + 0.5) / k of the clip, and moved inside if it sticks out."""
    assert window.rate is not None
    windows, length_s = count // window.frames, window.frames / window.rate
    centres_s = from_s + (np.arange(windows) + 0.5) / windows * (to_s - from_s)
    starts_s = (centres_s - length_s / 2).clip(from_s, max(to_s - length_s, from_s))
    # From the middle of a frame, so that rounded timestamps cannot make the steps uneven.
    starts_s += frame_s / 4
    shown_s = times_s[_on_screen(times_s, starts_s)]
    starts_s = shown_s + ((starts_s - shown_s) // frame_s + 0.5) * frame_s
    instants_s = starts_s[:, None] + np.arange(window.frames) / window.rate
    return _on_screen(times_s, instants_s.ravel())


def chosen_frames(
    path: Path,
    times_s: np.ndarray,
    frame_s: float,
    count: int,
    start_s: float | None,
    end_s: float | None,
    min_rate: float = 0.0,
    *,
    length_s: float | None = None,
    window: Window | None = None,
) -> np.ndarray:
    """Apply the rule to the frames that start in [start_s, end_s).

    For `min_rate` frames a second it takes an odd multiple of `count`, which includes the rule's.
    In a span where a picture is held, it takes the frames on screen at evenly spaced times.
    """
    length_s = length_s or (times_s[-1] + frame_s if len(times_s) else 0.0)
    bounds = np.array([start_s or 0.0, np.inf if end_s is None else end_s])
    span = f"the span from {bounds[0]:g} s to " + ("the end" if end_s is None else f"{end_s:g} s")
    first, stop = np.searchsorted(times_s, bounds - _TIME_SLACK_S)
    if stop == 0 and len(times_s) and bounds[0] < bounds[1]:
        raise UnusableVideoError(
            path, f"{span} ends before the picture starts, at {times_s[0]:.2f} s"
        )
    if first == stop and first > 0 and bounds[0] < length_s:
        first -= 1  # The span lies within one frame's time on screen.
    if stop <= first or (end_s or 0.0) > length_s + _SPAN_OVERRUN_S:
        unit = "spans are in seconds, not frame numbers"
        raise UnusableVideoError(path, f"{span} is outside the video's {length_s:.2f} s; {unit}")
    wanted = (stop - first) * min(frame_s * min_rate, 1.0)
    count *= min(int(np.ceil(wanted / count)) | 1, _MAX_MULTIPLE)

    from_s, to_s = bounds.clip(times_s[0], length_s)
    is_held = np.diff(np.r_[from_s, times_s[first:stop].clip(from_s), to_s]).max() > HELD_S
    if is_held and (start_s is not None or end_s is not None):
        first = int(_on_screen(times_s, from_s))
        indices = _on_screen(times_s, from_s + (np.arange(count) + 0.5) / count * (to_s - from_s))
    else:
        indices = first + frame_indices(stop - first, count)
    if window and window.rate and to_s - from_s >= window.frames / window.rate - _TIME_SLACK_S:
        indices = _windows(times_s, frame_s, from_s, to_s, count, window)
    elif window:  # Each window is spread over the clip: the j-th of k takes every k-th frame.
        indices = indices.reshape(window.frames, -1).T.ravel()
    return indices.clip(first, stop - 1)


def sample_clip(
    path: Path,
    count: int,
    size: int,
    *,
    start_s: float | None = None,
    end_s: float | None = None,
    shape: Shape = "square",
    min_rate: float = 0.0,
    window: Window | None = None,
    alone: bool = False,
) -> Sample:
    """Sample a video or a span of it. Raises `UnusableVideoError`, with the cause, if it cannot.

    With a `window`, `count` is a multiple of its frames. A file that is decoded `alone` may use
    all cores.
    """
    if count < 1 or size < 1:
        raise LowshotError(f"count and size must be at least 1, but are {count} and {size}.")

    def choose(times_s: np.ndarray, frame_s: float, length_s: float) -> np.ndarray:
        return chosen_frames(
            path,
            times_s,
            frame_s,
            count,
            start_s,
            end_s,
            min_rate,
            length_s=length_s,
            window=window,
        )

    resize = Resizer(size, shape)
    try:
        if holds_pictures(path):
            pages, lengths_s = list_pages(path)
            borders_s = np.r_[0, lengths_s.cumsum()].round(9)
            indices = choose(borders_s[:-1], usual_step(borders_s), borders_s[-1])
            pictures = read_pages(path, [pages[index] for index in indices], resize)
            times_s = borders_s[indices]
        else:
            timeline = read_timeline(path)
            if timeline.lacks_frames and (end_s or np.inf) > timeline.length_s - _SPAN_OVERRUN_S:
                raise UnusableVideoError(path, timeline.cut)
            pictures, times_s = decode_chosen(
                path,
                timeline,
                lambda found: choose(found.times_s, found.frame_s, found.length_s),
                resize,
                is_span=start_s is not None or end_s is not None,
                alone=alone,
            )
        # A held picture may have appeared long before the span.
        times_s = np.where(times_s < (start_s or 0) - HELD_S, start_s or 0, times_s)
        return Sample(np.stack(pictures), times_s, resize.scale)
    except av.InvalidDataError:
        cause = "the file is not a video, or is cut short before its index"
    except (av.FFmpegError, OSError) as error:
        cause = f"the file cannot be read ({error.strerror})"
    raise UnusableVideoError(path, cause)


def sample_frames(path: str | Path, count: int = 16, size: int = 224) -> np.ndarray:
    """Evenly spaced frames of a video: uint8 RGB of shape (count, size, size, 3), upright."""
    return sample_clip(Path(path), count, size, alone=True).frames
