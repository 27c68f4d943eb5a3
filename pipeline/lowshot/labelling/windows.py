"""Windows of a recording, in the form of clips, and the examples in that same form."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lowshot.extraction.archive import Archive
from lowshot.extraction.recording import Recording
from lowshot.extraction.scanning import ABSENT, BLOCK_S, STATE
from lowshot.labelling.gate import of_one_scene
from lowshot.labelling.labeller import NONE, Footage, Labeller
from lowshot.labelling.matching import energy_of, still_classes
from lowshot.labelling.stretches import Stretch, cuts_in
from lowshot.labelling.trimming import actions_in
from lowshot.video.sampling import frame_indices

RATES = (1.5, 3.0, 6.0)  # frames a second
# The default rate is the lowest that gives an event so many frames. A longer event needs no more
# than the lowest rate, unless only its motion tells it.
_FRAMES_AN_EVENT, _LONG_S = 6.5, 2.5
_SHORTEST_S, _LONGEST_S = 0.5, 12.0  # of a window
_NAMED_S = 2.0  # the length of a class without examples
_SCALE = 1.5  # between the lengths of windows
_STEPS = 4  # for each length that a window slides
_STILL = 0.002  # A row of flow is still below this share of its clip's largest energy.


def resampled(rows: np.ndarray, count: int) -> np.ndarray:
    """(n, dim) -> (count, dim): the mean of the rows in each of `count` equal parts."""
    edges = np.linspace(0, len(rows), count + 1)[:, None]
    shares = np.diff((edges - np.arange(len(rows))).clip(0, 1), axis=0).astype(np.float32)
    return shares / shares.sum(1, keepdims=True) @ rows.astype(np.float32)


@dataclass(frozen=True)
class EventShapes:
    """What the examples say of the events. The arrays have a row for each class."""

    length_s: np.ndarray  # the usual one
    longest_s: np.ndarray
    still: np.ndarray  # Nothing moves in its examples, as in "door open".
    margins_s: tuple[float, float]  # of stillness, before and after the action
    spans: np.ndarray  # (examples, 2): the part of each that holds its action, from 0 to 1
    one_scene: bool

    @property
    def usual_s(self) -> float:
        return float(np.nanmedian(self.length_s))

    @property
    def rate(self) -> float:
        if not len(self.spans) or (self.usual_s > _LONG_S and not self.one_scene):
            return RATES[0]
        return next((r for r in RATES if r * self.usual_s >= _FRAMES_AN_EVENT), RATES[-1])

    @property
    def pause_s(self) -> float:
        return min(max(self.usual_s / 4, 0.25), 1.0)

    def suit(self, length_s: np.ndarray, whole: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Whether windows of these lengths can be events of those classes."""
        usual_s = self.length_s[classes]
        sliding = (length_s > usual_s / _SCALE - 0.1) & (length_s < usual_s * _SCALE + 0.1)
        return np.where(whole, length_s <= _SCALE * self.longest_s[classes], sliding)

    def windows(self, stretch: Stretch, tick_rate: float) -> Iterator[tuple[int, int]]:
        """Each one's first tick and stop: the whole stretch if it is short, and sliding ones."""
        ticks = stretch.stop - stretch.first
        if ticks <= _SCALE * np.nanmax(self.longest_s) * tick_rate:
            yield stretch.first, stretch.stop
        usual_s = self.length_s[~np.isnan(self.length_s)]
        powers = np.unique((np.log(usual_s / self.usual_s) / np.log(_SCALE)).round())
        for length in np.unique((self.usual_s * _SCALE**powers * tick_rate).round().astype(int)):
            if ticks > np.sqrt(_SCALE) * length:
                count = int(np.ceil((ticks - length) / max(length / _STEPS, 1))) + 1
                for first in np.linspace(stretch.first, stretch.stop - length, count).round():
                    yield int(first), int(first + length)


