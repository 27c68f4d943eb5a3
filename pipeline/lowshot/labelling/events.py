"""`lowshot find`: events in a long recording.

Each stretch in which something moves is judged as a clip, and so are windows that slide through a
long stretch. The best of those that do not overlap are the events.
"""

from bisect import bisect_left, insort
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from scipy.special import expit

from lowshot.base.threads import batched
from lowshot.extraction.scanning import ABSENT, STATE
from lowshot.labelling.clips import UNFAMILIAR
from lowshot.labelling.judge import SHARPNESS, SURE, Judge, Verdicts
from lowshot.labelling.labeller import NONE, Footage, Labeller
from lowshot.labelling.results import Event
from lowshot.labelling.stretches import Stretch, stretches_of
from lowshot.labelling.windows import EventShapes, Track, examples_as_windows

_WINDOWS_AT_ONCE = 512
# The following are in standard deviations of the fit.
_SLIDING_COST = 0.5  # The best of many windows fits better than a stretch does, by chance alone.
_VALLEY = 1.0  # Two events are apart if the fit falls so far between them.
_ABOVE_BACKGROUND = 2.0  # in the background's own deviations
_BACKGROUND_WINDOWS = 20  # With fewer, a recording has no background.


@dataclass
class _Found:
    first: int
    stop: int
    windows: list[int]
    label: int


class Windows:
    """All the windows of one recording that were judged. The arrays have a row for each."""

    def __init__(self, table: np.ndarray, stretches: list[Stretch], verdicts: Verdicts) -> None:
        self.stretch, self.first, self.stop, whole = table.T
        self.whole, self.stretches, self.verdicts = whole.astype(bool), stretches, verdicts
        self.margin = verdicts.margin - _SLIDING_COST * ~self.whole

    @cached_property
    def shares(self) -> np.ndarray:
        """(windows, classes): the verdicts' shares, for the margins as they are in the end."""
        classes = self.verdicts.shares[:, :-1]
        before = expit(SHARPNESS * self.verdicts.margin).clip(1e-12)
        return classes * (expit(SHARPNESS * self.margin) / before)[:, None]


