"""Whether a clip is of its likeliest class at all, and whether its scene is like any example's.

A classifier only says which class is likeliest. For each cue k, let s_k be the clip's mean
similarity to that class's examples, and m_k and d_k the mean and the standard deviation of s_k
among the class's own examples, each with its source group left out. Then

    fit = sum over k of  g_k (s_k - m_k) / d_k

where g_k is how many deviations lower the other classes' examples score. The classifier's lead
over its second choice is one more cue. The fit is compared with that of the left-out examples.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from lowshot.heads.similarity import unit
from lowshot.labelling.matching import Cues, aspects_in, similarities

# For each cue, what is expected before the examples are measured: the deviation, and the gap.
_PRIORS = {"appearance": (0.04, 2.0), "change": (0.05, 1.0), "flow": (0.1, 0.6)}
_PRIOR_CLIPS = 2  # Those expectations count as so many examples.
_POOLED_CLIPS = 4  # The mean of all classes counts as so many examples of each.
_LEAD_GAP = 1.7
# Examples that were staged alike agree better than real events will. So the deviation of a cue of
# motion is at least this share of its mean.
_LEAST_DEVIATION = 0.15
_COMPARED, _OTHERS = 16, 24  # examples of a class, and of the other classes for its gap
_UNFAMILIAR_RATE = 0.025  # of footage like the examples
_ALONE_MATCH, _ALONE_SPREAD = 0.82, 0.05  # of appearance, where each class has one example
# Examples are of one scene if they differ less than this many times as much as a clip's frames do.
_ONE_SCENE = 2.5


def of_one_scene(frames: np.ndarray) -> bool:
    """Then their looks say where they were filmed, and little of what happens."""
    means = unit(frames[:: -(-len(frames) // 256)].astype(np.float32)).mean(1)
    within, count = 1 - np.square(means).sum(1).mean(), len(means)
    between = 1 - ((unit(means) @ unit(means).T).sum() - count) / max(count * (count - 1), 1)
    return bool(between < _ONE_SCENE * within)


@dataclass(frozen=True)
class _Spread:
    """Where new clips of the examples' kind will fall, by Student's t."""

    mean: float
    deviation: float
    degrees: float

    @classmethod
    def of(cls, values: np.ndarray, prior: float, least: float = 0.0) -> "_Spread":
        degrees = len(values) - 1 + _PRIOR_CLIPS
        squares = np.square(values - values.mean()).sum() + _PRIOR_CLIPS * prior**2
        deviation = max(np.sqrt(squares / degrees * (1 + 1 / len(values))), least)
        return cls(values.mean(), deviation, degrees)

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
    ) -> None:
        """`left_out` holds the classifier's probabilities. `wanted` is false for the class none."""
        self._examples, self._group, self.one_scene = examples, group, one_scene
        self._members = [
            rows[:: -(-len(rows) // _COMPARED)]
            for rows in (np.flatnonzero(label == number) for number in range(len(wanted)))
        ]
        self._label, self._leads = label, len(wanted) > 1
        tested = np.flatnonzero(
            ~np.isnan(left_out[:, 0]) & (np.bincount(label) > 1)[label] & wanted[label]
        )
        deviations, gaps = np.array([_PRIORS[cue] for cue in aspects_in(examples)]).T
        gaps[0] *= 0.1 if one_scene else 1
        self._familiar = self._left_out_familiarity()
        self.tested, self.left_out_fit = tested, np.zeros(0)
        if not len(tested):
            self._take_priors(len(wanted), len(gaps))
            return

        classes, count = label[tested], len(tested)
        own = self._matches(self._examples, tested, classes, group[tested])
        members = np.bincount(classes, minlength=len(wanted))[:, None]
        sums = np.stack([np.bincount(classes, cue, len(wanted)) for cue in own.T], 1)
        self._centres = (sums + _POOLED_CLIPS * own.mean(0)) / (members + _POOLED_CLIPS)
        # No example is compared with a centre that it has helped to make.
        apart = own - (sums[classes] - own + _POOLED_CLIPS * own.mean(0)) / (
            members[classes] - 1 + _POOLED_CLIPS
        )
        squares = np.square(apart).sum(0) + _PRIOR_CLIPS * deviations**2
        least = _LEAST_DEVIATION * own.mean(0) * (np.arange(len(gaps)) > 0)
        self._deviations = np.maximum(np.sqrt(squares / (count + _PRIOR_CLIPS)), least)
        if self._leads:
            measured = self._gaps(np.unique(classes))
            gaps = ((count * measured + _PRIOR_CLIPS * gaps) / (count + _PRIOR_CLIPS)).clip(0.05)
        self.gaps = gaps

        best = np.where(wanted, left_out[tested], -1).argmax(1)
        self._lead = _Spread.of(_lead(left_out[tested], best), 1.0, 1.0)
        scores = self._standard(self._matches(self._examples, tested, best, group[tested]), best)
        scores[best == classes] = (apart / self._deviations)[best == classes]
        scores = np.c_[scores, self._lead.standard(_lead(left_out[tested], best))]
        weights = np.tile(np.r_[gaps, _LEAD_GAP * self._leads], (2, 1))
        weights[1, 0] = 0  # The second row is for other scenes, and leaves appearance out.
        self._weights = unit(weights)
        self._spreads = [_Spread.of(fits, 1.0, 1.0) for fits in self._weights @ scores.T]
        self.left_out_fit = self._spreads[0].standard(scores @ self._weights[0])

    def _take_priors(self, classes: int, cues: int) -> None:
        """With one example a class, only appearance is used, and its threshold is a fixed one."""
        looks = self._examples["mean"][:256]
        others = (looks @ looks.T)[np.triu_indices(len(looks), 1)].mean()
        self._centres = np.full((classes, cues), max(_ALONE_MATCH, 0.5 * (1 + others) - 0.1))
        self._deviations, self.gaps = np.full(cues, _ALONE_SPREAD), np.zeros(cues)
        self._weights, self._lead = np.eye(cues + 1)[[0, 0]], _Spread(0, 1, 1)
        self._spreads = [_Spread(0, 1, 1000)] * 2

    def _matches(
        self,
        clips: Cues,
        rows: np.ndarray,
        classes: np.ndarray,
        groups: np.ndarray | None = None,
    ) -> np.ndarray:
        """(rows, cues): the mean similarity to the class's examples that are of another group."""
        found = np.zeros((len(rows), len(aspects_in(clips))))
        for number in np.unique(classes):
            at, members = np.flatnonzero(classes == number), self._members[number]
            pairs = similarities(clips, rows[at], self._examples, members)
            counts = (
                np.ones(pairs.shape[:2])
                if groups is None
                else groups[at, None] != self._group[members]
            )
            counts = counts + 1e-6
            found[at] = np.einsum("rmc,rm->rc", pairs, counts) / counts.sum(1, keepdims=True)
        return found

    def _standard(self, matches: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return (matches - self._centres[classes]) / self._deviations

    def _gaps(self, classes: np.ndarray) -> np.ndarray:
        others = [np.flatnonzero(self._label != number) for number in classes]
        others = [rows[:: -(-len(rows) // _OTHERS)] for rows in others]
        rows, asked = np.concatenate(others), classes.repeat([len(rows) for rows in others])
        return -self._standard(
            self._matches(self._examples, rows, asked, self._group[rows]), asked
        ).mean(0)

    def _left_out_familiarity(self) -> _Spread:
        looks, rows = self._examples["mean"], slice(None, None, -(-len(self._group) // 512))
        nearest = np.where(self._group[rows, None] != self._group, looks[rows] @ looks.T, -1).max(1)
        if (nearest == -1).any():
            return _Spread(_ALONE_MATCH, _ALONE_SPREAD, 1000)
        return _Spread.of(nearest, 0.02)

    def limit(self, false_rejections: float) -> float:
        """The fit below which a clip is of no class."""
        return self._spreads[0].limit(false_rejections)

    def unfamiliar(self, clips: Cues) -> np.ndarray:
        nearest = (clips["mean"] @ self._examples["mean"].T).max(1)
        return self._familiar.standard(nearest) < self._familiar.limit(_UNFAMILIAR_RATE)

    def fits(self, clips: Cues, shares: np.ndarray, best: np.ndarray) -> np.ndarray:
        """(2, clips) standard scores: by all cues, and by those that carry over to other scenes."""
        scores = self._standard(self._matches(clips, np.arange(len(best)), best), best)
        scores = np.c_[scores, self._lead.standard(_lead(shares, best))]
        return np.stack(
            [s.standard(scores @ w) for s, w in zip(self._spreads, self._weights, strict=True)]
        )

    def nearest(self, clips: Cues, classes: np.ndarray) -> np.ndarray:
        """Each clip's most similar example of the given class, or of any if that has none."""
        cosines = clips["mean"] @ self._examples["mean"].T
        return (cosines + 2 * (self._label == classes[:, None])).argmax(1)
