"""What the examples say of a labeller, each judged with its whole source group left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lowshot.base.errors import some

_Z = 1.96


@dataclass(frozen=True)
class Trust:
    """Percentages. A figure is None where the examples are too few to tell."""

    examples: int
    chance: float
    balanced_accuracy: float | None = None  # None if any class is untested
    false_rejections: float | None = None
    near_chance: bool = False
    optimistic: bool = False  # Some class's examples all come from one source.
    interval: tuple[float, float] | None = None  # 95%, of the balanced accuracy
    untested: tuple[str, ...] = ()  # the classes with one example


def wilson_interval(share: float, trials: float) -> tuple[float, float]:
    centre, scale = share + _Z**2 / (2 * trials), 1 + _Z**2 / trials
    half = _Z * np.sqrt(share * (1 - share) / trials + _Z**2 / (4 * trials**2))
    low, high = (np.array([centre - half, centre + half]) / scale).round(12).clip(0, 1).tolist()
    return low, high


def left_out_interval(share: float, trials: float, classes: int) -> tuple[float, float]:
    """Left-out examples judge each other, so they count as fewer trials than they are.

    The factor was chosen in simulations with 5, 20 and 200 examples a class.
    """
    return wilson_interval(share, trials / (1.25 + 3.5 * classes / trials))


def testable_groups(label: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Where a class has one source only, each of its examples counts as a source."""
    sources = np.bincount(np.unique(np.c_[label, group], axis=0)[:, 0])
    alone = (sources == 1) & (np.bincount(label) > 1)
    return np.where(alone[label], group.max() + 1 + np.arange(len(label)), group)


def trust_of(
    classes: Sequence[str],
    label: np.ndarray,
    group: np.ndarray,
    left_out: np.ndarray,
    false_rejections: float,
) -> Trust:
    """`left_out` is (examples, classes) probabilities, with NaN for an untested example."""
    split = testable_groups(label, group)
    tested = ~np.isnan(left_out[:, 0]) & (np.bincount(label)[label] > 1)
    asked = np.bincount(label[tested], minlength=len(classes))
    known, chance = asked > 0, 1 / len(classes)
    untested = tuple(name for name, count in zip(classes, asked, strict=True) if not count)
    optimistic = bool((split != group).any())
    rejections = None if untested else 100 * false_rejections
    if len(classes) == 1 or not known.any():
        return Trust(len(label), 100 * chance, None, rejections, False, optimistic, None, untested)

    right = left_out[tested].argmax(1) == label[tested]
    accuracy = float((np.bincount(label[tested], right, len(classes))[known] / asked[known]).mean())
    # Clips of one source succeed or fail together, and each class weighs the same.
    pairs, sizes = np.unique(np.c_[label, split][tested], axis=0, return_counts=True)
    trials = known.sum() ** 2 / np.square(sizes / asked[pairs[:, 0]]).sum()
    low, high = left_out_interval(accuracy, trials, int(known.sum()))
    share = float(known.mean())  # An untested class may be always wrong, or always right.
    return Trust(
        len(label),
        100 * chance,
        None if untested else 100 * accuracy,
        rejections,
        wilson_interval(accuracy, trials)[0] <= chance,
        optimistic,
        (100 * share * low, 100 * (share * high + 1 - share)),
        untested,
    )


def accuracy_note(trust: Trust) -> list[str]:
    if trust.interval is None:
        return []
    low, high = trust.interval
    if trust.balanced_accuracy is None:
        return [
            f"The balanced accuracy may be anywhere from {low:.0f}% to {high:.0f}% (chance is "
            f"{trust.chance:.0f}%), because some classes cannot be tested."
        ]
    return [
        f"Leave-one-out balanced accuracy on the {trust.examples} examples: "
        f"{trust.balanced_accuracy:.0f}% (chance is {trust.chance:.0f}%). Its 95% interval is "
        f"{low:.0f}% to {high:.0f}%."
    ]


def warnings_of(trust: Trust, *, flags_all: bool) -> list[str]:
    notes = []
    if not trust.examples or (trust.untested and trust.interval is None):
        cause = "one example a class" if trust.examples else "class names alone"
        notes.append(
            f"Warning: with {cause}, accuracy and confidences cannot be checked, so all results "
            "are flagged for review. Give 5 examples of each class."
        )
    elif trust.untested:
        flagged = "all results are" if flags_all else "results that may belong to them are"
        notes.append(
            f"Warning: the classes {some(trust.untested)} have one example each, so nothing can "
            f"check them, and {flagged} flagged for review. Give 5 examples of each class."
        )
    if trust.near_chance:
        notes.append(
            "Warning: the examples are told apart near chance, so all results are flagged for "
            "review. Add examples, or check their classes."
        )
    if trust.optimistic:
        notes.append(
            "Warning: some class's examples all come from one source, so other footage will fit "
            "it less well than they do."
        )
    return notes
