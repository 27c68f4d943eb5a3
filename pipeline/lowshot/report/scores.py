"""What every test gives the report: methods, and their scores at each number of examples."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from lowshot.evaluation.intervals import Estimate
from lowshot.evaluation.results import BASELINE, Results
from lowshot.splits.folds import Shots


def in_order(shots: Iterable[Shots]) -> list[Shots]:
    return sorted(set(shots), key=lambda k: np.inf if k == "all" else k)


@dataclass(eq=False)
class Score:
    """One method's answers at one number of examples. A repeat is a seed or a draw of examples."""

    key: str  # in metrics.json
    estimator: Callable[..., Estimate]
    examples: float  # of each class, that the estimator takes into account
    clips: np.ndarray  # of each question, as a position in the comparison's clips
    truth: np.ndarray  # of each question
    answers: np.ndarray  # (repeats, ...): a class, or a negative number for no answer
    seeds: int
    clip_scores: np.ndarray | None = None  # (clips, classes)
    weights: np.ndarray | None = None  # of the questions, where they do not count equally
    extras: dict[str, Estimate] = field(default_factory=dict)  # top5, or seen and unseen
    baseline: Score | None = None
    prototypes: Score | None = None  # on the same features
    name: str = ""  # of the method
    _differences: dict[Score, Estimate] = field(default_factory=dict, init=False, repr=False)

    @property
    def right(self) -> np.ndarray:
        return self.answers == self.truth

    @property
    def outcome(self) -> np.ndarray:
        return self.right if self.weights is None else self.right * self.weights

    @cached_property
    def accuracy(self) -> Estimate:
        weighted = {} if self.weights is None else {"weights": self.weights}
        return self.estimator(self.right, **weighted)

    def versus(self, other: Score | None) -> Estimate | None:
        """The paired difference."""
        if other is None or other is self:
            return None
        if other not in self._differences:
            estimator = max(self, other, key=lambda s: s.examples).estimator
            self._differences[other] = estimator(self.outcome, other.outcome)
        return self._differences[other]

    @property
    def gain(self) -> Estimate | None:
        return self.versus(self.baseline)

    @property
    def by_seed(self) -> np.ndarray:
        return 100 * self.outcome.reshape(self.seeds, -1).mean(1)

    def confusion(self, classes: int) -> np.ndarray:
        """Counts of (true class, answer). The last column is for no answer."""
        cells = self.truth * (classes + 1) + np.where(self.answers < 0, classes, self.answers)
        return np.bincount(cells.ravel(), None, classes * (classes + 1)).reshape(classes, -1)

    def per_class(self, classes: int) -> np.ndarray:
        """In percent, and NaN for a class that was never asked for."""
        counts = self.confusion(classes)
        return 100 * counts.diagonal() / np.where(counts.any(1), counts.sum(1), np.nan)


@dataclass(eq=False)
class Method:
    """One variant of an entry of `experiments` or `classifiers`: a row of the tables."""

    entry: str
    variant: int  # -1 for the prototypes that every result file carries
    results: Results
    scores: dict[Shots, Score] = field(default_factory=dict)

    @cached_property
    def about(self) -> dict[str, Any]:
        plain = {"method": "prototypes", "text": "none", "transductive": False}
        plain["features"] = self.baseline_features
        return {"transductive": False} | self.results.about | (plain if self.variant < 0 else {})

    @property
    def baseline_features(self) -> str:
        """Of joined features, the baseline reads the first stream."""
        return self.results.about.get("baseline_features", self.results.about["features"])

    @property
    def prefix(self) -> str:
        """Of its arrays in the result file."""
        return BASELINE if self.variant < 0 else str(self.variant)

    def _of_variant(self, key: str) -> Any:
        return self.about[key][self.variant] if self.variant >= 0 and self.about.get(key) else {}

    @property
    def swept(self) -> dict[str, Any]:
        return self._of_variant("variants")

    @property
    def options(self) -> dict[str, Any]:
        return self._of_variant("options")

    @property
    def setting(self) -> str:
        return ", ".join(f"{key}={value}" for key, value in self.swept.items())

    @property
    def name(self) -> str:
        return f"{self.entry} ({self.setting})" if self.swept else self.entry

    @property
    def is_prototypes(self) -> bool:
        plain = not self.swept and self.options.get("descriptor") in (None, "motion")
        return self.about["method"] == "prototypes" and plain

    @property
    def fewest(self) -> Shots:
        """Its fewest examples above none."""
        return next((k for k in self.scores if k), 0)

    @property
    def most(self) -> Shots:
        return list(self.scores)[-1]

    def uses_text(self, shots: Shots) -> bool:
        """Whether it was given any text of the test classes."""
        reads = self.about.get("few_shot_reads_text") or self._of_variant("reads_text")
        return self.variant >= 0 and bool(reads or not shots)

    @property
    def runs(self) -> list[dict[str, Any]]:
        return [run for run in self.about["runs"] if run["variant"] == self.variant]

    @property
    def validation(self) -> float | None:
        """Its mean accuracy on validation clips, with examples if it takes any."""
        found = [
            (
                "-0shot" in run.get("trained_on", "") or run.get("shots") == 0,
                run["curve"][run["best_epoch"] - 1]["validation"],
            )
            for run in self.runs
            if run["curve"]
        ]
        found += [(k in ("zero_shot", "0"), v) for k, v in self._of_variant("validation").items()]
        values = [value for zero_shot, value in found if zero_shot == (not self.fewest)]
        return float(np.mean([v for v in values if v is not None])) if any(values) else None


@dataclass(eq=False)
class Comparison:
    """The methods that answered the same questions."""

    kind: Literal["episodes", "classes", "generalised"]
    slug: str  # for the names of its files
    title: str
    description: str
    classes: list[str]
    clip_ids: list[str]  # may be empty for another dataset
    way: int
    dataset: str = ""  # the name of another dataset
    groups: str = ""  # the episodes' rule for source groups
    is_main: bool = True  # false for further ways and group rules
    methods: list[Method] = field(default_factory=list)

    @property
    def measure(self) -> str:
        return "Harmonic mean" if self.kind == "generalised" else "Accuracy"

    @property
    def shots(self) -> list[Shots]:
        return in_order(k for method in self.methods for k in method.scores)

    @cached_property
    def chosen(self) -> list[Method]:
        """One variant of each entry: the best on validation, never on test."""
        entries = dict.fromkeys(method.entry for method in self.methods)
        return [max(self.variants(e), key=lambda m: m.validation or 0) for e in entries]

    @cached_property
    def baselines(self) -> list[Method]:
        used = {s.baseline for method in self.methods for s in method.scores.values()}
        return [
            method
            for method in self.methods
            if used.intersection(method.scores.values())
            or (method.is_prototypes and not any(s.baseline for s in method.scores.values()))
        ]

    def variants(self, entry: str) -> list[Method]:
        return [method for method in self.methods if method.entry == entry]

    def named(self, name: str) -> Method:
        return next(method for method in self.methods if method.name == name)

    def each_score(self) -> Iterator[tuple[Method, Shots, Score]]:
        return ((method, k, s) for method in self.methods for k, s in method.scores.items())
