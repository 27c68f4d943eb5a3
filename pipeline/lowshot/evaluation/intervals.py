"""95% intervals that say how a result would change if the whole study were repeated.

A repeat has the same classes, but other source groups, other examples and other training seeds.
Each of these adds a variance, which comes with its degrees of freedom. docs/report.md gives the
formulas, and benchmarks/coverage.py measures how often the intervals hold the truth.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtrit

from lowshot.splits.episodes import Episodes, Pool
from lowshot.splits.folds import Shots

_Z = 1.96
# With fewer effective errors (or right answers) than this, an accuracy is far from normal.
_FEW = 10
# One fit for each fold cannot show what other groups would change as examples, so these constants
# were set by simulation. The first two are twice the correlation of a group's effects as an
# example and as a test, for an accuracy and for a difference.
_BOTH_ROLES, _BOTH_ROLES_PAIRED = 1.7, 0.6
_MOST_REUSE, _EXTRA_UNITS = 0.1, 8
# A few draws of examples seldom hold one of the rare bad ones, so they understate the spread.
_SKEW = 1.3

Variance = tuple[float, float]  # of the mean, and its degrees of freedom


@dataclass(frozen=True)
class Estimate:
    """In percent. The 95% interval is from `low` to `high`, and lies within `mean` ± `ci95`."""

    mean: float
    low: float
    high: float
    ci95_episodes: float  # the literature's half-width, with episodes (or clips) as independent

    @property
    def ci95(self) -> float:
        return max(self.mean - self.low, self.high - self.mean)

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


class _Units:
    """What a repeat would draw anew: source groups, or clips where a class has a single source."""

    def __init__(self, labels: np.ndarray, groups: np.ndarray) -> None:
        self.number = np.unique(groups, return_inverse=True)[1]
        classes = len(np.unique(labels))
        self.pairs = len(np.unique(labels * len(labels) + self.number))  # of a class and a unit
        if self.pairs < 2 * classes:
            self.number, self.pairs = np.arange(len(labels)), len(labels)
        self.per_class = self.pairs / classes
        # Each class's mean is taken from the same units, which uses up one of them.
        self.free_share = max(1 - classes / self.pairs, 1 / self.pairs)
        self.degrees = max((self.number.max() + 1) * self.free_share, 1)


def _less_class_mean(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The classes are fixed, so that they differ is no uncertainty."""
    totals = np.bincount(labels.ravel(), values.ravel())
    return values - (totals / np.maximum(np.bincount(labels.ravel()), 1))[labels]


def _squared_totals(clusters: np.ndarray, values: np.ndarray) -> float:
    return float(np.square(np.bincount(clusters.ravel(), values.ravel())).sum())


def _between_repeats(values: np.ndarray, folds: np.ndarray, units: np.ndarray) -> Variance:
    """What seeds and draws of examples add, for (repeats, tests) values.

    Repeats differ on single units by chance too. The variance over units holds that already.
    """
    if (repeats := len(values)) == 1:
        return 0.0, 1
    changes = (values - values.mean(0)) / values.size
    folds = np.broadcast_to(folds, values.shape)
    excess = sum(
        _squared_totals(fold, change) - _squared_totals(units, change)
        for fold, change in zip(folds, changes, strict=True)
    )
    return max(excess, 0) * repeats / (repeats - 1), (folds.max() + 1) * (repeats - 1)


def _estimate(
    mean: float, variances: list[Variance], units: _Units, naive: float, *, is_accuracy: bool
) -> Estimate:
    """Each variance gets its own t quantile (Banerjee 1961), as some have very few degrees."""
    half = float(np.sqrt(sum(stdtrit(degrees, 0.975) ** 2 * part for part, degrees in variances)))
    # The share of units that may behave otherwise although none of those that were seen did.
    unseen = _Z**2 / (units.pairs + _Z**2)
    no_spread = half < 1e-9
    low, high = (mean - unseen, mean + unseen) if no_spread else (mean - half, mean + half)
    if is_accuracy:
        size = units.pairs if no_spread else mean * (1 - mean) * (_Z / half) ** 2
        if size * min(mean, 1 - mean) < _FEW:  # Wilson's interval, at the effective sample size
            centre = (size * mean + _Z**2 / 2) / (size + _Z**2)
            reach = _Z * np.sqrt(size * mean * (1 - mean) + _Z**2 / 4) / (size + _Z**2)
            low, high = centre - reach, centre + reach
        # A result with errors is never more certain than one without.
        low, high = np.clip(low, 0, 1 - unseen), np.clip(high, unseen, 1)
    return Estimate(100 * mean, 100 * float(low), 100 * float(high), 100 * _Z * naive**0.5)


