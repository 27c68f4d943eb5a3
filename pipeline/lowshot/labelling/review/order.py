"""Which row to check next: one that is doubtful, and like many other doubtful ones.

Let d_i be 1 less the gap between row i's two likeliest classes, s_ij the cosine of two rows'
centred looks (at least 0), and c_j the largest s between row j and any example. Then

    usefulness_i = d_i * sum over j of  d_j * max(s_ij - c_j, 0)
"""

import numpy as np

from lowshot.heads.similarity import unit

_MOST_COMPARED = 2000  # the most doubtful rows, so that the time does not grow with their square


def looks_of(frames: np.ndarray) -> np.ndarray:
    """(..., frames, dim) -> (..., dim)"""
    return unit(unit(frames.astype(np.float32)).mean(-2))


def doubt(shares: np.ndarray) -> np.ndarray:
    """From (rows, classes + 1), with none last. Only a lone class is weighed against none."""
    classes = shares[:, :-1]
    if classes.any(0).sum() > 1:
        shares = classes / classes.sum(1, keepdims=True).clip(1e-30)
    likeliest = np.sort(shares, 1)[:, -2:]
    return 1 - (likeliest[:, 1] - likeliest[:, 0])


def most_useful_first(shares: np.ndarray, looks: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """The rows' numbers. `looks` is (rows, dim), and `examples` the examples' own."""
    doubts = doubt(shares)
    ranked = np.argsort(-doubts, kind="stable")
    rows, centre = ranked[:_MOST_COMPARED], np.r_[looks, examples].mean(0)
    centred = unit(looks[rows] - centre)
    covered = (centred @ unit(examples - centre).T).max(1, initial=0)
    usefulness = doubts[rows] * ((centred @ centred.T - covered).clip(0) @ doubts[rows])
    return np.r_[rows[np.argsort(-usefulness, kind="stable")], ranked[_MOST_COMPARED:]]
