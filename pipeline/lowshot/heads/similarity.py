"""Cosine similarities for whole batches of episodes."""

import numpy as np

from lowshot.splits.episodes import Episodes

# Up to here, all pairs at once (64 MB) are cheaper than gathering each episode's vectors.
_GRAM_UP_TO = 4096


def unit(vectors: np.ndarray) -> np.ndarray:
    norms = np.sqrt(np.einsum("...d,...d->...", vectors, vectors))[..., None]
    return vectors / np.maximum(norms, 1e-12)


def softmax(logits: np.ndarray, axis: int = -1) -> np.ndarray:
    shares = np.exp(logits - logits.max(axis, keepdims=True))
    return shares / shares.sum(axis, keepdims=True)


def class_sums(pairs: np.ndarray, episodes: Episodes) -> np.ndarray:
    """(episodes, queries, way x shot) -> (episodes, queries, way), without the padding."""
    by_class = pairs.reshape(*pairs.shape[:2], *episodes.support.shape[1:])
    return np.einsum("eqws,ews->eqw", by_class, episodes.present.astype(pairs.dtype))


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

    def to_support(self, episodes: Episodes) -> np.ndarray:
        return self(episodes.query, episodes.support.reshape(len(episodes), -1))

    def to_prototypes(self, episodes: Episodes) -> np.ndarray:
        """(episodes, queries, way): the cosine to the mean of each class's unit vectors."""
        support, present = episodes.support, episodes.present.astype(self.left.dtype)
        if self.gram is None:
            sums = [
                np.einsum("es,esd->ed", present[:, c], self.left[support[:, c]])
                for c in range(support.shape[1])
            ]
            return self.left[episodes.query] @ unit(np.stack(sums, 1)).swapaxes(1, 2)
        squared = np.einsum("ewst,ews,ewt->ew", self(support, support), present, present)
        lengths = np.sqrt(np.maximum(squared, 1e-12))
        # With the queries last, one row of the matrix serves many look-ups in a row.
        pairs = self(support, episodes.query[:, None])
        return ((present / lengths[..., None])[:, :, None] @ pairs)[:, :, 0].swapaxes(1, 2)
