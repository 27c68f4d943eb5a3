"""Cosine similarities for whole batches of episodes."""

import numpy as np

# Up to here, all pairs at once (64 MB) are cheaper than gathering each episode's vectors.
_GRAM_UP_TO = 4096


def unit(vectors: np.ndarray) -> np.ndarray:
    norms = np.sqrt(np.einsum("...d,...d->...", vectors, vectors))[..., None]
    return vectors / np.maximum(norms, 1e-12)


class Cosines:
    """Between the rows of `left` and those of `right`, by index."""

    def __init__(self, left: np.ndarray, right: np.ndarray | None = None) -> None:
        self.left = unit(left)
        self.right = self.left if right is None else unit(right)
        small = len(self.left) * len(self.right) <= _GRAM_UP_TO**2
        self.gram = self.left @ self.right.T if small else None

    def __call__(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(..., m) and (..., n) indices -> (..., m, n)"""
        if self.gram is None:
            return self.left[rows] @ self.right[columns].swapaxes(-1, -2)
        return self.gram.take(rows[..., None] * len(self.right) + columns[..., None, :])

    def to_prototypes(self, query: np.ndarray, support: np.ndarray) -> np.ndarray:
        """(episodes, queries, way): the cosine to the mean of each class's unit vectors."""
        episodes, way, shot = support.shape
        pairs = self(support.reshape(episodes, -1), query).reshape(episodes, way, shot, -1)
        length = np.sqrt(np.maximum(self(support, support).sum((2, 3)), 1e-12))
        return (pairs.sum(2) / length[..., None]).swapaxes(1, 2)
