"""The protocol of leaving a source group out, and the probabilities that it calibrates."""

import numpy as np

from lowshot.evaluation.dataset import Dataset
from lowshot.evaluation.on_all_classes import TEST, fold_trial
from lowshot.evaluation.runner import Runner, Trial
from lowshot.heads.base import Head
from lowshot.heads.extras import Calibrated
from lowshot.heads.similarity import softmax
from lowshot.splits.folds import Fold, FoldParams, as_episode, draw_folds
from lowshot.training.params import Fitted

# With more groups than this, several are left out together. A head that trains does so for each.
_FOLDS, _FOLDS_IF_TRAINED = 50, 3


def left_out_scores(
    runner: Runner, head: Head, data: Dataset, fitted: Fitted, seed: int
) -> np.ndarray:
    """(examples, classes). Minus infinity for a class with no example outside the group."""
    pool = data.pool
    scores = np.full((len(data.clips), len(data.classes)), -np.inf, np.float32)
    if isinstance(head, Calibrated):
        episode = as_episode(pool.members, np.arange(0))
        found = head.left_out_scores(runner.inputs(head, data), fitted.weights, episode)
        scores[episode.support[episode.present]] = found[episode.present[0]]
    elif pool.group.max():
        params = FoldParams(count=_FOLDS_IF_TRAINED if head.trains else _FOLDS, seeds=[seed])
        folds: list[Fold] = [fold for fold in draw_folds(pool, params) if not fold.draw]
        reads_examples = head.scope.reads_support or head.trains
        trials: list[Trial] = [
            fold_trial(head, data, fold, "all" if reads_examples else 0) for fold in folds
        ]
        for fold, result in zip(folds, runner.run(trials), strict=True):
            taught = [len(rows) > 0 or not reads_examples for rows in fold.examples]
            scores[fold.test] = np.where(taught, result.scores[TEST][0], -np.inf)
        return scores
    for number, rows in enumerate(pool.members):
        if len(groups := np.unique(pool.group[rows])) == 1:
            scores[pool.group == groups[0], number] = -np.inf
    return scores


def probabilities(scores: np.ndarray, temperature: float) -> np.ndarray:
    """A clip with no score for any class gets equal shares."""
    known = np.where(np.isneginf(scores).all(-1, keepdims=True), 0, scores)
    return softmax(known.astype(np.float64) / temperature)


def fitted_temperature(scores: np.ndarray, labels: np.ndarray) -> float:
    """The likeliest for Platt's targets, with which a few right answers do not earn certainty.

    Where no example could be tested, it is 0.1, which suits cosines.
    """
    tested = np.isfinite(scores[np.arange(len(labels)), labels])
    scores, labels = scores[tested], labels[tested]
    offered = np.isfinite(scores)
    gaps = (scores.max(1, keepdims=True, initial=-np.inf) - scores)[offered]
    if not gaps.any():
        return 0.1
    doubt = 2 / (len(labels) + 2)
    targets = doubt * offered / offered.sum(1, keepdims=True)
    targets[np.arange(len(labels)), labels] += 1 - doubt
    choices = gaps.mean() * np.geomspace(0.003, 30, 80)
    losses = [-(targets * np.log(probabilities(scores, t) + 1e-300)).sum() for t in choices]
    return float(choices[np.argmin(losses)])