def event_shapes(labeller: Labeller) -> EventShapes:
    classes, examples = np.array(labeller.classes), labeller.examples
    usual_s = np.full(len(classes), _NAMED_S)
    longest_s, margins_s, spans = usual_s.copy(), (0.0, 0.0), np.zeros((0, 2))
    if examples:
        names, spans = classes[examples.label], np.tile([0.0, 1.0], (len(examples.label), 1))
        if examples.flow is not None:
            spans = actions_in(examples.flow, examples.length_s, names)
            energy = energy_of(examples.flow)
            moving = energy > _STILL * energy.max(1, keepdims=True)
            rests = np.stack([moving.argmax(1), moving[:, ::-1].argmax(1)], 1) / moving.shape[1]
            rests *= (examples.length_s * (np.ptp(spans, axis=1) == 1))[:, None]
            if (names != NONE).any():
                before_s, after_s = np.median(rests[names != NONE], 0).clip(0, 1).tolist()
                margins_s = before_s, after_s
        length_s = (examples.length_s * np.ptp(spans, axis=1)).clip(_SHORTEST_S, _LONGEST_S)
        for number in range(labeller.taught):
            rows = examples.label == number
            usual_s[number], longest_s[number] = (
                np.median(length_s[rows]),
                np.quantile(length_s[rows], 0.9),
            )
    usual_s[classes == NONE] = longest_s[classes == NONE] = np.nan
    return EventShapes(
        usual_s,
        longest_s,
        still_classes(labeller),
        margins_s,
        spans,
        of_one_scene(labeller),
    )


def examples_as_windows(examples: Footage, spans: np.ndarray, frames: int) -> Footage:
    """Only each example's action, and as few frames of it as a window has."""
    count = examples.frames.shape[1]
    at = spans[:, :1] + (np.arange(frames) + 0.5) / frames * np.ptp(spans, axis=1, keepdims=True)
    taken = np.take_along_axis(examples.frames, (at * count).astype(int)[..., None], 1)
    if examples.flow is None:
        return Footage(taken)
    flow, rows = examples.flow.copy(), examples.flow.shape[1]
    for number in np.flatnonzero(np.ptp(spans, axis=1) < 1):
        first, stop = (spans[number] * rows - 0.5).clip(0).round().astype(int)
        flow[number] = resampled(flow[number, first : max(stop, first + 1)], rows)
    return Footage(taken, flow)


class Track:
    """One recording's ticks. Features are read from the cache a few blocks at a time."""

    def __init__(self, archive: Archive, recording: Recording) -> None:
        self.scan, self.recording, first = archive.scan, recording, recording.blocks.start
        self.changes = archive.changes(recording)
        middles_s = self.time_s(np.arange(len(self.changes)) + 0.5)
        self.changes[(middles_s < recording.start_s) | (middles_s > recording.end_s), STATE] = (
            ABSENT
        )
        self.shown_ticks = int((self.changes[:, STATE] != ABSENT).sum())
        self.cuts = cuts_in(self.changes)
        self._visual = lru_cache(4)(
            lambda n: archive.visual(recording, range(first + n, first + n + 1))
        )
        self._flow = lru_cache(4)(lambda n: archive.flow(recording, first + n))

    def time_s(self, ticks: np.ndarray) -> np.ndarray:
        return self.recording.blocks.start * BLOCK_S + ticks / self.scan.tick_rate

    def frames(self, first: int, stop: int, count: int) -> np.ndarray:
        """(count, dim), of the frames in the window, or else of the one nearest to it."""
        step, size = self.scan.ticks_per_frame, self.scan.frames
        low, high = (-(-(tick - step // 2) // step) for tick in (first, stop))
        numbers = low + frame_indices(high - low, count) if high > low else [first // step] * count
        return np.stack([self._visual(number // size)[number % size] for number in numbers])

    def flow(self, first: int, stop: int, count: int) -> np.ndarray:
        """(count, dim). The first tick's row is the movement into the window, and is left out."""
        first, size = min(first + 1, stop - 1), self.scan.ticks
        blocks = range(first // size, (stop - 1) // size + 1)
        rows = [self._flow(n)[max(first - n * size, 0) : stop - n * size] for n in blocks]
        return resampled(np.concatenate(rows), count).astype(np.float16)
