"""From a recording's judged windows to its events: the best windows that do not overlap.

Margins are in standard deviations of the fit, above the threshold for none.
"""

from bisect import bisect_left, insort
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from lowshot.labelling.judge import SHARPNESS, Verdicts

SLIDING_COST = 0.3  # The best of many windows fits better than a stretch does, by chance alone.
_VALLEY = 1.0  # Two events are apart if the margin falls so far between them.
_BACKGROUND_WINDOWS = 20  # With fewer, a recording has no background.
# An event is above the background by so many of the background's own deviations. In an unfamiliar
# scene, the second number is enough by itself, as long as that is a margin of _LEAST_PEAK.
_ABOVE_BACKGROUND, _PEAK, _LEAST_PEAK = 2.0, 3.5, 2.0
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Windows:
    """All the judged windows of one recording, in order of time. Each array has a row for each."""

    stretch: np.ndarray  # (windows, 2): where its stretch starts and stops, in ticks
    first: np.ndarray
    stop: np.ndarray
    margin: np.ndarray  # as an event, which may differ from that of the verdict
    verdicts: Verdicts

    @cached_property
    def whole(self) -> np.ndarray:
        return self.stop - self.first == np.ptp(self.stretch, axis=1)

    @cached_property
    def shares(self) -> np.ndarray:
        """(windows, classes): each class's probability, given `margin`."""
        return self.verdicts.among_classes * expit(SHARPNESS * self.margin)[:, None]


def _usual_and_deviation(margins: np.ndarray) -> tuple[float, float]:
    """From the lower half, which holds few events."""
    low, usual = np.quantile(margins, [0.16, 0.5])
    return usual, usual - low


def against_background(windows: Windows, limit: float, *, one_scene: bool) -> np.ndarray:
    """The margins, given what usually goes on in the recording."""
    margin, known = windows.margin.copy(), np.isfinite(windows.margin)
    if one_scene and (sliding := known & ~windows.whole).sum() >= _BACKGROUND_WINDOWS:
        usual, deviation = _usual_and_deviation(margin[sliding])
        # A window that fits nearly as well as the usual example is never background.
        at_most = max(-limit - 1, 0)
        margin[sliding] -= np.clip(usual + _ABOVE_BACKGROUND * deviation, 0, at_most)
    if (strange := known & windows.verdicts.unfamiliar).sum() >= _BACKGROUND_WINDOWS:
        usual, deviation = _usual_and_deviation(margin[strange])
        above = margin[strange] - usual - max(_PEAK * deviation, _LEAST_PEAK)
        margin[strange] = np.maximum(margin[strange], np.minimum(above, np.tanh(above) / 4))
    return margin


def is_quiet_and_unfamiliar(windows: Windows, ticks: int) -> bool:
    """Whether a recording is mostly idle, and nearly all that moves is unlike every example."""
    moving = np.ptp(np.unique(windows.stretch, axis=0), axis=1).sum()
    return bool(2 * moving < ticks and windows.verdicts.unfamiliar.mean() >= _NEARLY_ALL)


@dataclass
class Chosen:
    first: int
    stop: int
    windows: list[int]


def _best_apart(windows: Windows) -> list[int]:
    """From the best window down, each that overlaps none before it. They return in time order."""
    chosen: list[tuple[int, int, int]] = []
    ranked = np.argsort(-windows.margin, kind="stable")[: (windows.margin >= 0).sum()]
    for at in ranked.tolist():
        span = windows.first[at], windows.stop[at], at
        place = bisect_left(chosen, span)
        neighbours = chosen[max(place - 1, 0) : place + 1]
        if all(stop <= span[0] or first >= span[1] for first, stop, _ in neighbours):
            insort(chosen, span)
    return [at for _, _, at in chosen]


def _reaches(windows: Windows) -> np.ndarray:
    """(windows, 2): how far the footage goes on looking like each sliding window's class.

    That is to the middles of the outermost such windows, or to the stretch's end if they touch it.
    """
    reaches, verdicts = np.c_[windows.first, windows.stop], windows.verdicts
    rows = np.flatnonzero(~windows.whole)
    kinds = np.c_[windows.stretch[rows, 0], verdicts.best[rows], verdicts.margin[rows] > -_VALLEY]
    for run in np.split(rows, np.flatnonzero(np.diff(kinds, axis=0).any(1)) + 1):
        if len(run) and verdicts.margin[run[0]] > -_VALLEY:
            first, stop, (start, end) = (
                windows.first[run],
                windows.stop[run],
                windows.stretch[run[0]],
            )
            middles = (first + stop) // 2
            reaches[run, 0] = np.minimum(first, start if first.min() == start else middles.min())
            reaches[run, 1] = np.maximum(stop, end if stop.max() == end else middles.max())
    return reaches


def _continues(windows: Windows, before: Chosen, after: Chosen, *, one_scene: bool) -> bool:
    last, at, verdicts = before.windows[-1], after.windows[0], windows.verdicts
    if verdicts.best[at] != verdicts.best[last]:
        return False
    if not one_scene and after.first <= before.stop:  # Edited footage has cuts inside events.
        return True
    if windows.stretch[at, 0] != windows.stretch[last, 0]:
        return False
    between = np.arange(last, at + 1)[~windows.whole[last : at + 1]]
    floor = max(verdicts.margin[[last, at]].min(), _VALLEY) if one_scene else 0
    same = verdicts.best[between] == verdicts.best[at]
    return bool((same & (verdicts.margin[between] > floor - _VALLEY)).all())


def chosen_windows(windows: Windows, *, one_scene: bool) -> list[Chosen]:
    """With `one_scene`, an event is a movement. Otherwise it lasts as long as its looks do."""
    events: list[Chosen] = []
    spans = np.c_[windows.first, windows.stop] if one_scene else _reaches(windows)
    for at in _best_apart(windows):
        chosen = Chosen(spans[at, 0], spans[at, 1], [at])
        if events and _continues(windows, events[-1], chosen, one_scene=one_scene):
            events[-1] = Chosen(
                events[-1].first, max(events[-1].stop, chosen.stop), [*events[-1].windows, at]
            )
            continue
        if events and events[-1].stop > chosen.first:  # Neither is widened over the other.
            chosen.first = windows.first[at]
            events[-1].stop = min(events[-1].stop, chosen.first)
        events.append(chosen)
    return events