class Estimator:
    """For any outcome on one set of episodes. Give it only the support that the methods saw.

    Episodes reuse the same clips, so more of them do not make a result more certain. This is the
    bootstrap over groups in closed form (the infinitesimal jackknife), in which a group counts
    both as a query and as support. The noise of finitely many episodes is taken out as in Wager,
    Hastie and Efron 2014, and then added once.
    """

    def __init__(self, pool: Pool, episodes: Episodes) -> None:
        self.count = len(episodes)
        clips = np.hstack([episodes.query, episodes.support.reshape(self.count, -1)])
        used = np.unique(clips)
        self.labels, self.units = pool.label[clips], _Units(pool.label[used], pool.group[used])
        unit_of = np.zeros(len(pool.label), int)
        unit_of[used] = self.units.number
        self.unit = unit_of[clips]
        # A group is compared with a mean that it is itself part of, the more so the more of its
        # class's groups an episode's support takes (Wager and Athey 2018).
        ordered = np.sort(unit_of[episodes.support], axis=2)
        taken, available = 1 + (np.diff(ordered, axis=2) != 0).sum(2).mean(), self.units.per_class
        self.dilution = max(float(available - taken) / max(available - 1, 1), 0.5)
        cells = self.unit * self.count + np.arange(self.count)[:, None]
        self.cells = np.unique(cells.ravel(), return_inverse=True)[1]
        labels = self.labels.ravel()
        usage = csr_array((1 / np.bincount(labels)[labels], (labels, self.unit.ravel())))
        self.overlap = usage @ usage.T  # the chance that clips of two classes are of one unit
        classes = self.overlap.shape[0]
        pairs = np.arange(self.count)[:, None] * classes + self.labels  # of an episode and a class
        pairs, self._pair_of = np.unique(pairs.ravel(), return_inverse=True)
        self._pairs = np.divmod(pairs, classes)

    def _episode_noise(self, shares: np.ndarray) -> float:
        """What chance alone, in the choice of episodes, adds to the units' squared totals."""
        by_class = csr_array((np.bincount(self._pair_of, shares.ravel()), self._pairs))
        # What an episode gives all units of a class alike went with the class's mean.
        alike = (by_class.T @ by_class).multiply(self.overlap).sum()
        return _squared_totals(self.cells, shares) - float(alike)

    def __call__(self, outcome: np.ndarray, baseline: np.ndarray | None = None) -> Estimate:
        """`outcome` is (episodes, queries) or (seeds, episodes, queries).

        Booleans say which queries were right, and give an accuracy. With another method's
        outcome as `baseline`, the estimate is of the paired difference.
        """
        sides = [1.0 * outcome] if baseline is None else [1.0 * outcome, -1.0 * baseline]
        sides = [side.reshape(-1, outcome.shape[-2] * outcome.shape[-1]) for side in sides]
        # Equally many seeds are taken in pairs, as two methods may have trained on the same ones.
        sides = [sum(sides[1:], sides[0])] if len(sides[0]) == len(sides[-1]) else sides
        values = np.sum([side.mean(0) for side in sides], 0).reshape(outcome.shape[-2:])
        queries, per_episode = outcome.shape[-1], values.mean(1)
        noise = float(per_episode.var(ddof=1)) / self.count if self.count > 1 else 0.0
        seeds = [_between_repeats(side, np.array(0), self.unit[:, :queries]) for side in sides]

        support_labels = self.labels[:, queries:]
        as_query = _less_class_mean(values, self.labels[:, :queries]) / queries
        as_support = _less_class_mean(
            np.broadcast_to(per_episode[:, None], support_labels.shape), support_labels
        )
        shares = np.hstack([as_query, as_support])
        influence = _squared_totals(self.unit, shares) - self._episode_noise(shares)
        # With too few episodes to tell the groups' effect from noise, the queries' part remains.
        floor, scale = _squared_totals(self.unit[:, :queries], as_query), self.count**2
        between = max(max(influence, 0) / self.dilution**2 + noise * scale, floor) / scale
        return _estimate(
            float(per_episode.mean()),
            [(between / self.units.free_share, self.units.degrees), *seeds],
            self.units,
            noise,
            is_accuracy=baseline is None and outcome.dtype == bool,
        )