class Finder:
    def __init__(
        self, labeller: Labeller, shapes: EventShapes, false_rejections: float, rate: float
    ) -> None:
        self.labeller, self.shapes, examples = labeller, shapes, labeller.examples
        self.frames = min(max(round(shapes.usual_s * rate), 2), labeller.recipe["frames"])
        windows = examples and examples_as_windows(examples.footage, shapes.spans, self.frames)
        self.judge = Judge(labeller, false_rejections, windows)

    def _footage(self, track: Track, spans: Sequence[Sequence[int]]) -> Footage:
        examples = self.labeller.examples
        rows = 0 if examples is None or examples.flow is None else examples.flow.shape[1]
        both = [
            (track.frames(a, b, self.frames), rows and track.flow(a, b, rows)) for a, b in spans
        ]
        return Footage(
            np.stack([f for f, _ in both]), np.stack([f for _, f in both]) if rows else None
        )

    def judged(self, track: Track) -> Windows | None:
        shapes, rate = self.shapes, track.scan.tick_rate
        stretches = list(
            stretches_of(
                track.changes,
                track.cuts,
                rate,
                shapes.pause_s,
                shapes.margins_s,
                with_idle=bool(shapes.still.any()),
            )
        )
        table = [
            (number, *window)
            for number, stretch in enumerate(stretches)
            for window in sorted(shapes.windows(stretch, rate))
        ]
        if not table:
            return None
        parts = [
            self.judge(self._footage(track, [row[1:3] for row in rows]))
            for rows in batched(table, _WINDOWS_AT_ONCE)
        ]
        verdicts = Verdicts(
            *(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Verdicts))
        )
        windows = Windows(np.array(table), stretches, verdicts)
        self._allow_for_background(windows)
        best, moves = verdicts.best, np.array([stretch.moves for stretch in stretches])
        possible = shapes.suit((windows.stop - windows.first) / rate, windows.whole, best)
        possible &= moves[windows.stretch] | shapes.still[best]
        windows.margin[~possible | ((verdicts.label < 0) & (verdicts.margin >= 0))] = -np.inf
        return windows

    def _allow_for_background(self, windows: Windows) -> None:
        """Where looks only tell the place, an event must stand out from what usually goes on."""
        gate, sliding = self.judge.gate, ~windows.whole & np.isfinite(windows.margin)
        if gate and gate.one_scene and sliding.sum() >= _BACKGROUND_WINDOWS:
            low, usual = np.quantile(windows.margin[sliding], [0.16, 0.5])
            # A window that fits as well as the usual example does is never background.
            at_most = -self.judge.limit - _SLIDING_COST
            windows.margin[sliding] -= np.clip(
                usual + _ABOVE_BACKGROUND * (usual - low), 0, max(at_most, 0)
            )

    def _best_apart(self, windows: Windows) -> list[int]:
        """From the best window down, each that overlaps none before it; in order of time."""
        chosen: list[tuple[int, int, int]] = []
        for at in np.argsort(-windows.margin, kind="stable")[
            : (windows.margin >= 0).sum()
        ].tolist():
            first, stop = windows.first[at], windows.stop[at]
            place = bisect_left(chosen, (first, stop, at))
            if all(b <= first or a >= stop for a, b, _ in chosen[max(place - 1, 0) : place + 1]):
                insort(chosen, (first, stop, at))
        return [at for _, _, at in chosen]

    def _continues(self, windows: Windows, before: _Found, at: int) -> bool:
        last, best = before.windows[-1], windows.verdicts.best
        if best[at] != before.label:
            return False
        if windows.stretch[at] != windows.stretch[last]:  # An event goes on across a cut.
            return bool(windows.first[at] == before.stop)
        between = slice(min(last, at), max(last, at) + 1)
        margins = windows.verdicts.margin[between][~windows.whole[between]]
        if self.judge.gate and self.judge.gate.one_scene:
            return bool(margins.min() > max(windows.verdicts.margin[[last, at]].min() - _VALLEY, 0))
        return bool(margins.min() > -_VALLEY and (best[between] == before.label).all())

    def _widened(self, windows: Windows, at: int) -> tuple[int, int]:
        """To each end of its stretch that is near, if the footage there looks like its class."""
        first, stop, stretch = (
            windows.first[at],
            windows.stop[at],
            windows.stretches[windows.stretch[at]],
        )
        if windows.whole[at] or (self.judge.gate and self.judge.gate.one_scene):
            return first, stop
        rows = np.arange(*np.searchsorted(windows.stretch, windows.stretch[at] + np.arange(2)))
        alike = rows[
            (windows.verdicts.label[rows] == windows.verdicts.best[at]) & ~windows.whole[rows]
        ]
        if first - stretch.first < stop - first and (windows.first[alike] == stretch.first).any():
            first = stretch.first
        if (
            stretch.stop - stop < stop - windows.first[at]
            and (windows.stop[alike] == stretch.stop).any()
        ):
            stop = stretch.stop
        return first, stop

    def _found(self, windows: Windows) -> list[_Found]:
        found: list[_Found] = []
        for at in self._best_apart(windows):
            first, stop = self._widened(windows, at)
            if (
                found
                and found[-1].label == windows.verdicts.best[at]
                and (
                    (
                        first <= found[-1].stop
                        and windows.stretch[at] != windows.stretch[found[-1].windows[-1]]
                    )
                    or self._continues(windows, found[-1], at)
                )
            ):
                found[-1].stop = stop
                found[-1].windows.append(at)
            else:
                found.append(
                    _Found(
                        max(first, found[-1].stop) if found else first,
                        stop,
                        [at],
                        int(windows.verdicts.best[at]),
                    )
                )
        return found

    def events(self, track: Track, windows: Windows | None, name: str) -> list[Event]:
        if windows is None:
            return []
        events, verdicts, recording = [], windows.verdicts, track.recording
        for found in self._found(windows):
            at = found.windows[int(windows.margin[found.windows].argmax())]
            start_s, end_s = track.time_s(np.array([found.first, found.stop])).clip(
                recording.start_s, recording.stop_s
            )
            confidence = float(min(verdicts.confidence[at], windows.shares[at, found.label]))
            events.append(
                Event(
                    self.labeller.classes[found.label],
                    round(float(start_s), 2),
                    round(float(end_s), 2),
                    round(confidence, 3),
                    bool(confidence < SURE or verdicts.untested[at]),
                    [*self.labeller.example_ids, ""][verdicts.nearest[at]],
                    name,
                    UNFAMILIAR * bool(verdicts.unfamiliar[at]),
                    np.r_[windows.shares[at], 1 - windows.shares[at].sum()].astype(np.float32),
                )
            )
        return events

    def scores(self, track: Track, windows: Windows | None) -> tuple[np.ndarray, np.ndarray]:
        """At each frame's time, each class's best score among the windows that hold the frame."""
        step = track.scan.ticks_per_frame
        ticks = np.arange(step // 2, len(track.changes), step)
        values = np.zeros((len(ticks), len(self.labeller.classes)), np.float16)
        if windows:
            for shares, *span in zip(windows.shares, windows.first, windows.stop, strict=True):
                part = values[slice(*np.searchsorted(ticks, span))]
                np.maximum(part, shares, out=part)
        if NONE in self.labeller.classes:
            values[:, self.labeller.classes.index(NONE)] = (1 - values.sum(1)).clip(0)
        shown = track.changes[ticks, STATE] != ABSENT
        return track.time_s(ticks[shown] + 0.5), values[shown]
