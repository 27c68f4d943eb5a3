"""The all-class protocols' results, as numbers."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lowshot.evaluation.intervals import Estimate, FoldEstimator
from lowshot.evaluation.results import BASELINE, NOT_TESTED, Results
from lowshot.splits.folds import Shots


@dataclass(frozen=True)
class ClassScore:
    top1: Estimate
    top5: Estimate | None  # with more than 5 classes
    gain: Estimate | None  # paired, over prototypes on the same features
    step: Estimate | None  # paired, over the first variant of the same sweep
    per_class: np.ndarray  # NaN for a class with no test clip
    right: np.ndarray  # (seeds, test clips)


@dataclass(frozen=True, eq=False)
class Classified:
    """One variant of one entry of `classifiers`."""

    entry: str
    variant: int  # -1 for the baseline
    results: Results
    scores: dict[Shots, ClassScore] = field(default_factory=dict)
    other: ClassScore | None = None  # on another dataset

    @property
    def about(self) -> dict[str, Any]:
        plain = {"method": "prototypes", "text": "none"} if self.variant < 0 else {}
        return self.results.about | plain

    @property
    def name(self) -> str:
        if self.variant < 0:
            return f"prototypes on {self.about['features']}"
        swept = ", ".join(
            f"{key}={value}" for key, value in self.about["variants"][self.variant].items()
        )
        return f"{self.entry} ({swept})" if swept else self.entry

    @property
    def options(self) -> dict[str, Any]:
        return {} if self.variant < 0 else self.about["options"][self.variant]

    @property
    def uses_text(self) -> bool:
        """At test time."""
        return self.variant >= 0 and self.about["reads_text"][self.variant]

    @property
    def most(self) -> Shots:
        return list(self.scores)[-1]

    def runs(self, shots: Shots) -> list[dict[str, Any]]:
        return [
            r for r in self.about["runs"] if (r["variant"], r["shots"]) == (self.variant, shots)
        ]

    def validation(self, shots: Shots) -> float | None:
        best = [
            run["curve"][run["best_epoch"] - 1]["validation"]
            for run in self.runs(shots)
            if run["curve"]
        ]
        return float(np.mean(best)) if any(best) else None

    @property
    def classes(self) -> list[str]:
        return sorted({label for _, label, _ in self.about["clips"]})

    def paired(self, other: "Classified", shots: Shots) -> Estimate | None:
        if (
            other is self
            or shots not in other.scores
            or other.about["clips"] != self.about["clips"]
        ):
            return None
        tested = self.results.arrays[f"{_key(self.variant)}/{shots}/rank"][0] != NOT_TESTED
        labels, groups = (own[tested] for own in _labels_and_groups(self.about))
        return over_groups(
            1.0 * self.scores[shots].right - other.scores[shots].right, labels, groups
        )


def over_groups(outcome: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Estimate:
    return FoldEstimator(labels, groups, np.zeros(outcome.shape, int), "all")(outcome)


def _key(variant: int) -> str:
    return BASELINE if variant < 0 else str(variant)


def _labels_and_groups(about: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    _, labels, groups = zip(*about["clips"], strict=True)
    return np.unique(labels, return_inverse=True)[1], np.array(groups)


def _score(
    rank: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    classes: int,
    *others: np.ndarray | None,
) -> ClassScore:
    tested = rank[0] != NOT_TESTED
    rank, labels, groups = rank[:, tested], labels[tested], groups[tested]
    right = rank == 0
    gain, step = (
        None if own is None else over_groups(1.0 * right - (own[:, tested] == 0), labels, groups)
        for own in others
    )
    hits, asked = np.bincount(labels, right.mean(0), classes), np.bincount(labels, None, classes)
    top5 = over_groups(rank < 5, labels, groups) if classes > 5 else None
    per_class = 100 * hits / np.where(asked, asked, np.nan)
    return ClassScore(over_groups(right, labels, groups), top5, gain, step, per_class, right)


def _classified(name: str, variant: int, results: Results) -> Classified:
    about, arrays, scores = results.about, results.arrays, {}
    labels, groups = _labels_and_groups(about)
    for shots in about["shots"]:
        if (rank := arrays.get(f"{_key(variant)}/{shots}/rank")) is not None:
            plain = variant < 0 or about["method"] == "prototypes"
            baseline = None if plain else arrays.get(f"{BASELINE}/{shots}/rank")
            first = arrays.get(f"0/{shots}/rank") if variant > 0 else None
            scores[shots] = _score(rank, labels, groups, labels.max() + 1, baseline, first)
    other = None
    if (rank := arrays.get(f"{variant}/other/rank")) is not None:
        there = about["other"]
        other = _score(
            rank,
            np.array(there["labels"]),
            np.array(there["groups"]),
            len(there["classes"]),
            None,
            None,
        )
    return Classified(name, variant, results, scores, other)


def classified(results: dict[str, Results]) -> list[Classified]:
    """Prototypes on each set of features come first, also where no entry asks for them."""
    rows = [
        _classified(name, variant, own)
        for name, own in results.items()
        for variant in range(len(own.about["variants"]))
    ]
    asked = {row.about["features"] for row in rows if row.about["method"] == "prototypes"}
    widest = {
        own.about["features"]: own
        for own in sorted(results.values(), key=lambda own: len(own.about["shots"]))
    }
    baselines = [
        _classified("", -1, own) for features, own in widest.items() if features not in asked
    ]
    return [row for row in baselines if row.scores] + rows
