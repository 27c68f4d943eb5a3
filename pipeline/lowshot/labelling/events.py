"""`lowshot find`: events in a long recording.

Each stretch in which something moves is judged as a clip, and so are windows that slide through a
long stretch.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lowshot.base.threads import batched
from lowshot.extraction.scanning import ABSENT, STATE
from lowshot.labelling.clips import UNFAMILIAR
from lowshot.labelling.judge import SURE, Judge, Verdicts
from lowshot.labelling.labeller import NONE, Footage, Labeller
from lowshot.labelling.results import Event
from lowshot.labelling.selection import (
    SLIDING_COST,
    Windows,
    against_background,
    chosen_windows,
    is_quiet_and_unfamiliar,
)
from lowshot.labelling.stretches import stretches_of
from lowshot.labelling.windows import EventShapes, Track, examples_as_windows

_WINDOWS_AT_ONCE = 256
_DOUBT_COST = 2.0  # of the margin
_SHORT_COST = 0.5  # of the margin, for each halving below half of its class's usual length


def doubt_cost(among_classes: np.ndarray) -> np.ndarray:
    """A recording is full of actions that were not taught, and those fall between the classes."""
    return _DOUBT_COST * (1 - among_classes.max(1))


class Finder:
    def __init__(
        self, labeller: Labeller, shapes: EventShapes, false_rejections: float, rate: float
    ) -> None:
        self.labeller, self.shapes, examples = labeller, shapes, labeller.examples
        self.rate = rate
        self.frames = min(max(round(shapes.usual_s * rate), 2), labeller.recipe["frames"])
        windows = (
            examples_as_windows(examples.footage, shapes.spans, self.frames) if examples else None
        )
        self.judge = Judge(labeller, false_rejections, windows)

    def _footage(self, track: Track, spans: Sequence[np.ndarray]) -> Footage:
        frames = np.stack([track.frames(first, stop, self.frames) for first, stop in spans])
        if self.labeller.examples is None or (flow := self.labeller.examples.flow) is None:
            return Footage(frames)
        return Footage(frames, np.stack([track.flow(a, b, flow.shape[1]) for a, b in spans]))

    def judged(self, track: Track) -> Windows | None:
        """None if nothing moves in the recording."""
        shapes, rate = self.shapes, track.scan.tick_rate
        stretches = stretches_of(
            track.changes,
            track.cuts,
            rate,
            shapes.pause_s,
            shapes.margins_s,
            with_idle=bool(shapes.still.any()),
        )
        table = np.array(
            [
                (*window, stretch.first, stretch.stop, stretch.moves)
                for stretch in stretches
                for window in sorted(shapes.windows(stretch, rate))
            ]
        )
        if not len(table):
            return None
        parts = batched(table[:, :2], _WINDOWS_AT_ONCE)
        verdicts = Verdicts.joined([self.judge(self._footage(track, spans)) for spans in parts])
        windows = Windows(table[:, 2:4], table[:, 0], table[:, 1], verdicts.margin, verdicts)
        best, length_s = verdicts.best, (windows.stop - windows.first) / rate
        halvings = np.log2(shapes.length_s[best] / 2 / length_s).clip(0)
        costs = np.where(windows.whole, _SHORT_COST * halvings, SLIDING_COST)
        costs += doubt_cost(verdicts.among_classes)
        windows = replace(windows, margin=verdicts.margin - costs)
        margin = against_background(windows, self.judge.limit, one_scene=self.judge.one_scene)
        if not self.judge.one_scene and is_quiet_and_unfamiliar(windows, track.shown_ticks):
            # The fit is low because of the scene, which is no evidence that nothing happened.
            likely = windows.whole & (halvings == 0) & (verdicts.among_classes.max(1) >= SURE)
            margin[likely] = margin[likely].clip(0)
        possible = shapes.suit(length_s, windows.whole, best) & (
            (table[:, 4] > 0) | shapes.still[best]
        )
        possible &= (verdicts.label >= 0) | (verdicts.margin < 0)  # Or else the class none won.
        return replace(windows, margin=np.where(possible, margin, -np.inf))

    def events(self, track: Track, windows: Windows | None, name: str) -> list[Event]:
        if windows is None:
            return []
        events, verdicts, recording = [], windows.verdicts, track.recording
        for chosen in chosen_windows(windows, one_scene=self.judge.one_scene):
            at = chosen.windows[int(windows.margin[chosen.windows].argmax())]
            times_s = track.time_s(np.array([chosen.first, chosen.stop]))
            start_s, end_s = times_s.clip(recording.start_s, recording.stop_s).round(2).tolist()
            label, shares = verdicts.best[at], windows.shares[at].astype(np.float32)
            confidence = float(min(verdicts.confidence[at], shares[label]))
            events.append(
                Event(
                    self.labeller.classes[label],
                    start_s,
                    end_s,
                    round(confidence, 3),
                    bool(confidence < SURE or verdicts.untested[at]),
                    [*self.labeller.example_ids, ""][verdicts.nearest[at]],
                    name,
                    UNFAMILIAR * bool(verdicts.strangeness[at] > 1),
                    np.r_[shares, 1 - shares.sum()],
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