class FoldEstimator:
    """For a test on all classes at once, in which each repeat tests the same clips once.

    `fold` is (repeats, clips): the fold that tested each clip, or a negative number for a clip
    that is only ever an example. Each fold of each repeat is a run, with examples of its own.
    """

    def __init__(
        self, labels: np.ndarray, groups: np.ndarray, fold: np.ndarray, shots: Shots
    ) -> None:
        self.tested, self.folds = fold[0] >= 0, int(fold.max()) + 1
        self.fold, self.labels, self.shots = fold[:, self.tested], labels[self.tested], shots
        self.units = _Units(self.labels, groups[self.tested])
        # What a class has to take examples from. Another dataset's is taken to be like its tests.
        tested = len(self.labels)
        share = (len(labels) - tested / self.folds) / tested or 1
        self.example_clips = share * tested / (labels.max() + 1)
        self.example_units = share * self.units.per_class + _EXTRA_UNITS

    def _between_runs(self, values: np.ndarray, residuals: np.ndarray) -> Variance:
        if len(values) > 1 or self.folds == 1 or self.shots in (0, "all"):
            return _between_repeats(values, self.fold, self.units.number)
        # In a single repeat, the folds differ by their examples and by their test clips.
        of_folds = _squared_totals(self.fold, residuals) * self.folds / (self.folds - 1)
        of_tests = _squared_totals(self.units.number, residuals) / self.units.free_share
        return max(of_folds - of_tests, 0), self.folds - 1

    def __call__(
        self,
        outcome: np.ndarray,
        baseline: np.ndarray | None = None,
        weights: np.ndarray | float = 1.0,
    ) -> Estimate:
        """`outcome` and `baseline` are (repeats, tested clips), and otherwise as for `Estimator`.

        A zero-shot outcome has one row for each seed, which then stands for all that seed's draws.
        """
        ours, theirs = (
            side.repeat(len(self.fold) // len(side), 0).astype(float)
            for side in (outcome, np.zeros((1, 1)) if baseline is None else baseline)
        )
        values = weights * (ours - theirs)
        is_accuracy, per_clip = baseline is None and outcome.dtype == bool, values.mean(0)
        residuals = _less_class_mean(per_clip, self.labels) / len(per_clip)
        as_tests = _squared_totals(self.units.number, residuals) / self.units.free_share
        runs = self._between_runs(values, residuals)
        # However many draws there are, they all come from the same groups.
        drawn = 0 if self.shots == "all" else len(values) * self.folds * self.shots
        as_examples = bool(self.shots) * max(
            runs[0] * min(drawn / self.example_clips, _MOST_REUSE), as_tests / self.example_units
        )
        both_roles = (_BOTH_ROLES if is_accuracy else _BOTH_ROLES_PAIRED) * (self.folds > 1)
        between = as_tests + as_examples + both_roles * (as_tests * as_examples) ** 0.5
        return _estimate(
            float(per_clip.mean()),
            [(between, self.units.degrees), (runs[0] * (_SKEW if drawn else 1), runs[1])],
            self.units,
            float(per_clip.var()) / len(per_clip),
            is_accuracy=is_accuracy,
        )


def generalised_weights(
    right: np.ndarray, labels: np.ndarray, seen: np.ndarray
) -> list[np.ndarray]:
    """Weights of the clips that make the mean of `right` S, U, and their harmonic mean H.

    S and U are the mean accuracies of the classes that are `seen`, and of the others. Since
    H = S dH/dS + U dH/dU, the last weights also give the delta method's interval.
    """
    sizes = np.bincount(labels, None, len(seen))
    parts = [
        (part / max((part & (sizes > 0)).sum(), 1) * len(labels) / sizes.clip(1))[labels]
        for part in (seen, ~seen)
    ]
    of_seen, of_unseen = (float((right * weights).mean()) for weights in parts)
    slopes = 2 * np.square([of_unseen, of_seen]) / max(of_seen + of_unseen, 1e-9) ** 2
    return [*parts, slopes @ parts]
