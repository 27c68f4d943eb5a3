"""95% intervals for a mean over the queries of many episodes.

Episodes reuse the same clips, so more of them do not make a result more certain. `ci95` asks how
the mean would change with other source groups of the same classes. It is the bootstrap over
groups in closed form (the infinitesimal jackknife), so that a group counts both as a query and
as support. The noise of finitely many episodes is taken out as in Wager, Hastie and Efron 2014,
and then added once.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from lowshot.splits.episodes import Episodes, Pool


@dataclass(frozen=True)
class Estimate:
    """In percent. The intervals are half-widths."""

    mean: float
    ci95: float
    ci95_episodes: float  # the literature's: 1.96 standard errors over episodes


def _less_class_mean(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The classes are fixed, so that they differ is no uncertainty."""
    totals = np.bincount(labels.ravel(), values.ravel())
    return values - (totals / np.maximum(np.bincount(labels.ravel()), 1))[labels]


class Estimator:
    """For any outcome on one set of episodes. Give it only the support that the methods saw."""

    def __init__(self, pool: Pool, episodes: Episodes) -> None:
        self.count = len(episodes)
        clips = np.hstack([episodes.query, episodes.support.reshape(self.count, -1)])
        self.labels = pool.label[clips]
        units = pool.group
        used = np.unique(clips)
        pairs = len(np.unique(pool.label[used] * len(units) + units[used]))
        classes = len(np.unique(pool.label[used]))
        if pairs < 2 * classes:  # With one source a class, only its clips can be resampled.
            units, pairs = np.arange(len(units)), len(used)
        self.units = units[clips]
        # Each class's mean was taken from the same groups, which uses up one of them.
        self.free_share = max(1 - classes / pairs, 1 / pairs)
        self.degrees = max(len(np.unique(units[used])) * self.free_share, 1)
        # A group is compared with a mean that it is itself part of, the more so the more of its
        # class's groups an episode's support takes (Wager and Athey 2018).
        ordered = np.sort(units[episodes.support], axis=2)
        taken = 1 + float((np.diff(ordered, axis=2) != 0).sum(2).mean())
        self.dilution = max((pairs / classes - taken) / max(pairs / classes - 1, 1), 0.5)
        cells = self.units * self.count + np.arange(self.count)[:, None]
        self.cells = np.unique(cells.ravel(), return_inverse=True)[1]

    def __call__(self, outcome: np.ndarray) -> Estimate:
        """`outcome` is (episodes, queries): correctness, or the difference of two methods'."""
        outcome = outcome.astype(np.float64)
        queries, per_episode = outcome.shape[1], outcome.mean(1)
        noise = per_episode.var(ddof=1) / self.count if self.count > 1 else 0.0

        support_labels = self.labels[:, queries:]
        as_query = _less_class_mean(outcome, self.labels[:, :queries]) / queries
        as_support = _less_class_mean(
            np.broadcast_to(per_episode[:, None], support_labels.shape), support_labels
        )
        shares = np.hstack([as_query, as_support]).ravel() / self.count
        influence = np.square(np.bincount(self.units.ravel(), shares)).sum()
        # With too few episodes to tell the groups' effect from noise, the queries' part remains.
        floor = np.square(np.bincount(self.units[:, :queries].ravel(), as_query.ravel())).sum()
        between = max(
            (influence - np.square(np.bincount(self.cells, shares)).sum()) / self.dilution**2,
            floor / self.count**2,
        )
        deviation = np.sqrt(between / self.free_share + noise)
        return Estimate(
            mean=100 * float(per_episode.mean()),
            ci95=100 * float(stdtrit(self.degrees, 0.975) * deviation),
            ci95_episodes=100 * 1.96 * float(np.sqrt(noise)),
        )


def over_groups(outcome: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Estimate:
    """For (seeds, clips) outcomes, where each clip is tested once a seed.

    `ci95` covers other test groups and other seeds. `ci95_episodes` takes clips as independent.
    """
    outcome, units = outcome.astype(np.float64), np.unique(groups, return_inverse=True)[1]
    per_clip, count = outcome.mean(0), outcome.shape[1]
    if len(np.unique(labels * count + units)) < 2 * len(np.unique(labels)):
        units = np.arange(count)  # With one source a class, only its clips can be resampled.
    pairs = len(np.unique(labels * count + units))
    free_share = max(1 - len(np.unique(labels)) / pairs, 1 / pairs)
    between = np.square(np.bincount(units, _less_class_mean(per_clip, labels))).sum() / count**2
    seeds = outcome.mean(1).var(ddof=1) / len(outcome) if len(outcome) > 1 else 0.0
    degrees = max((units.max() + 1) * free_share, 1)
    return Estimate(
        mean=100 * float(per_clip.mean()),
        ci95=100 * float(stdtrit(degrees, 0.975) * np.sqrt(between / free_share + seeds)),
        ci95_episodes=100 * 1.96 * float(per_clip.std() / np.sqrt(count)),
    )
