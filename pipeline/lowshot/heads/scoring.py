"""Calling a head's scorer: in bounded memory, on shuffled queries, and without missing clips."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lowshot.base.errors import LowshotError
from lowshot.splits.episodes import Episodes

# The numbers that one call of a scorer may hold, which bounds its memory.
_AT_ONCE = 1 << 23
NO_ANSWER = -1

Scorer = Callable[[Episodes], np.ndarray]
"""A batch of episodes -> (episodes, queries, way) scores; the highest wins."""


def in_chunks(score: Scorer, load: Callable[[int, int], int]) -> Scorer:
    """Bound the memory of a scorer that holds `load(way, shot)` numbers for each query.

    It may part an episode's queries, so it is not for a transductive head.
    """

    def chunked(episodes: Episodes) -> np.ndarray:
        room = max(_AT_ONCE // max(load(*episodes.support.shape[1:]), 1), 1)
        queries = episodes.query.shape[1]
        step, rows = max(room // queries, 1), []
        for start in range(0, len(episodes), step):
            part = episodes[start : start + step]
            cuts = (part.query[:, first : first + room] for first in range(0, queries, room))
            rows.append(np.hstack([score(replace(part, query=cut)) for cut in cuts]))
        return np.concatenate(rows)

    return chunked


def checked_scores(scorer: Scorer, episodes: Episodes) -> np.ndarray:
    scores, expected = np.asarray(scorer(episodes)), (*episodes.query.shape, episodes.way)
    if scores.shape != expected:
        raise LowshotError(
            f"the head's scorer returned the shape {scores.shape}, but it must return (episodes, "
            f"queries, way), which is {expected} here."
        )
    if np.isnan(scores).any():
        raise LowshotError("the head's scorer returned NaN. It must give every class a number.")
    return scores


def scores_of(scorer: Scorer, episodes: Episodes, missing: np.ndarray | None = None) -> np.ndarray:
    """(episodes, queries, way). Minus infinity for a missing query, or a class with no example.

    The scorer gets whole episodes. Their queries are shuffled, since they are drawn class by
    class, and a position would give the answer away.
    """
    if missing is not None:
        support = np.where(missing[episodes.support], -1, episodes.support)
        episodes = replace(episodes, support=support)
    count, queries = episodes.query.shape
    scores, rng = np.empty((count, queries, episodes.way), np.float32), np.random.default_rng(0)
    step = max(_AT_ONCE // 64 // (queries * episodes.way), 1)
    for start in range(0, count, step):
        part = episodes[start : start + step]
        order = rng.permuted(np.arange(part.query.size).reshape(-1, queries), axis=1).ravel()
        shuffled = replace(part, query=part.query.take(order).reshape(-1, queries))
        unshuffle = np.empty_like(order)
        unshuffle[order] = np.arange(len(order))
        found = checked_scores(scorer, shuffled).reshape(-1, episodes.way).take(unshuffle, 0)
        scores[start : start + step] = found.reshape(len(part), queries, -1)
    if episodes.support.size and not (shots := episodes.shots).all():
        scores.swapaxes(1, 2)[shots == 0] = -np.inf
    if missing is not None:
        scores[missing[episodes.query]] = -np.inf
    return scores


def winners(scores: np.ndarray) -> np.ndarray:
    best = scores.argmax(-1).astype(np.int16)
    if (lost := scores == -np.inf).any():
        best[lost.all(-1)] = NO_ANSWER
    return best


def predict(scorer: Scorer, episodes: Episodes, missing: np.ndarray | None = None) -> np.ndarray:
    """(episodes, queries): the winning position in each query's episode."""
    return winners(scores_of(scorer, episodes, missing))
