"""Which row to check next: one that is doubtful, and like many other doubtful ones.

Let d_i be 1 less the gap between row i's two likeliest answers, with or without none, whichever is
closer. Let s_ij be the cosine of two rows' centred looks, and c_j the largest s between row j and
any example, but at least 0. Then

    usefulness_i = d_i * sum over j of  d_j * max(s_ij - c_j, 0)
"""

import numpy as np

from lowshot.heads.similarity import unit

_MOST_COMPARED = 2000  # the most doubtful rows, so that the time does not grow with their square


def looks_of(frames: np.ndarray) -> np.ndarray:
    """(..., frames, dim) -> (..., dim)"""
    return unit(unit(frames.astype(np.float32)).mean(-2))


def _gap(shares: np.ndarray) -> np.ndarray:
    likeliest = np.sort(np.pad(shares, ((0, 0), (1, 0))), 1)
    return likeliest[:, -1] - likeliest[:, -2]


def doubt(shares: np.ndarray) -> np.ndarray:
    """From (rows, classes + 1), with none last."""
    total = shares[:, :-1].sum(1)
    among_classes = np.where(total > 0, _gap(shares[:, :-1]) / total.clip(1e-30), 1)
    return 1 - np.minimum(_gap(shares), among_classes)


def most_useful_first(shares: np.ndarray, looks: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """The rows' numbers. `looks` is (rows, dim), and `examples` the examples' own."""
    doubts = doubt(shares)
    ranked = np.argsort(-doubts, kind="stable")
    rows, centre = ranked[:_MOST_COMPARED], np.r_[looks, examples].mean(0)
    centred = unit(looks[rows] - centre)
    covered = (centred @ unit(examples - centre).T).max(1, initial=0)
    usefulness = doubts[rows] * ((centred @ centred.T - covered).clip(0) @ doubts[rows])
    return np.r_[rows[np.argsort(-usefulness, kind="stable")], ranked[_MOST_COMPARED:]]
