"""Whether a clip is of its likeliest class at all, and whether its scene is like any example's.

A classifier only says which class is likeliest. For each aspect k, let s_k be the clip's mean
similarity to that class's examples, and m_k and d_k the mean and the standard deviation of s_k
among the class's own examples, each with its source group left out. Then

    fit = sum over k of  w_k (s_k - m_k) / d_k

The classifier's lead over its second choice is one more aspect. The fit is given as a standard
score among the fits of the left-out examples.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from lowshot.heads.similarity import unit
from lowshot.labelling.labeller import NONE, Labeller
from lowshot.labelling.matching import ASPECTS, Cues, aspects_in, is_still, similarities

_LEAD_WEIGHT = 1.7
_SCENE_SHARE, _LONE_GAP = 0.6, 3.0  # The scene weighs more where it tells the classes apart.
_PRIOR_CLIPS = 2  # An expected deviation counts as so many examples.
_POOLED_CLIPS = 2  # The mean of all classes counts as so many examples of each.
_MOST_DEGREES = 8  # Real clips stray further than a normal distribution has it.
_COMPARED = 16  # examples of a class
_UNFAMILIAR_RATE = 0.025  # of footage like the examples
# Of the cosine to the nearest example: the expected deviation as a share of the usual distance,
# and the least deviation.
_NEAREST_DEVIATION, _LEAST_NEAREST = 0.3, 0.005
_ALONE_MATCH, _ALONE_DEVIATION = 0.82, 0.05  # of the scene, where each class has one example
# Examples are of one scene if they differ less than this many times as much as a clip's frames do.
_ONE_SCENE = 2.5


def of_one_scene(labeller: Labeller) -> bool:
    """Then the examples' looks say where they were filmed, and little of what happens."""
    if not (examples := labeller.examples):
        return False
    rows = np.flatnonzero((np.array(labeller.classes) != NONE)[examples.label])
    if len(rows) < 2 or is_still((sample := examples.footage[rows[:: -(-len(rows) // 256)]]).flow):
        return False
    means = unit(sample.frames.astype(np.float32)).mean(1)
    within, count = 1 - np.square(means).sum(1).mean(), len(means)
    between = 1 - ((unit(means) @ unit(means).T).sum() - count) / (count * (count - 1))
    return bool(between < _ONE_SCENE * within)


@dataclass(frozen=True)
class _Spread:
    """Where new clips of the examples' kind will fall, by Student's t."""

    mean: float = 0.0
    deviation: float = 1.0
    degrees: float = 1000.0

    @classmethod
    def of(cls, values: np.ndarray, expected: float, least: float) -> _Spread:
        degrees = len(values) - 1 + _PRIOR_CLIPS
        squares = np.square(values - values.mean()).sum() + _PRIOR_CLIPS * expected**2
        deviation = max(np.sqrt(squares / degrees * (1 + 1 / len(values))), least)
        return cls(values.mean(), deviation, min(degrees, _MOST_DEGREES))

    def standard(self, values: np.ndarray) -> np.ndarray:
        return (values - self.mean) / self.deviation

    def limit(self, rate: float) -> float:
        """The standard score below which the share `rate` falls."""
        return float(stdtrit(self.degrees, rate)) if rate else -np.inf


def _lead(shares: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The log odds of the given class against the likeliest other."""
    logs, given = np.log(shares + 1e-4), np.arange(shares.shape[1]) == classes[:, None]
    return logs[given] - np.where(given, np.log(1e-4), logs).max(1)


class Gate:
    def __init__(
        self,
        examples: Cues,
        label: np.ndarray,
        group: np.ndarray,
        left_out: np.ndarray,
        wanted: np.ndarray,
        *,
        one_scene: bool,
        still: np.ndarray,
    ) -> None:
        """`left_out` holds the classifier's probabilities. `wanted` is false for the class none,
        and `still` true for a class in which nothing moves: what changes there is noise.
        """
        is_motion = np.isin(aspects_in(examples), ["change", "flow"])
        self._counted = ~(still[:, None] & is_motion)  # (classes, aspects)
        self._examples, self._label, self._group = examples, label, group
        members = (np.flatnonzero(label == number) for number in range(len(wanted)))
        self._members = [rows[:: -(-len(rows) // _COMPARED)] for rows in members]
        testable = (wanted & (np.bincount(label) > 1))[label] & ~np.isnan(left_out[:, 0])
        self.tested, self.left_out_fit = np.flatnonzero(testable), np.zeros(0)
        self.one_scene = one_scene and bool(testable.any())
        self._familiar = self._left_out_familiarity()
        if testable.any():
            self._calibrate(left_out[testable], wanted)
            return
        # With one example a class, only the scene is compared, against a fixed threshold.
        looks, aspects = examples["mean"][:256], len(aspects_in(examples))
        others = np.triu(looks @ looks.T, 1).sum() / max(len(looks) * (len(looks) - 1) / 2, 1)
        self._centres = np.full((len(wanted), aspects), max(_ALONE_MATCH, (1 + others) / 2 - 0.1))
        self._deviations, self._weights = np.full(aspects, _ALONE_DEVIATION), np.eye(aspects + 1)[0]
        self._lead = self._fit = _Spread()

    def _calibrate(self, left_out: np.ndarray, wanted: np.ndarray) -> None:
        rows, aspects = self.tested, [ASPECTS[name] for name in aspects_in(self._examples)]
        classes, groups = self._label[rows], self._group[rows]
        matches = self._matches(self._examples, rows, classes, groups)
        counts = np.bincount(classes, minlength=len(wanted))[:, None] + _POOLED_CLIPS
        sums = np.stack([np.bincount(classes, column, len(wanted)) for column in matches.T], 1)
        sums += _POOLED_CLIPS * matches.mean(0)
        self._centres = sums / counts
        # No example is compared with a centre that it has helped to make.
        apart = matches - (sums[classes] - matches) / (counts[classes] - 1)
        expected, least = np.array([(aspect.deviation, aspect.least) for aspect in aspects]).T
        squares = np.square(apart).sum(0) + _PRIOR_CLIPS * expected**2
        deviations = np.sqrt(squares / (len(rows) + _PRIOR_CLIPS))
        self._deviations = np.maximum(deviations, least * matches.mean(0))

        weights = np.array([*(aspect.weight for aspect in aspects), _LEAD_WEIGHT])
        weights[0] *= 0 if self.one_scene else np.clip(_SCENE_SHARE * self._scene_gap(), 1, 3)
        if "change" in self._examples:  # Few frames say little of what changes.
            frames = self._examples["change"].shape[1] + 1
            weights[aspects.index(ASPECTS["change"])] *= min(np.log2(frames) / 3, 1)
        weights[-1] *= len(wanted) > 1
        self._weights = unit(weights)
        # An example that the classifier gets wrong is compared with the wrong class, as a clip is.
        best = np.where(wanted, left_out, -1).argmax(1)
        wrong = best != classes
        apart[wrong] = self._matches(self._examples, rows[wrong], best[wrong], groups[wrong])
        apart[wrong] -= self._centres[best[wrong]]
        self._lead = _Spread.of(_lead(left_out, best), 1, 1)
        fits = self._weighted(apart * self._counted[best], _lead(left_out, best))
        self._fit = _Spread.of(fits, 1, 1)
        self.left_out_fit = self._fit.standard(fits)

    def _scene_gap(self) -> float:
        """By how many deviations the scenes of other classes match worse than a class's own."""
        rows = slice(None, None, -(-len(self._label) // 512))
        looks, label = self._examples["mean"][rows], self._label[rows]
        others = (looks @ looks.T)[label[:, None] != label]
        return (
            (self._centres[:, 0].mean() - others.mean()) / self._deviations[0]
            if len(others)
            else _LONE_GAP
        )

    def _weighted(self, apart: np.ndarray, leads: np.ndarray) -> np.ndarray:
        return np.c_[apart / self._deviations, self._lead.standard(leads)] @ self._weights

    def _matches(
        self, clips: Cues, rows: np.ndarray, classes: np.ndarray, groups: np.ndarray | None = None
    ) -> np.ndarray:
        """(rows, aspects): the mean similarity to the class's examples of other groups."""
        found = np.zeros((len(rows), len(aspects_in(clips))))
        for number in np.unique(classes):
            at, members = np.flatnonzero(classes == number), self._members[number]
            counts = np.ones((len(at), len(members)))
            if groups is not None:
                counts[groups[at, None] == self._group[members]] = 1e-6
            pairs = similarities(clips, rows[at], self._examples, members)
            found[at] = np.einsum("rma,rm->ra", pairs, counts / counts.sum(1, keepdims=True))
        return found

    def _left_out_familiarity(self) -> _Spread:
        looks, rows = self._examples["mean"], slice(None, None, -(-len(self._group) // 512))
        nearest = np.where(self._group[rows, None] != self._group, looks[rows] @ looks.T, -1).max(1)
        if (nearest == -1).any():
            return _Spread(_ALONE_MATCH, _ALONE_DEVIATION)
        return _Spread.of(nearest, _NEAREST_DEVIATION * (1 - nearest.mean()), _LEAST_NEAREST)

    def limit(self, false_rejections: float) -> float:
        """The fit below which a clip is of no class."""
        return self._fit.limit(false_rejections)

    def fit(self, clips: Cues, shares: np.ndarray, best: np.ndarray) -> np.ndarray:
        """(clips,): how well each fits its class `best`, given the classifier's `shares`."""
        apart = self._matches(clips, np.arange(len(best)), best) - self._centres[best]
        apart *= self._counted[best]
        return self._fit.standard(self._weighted(apart, _lead(shares, best)))

    def strangeness(self, clips: Cues) -> np.ndarray:
        """How far each is from its nearest example. Above 1 it is unlike every example.

        At 0 it is as far as the examples usually are from their nearest of another source.
        """
        nearest = (clips["mean"] @ self._examples["mean"].T).max(1)
        return self._familiar.standard(nearest) / self._familiar.limit(_UNFAMILIAR_RATE)

    def nearest(self, clips: Cues, classes: np.ndarray) -> np.ndarray:
        """Each clip's most similar example of the given class."""
        cosines = clips["mean"] @ self._examples["mean"].T
        return (cosines + 2 * (self._label == classes[:, None])).argmax(1)
