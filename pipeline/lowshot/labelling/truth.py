"""`find --truth`: the events that were found, beside those that are known."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lowshot.datasets.names import same_name
from lowshot.labelling.labeller import NONE

OVERLAP = 0.5  # intersection over union


@dataclass(frozen=True)
class Span:
    recording: str
    label: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Accuracy:
    """Of one class, or of all together. The shares are from 0 to 1, and None for 0 of 0."""

    true: int
    found: int
    right: int
    hours: float

    @property
    def precision(self) -> float | None:
        return self.right / self.found if self.found else None

    @property
    def recall(self) -> float | None:
        return self.right / self.true if self.true else None

    @property
    def f1(self) -> float | None:
        return 2 * self.right / (self.true + self.found) if self.true + self.found else None

    @property
    def false_alarms_per_hour(self) -> float:
        return (self.found - self.right) / self.hours


def overlap(a: Span, b: Span) -> float:
    shared = min(a.end_s, b.end_s) - max(a.start_s, b.start_s)
    return max(shared, 0) / (max(a.end_s, b.end_s) - min(a.start_s, b.start_s))


def _matches(found: Sequence[Span], truth: Sequence[Span]) -> int:
    """Within one recording and class. Each event matches one other at most."""
    count, first = 0, 0
    free = sorted(truth, key=lambda span: span.start_s)
    for event in sorted(found, key=lambda span: span.start_s):
        while first < len(free) and free[first].end_s <= event.start_s:
            first += 1
        for at in range(first, len(free)):
            if free[at].start_s >= event.end_s:
                break
            if overlap(event, free[at]) >= OVERLAP - 1e-9:
                count += 1
                del free[at]
                break
    return count


def compare(
    found: Iterable[Span], truth: Iterable[Span], classes: Sequence[str], hours: float
) -> dict[str, Accuracy]:
    """For each of the classes but `none`. Spans of other classes do not count."""
    sides: dict[str, dict[str, tuple[list[Span], list[Span]]]] = {
        same_name(name): defaultdict(lambda: ([], [])) for name in classes
    }
    for side, spans in enumerate((found, truth)):
        for span in spans:
            if (by_recording := sides.get(same_name(span.label))) is not None:
                by_recording[span.recording][side].append(span)
    accuracies = {}
    for name in classes:
        pairs = sides[same_name(name)].values()
        counts = [(len(true), len(events), _matches(events, true)) for events, true in pairs]
        if name != NONE:
            true, events, right = (sum(count[at] for count in counts) for at in range(3))
            accuracies[name] = Accuracy(true, events, right, hours)
    return accuracies


def total(accuracies: Iterable[Accuracy]) -> Accuracy:
    parts = list(accuracies)
    true, found, right = (sum(getattr(a, n) for a in parts) for n in ("true", "found", "right"))
    return Accuracy(true, found, right, parts[0].hours)


def accuracy_notes(accuracies: dict[str, Accuracy]) -> list[str]:
    def percent(share: float | None) -> str:
        return "undefined" if share is None else f"{100 * share:.0f}%"

    rows = list(accuracies.items())
    rows += [("All classes", total(accuracies.values()))] if len(rows) > 1 else []
    return [
        f"{name}: precision {percent(a.precision)} ({a.right} of {a.found}), recall "
        f"{percent(a.recall)} ({a.right} of {a.true}), {a.false_alarms_per_hour:.1f} false alarms "
        "an hour."
        for name, a in rows
    ]
