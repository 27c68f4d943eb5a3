"""Comparing clips frame by frame, for batches of episodes."""

from collections.abc import Callable

import numpy as np

_REMEMBERED_UP_TO = 8192  # clips: a table of all pairs is then 256 MB
_BLOCK = 96  # clips a side in one matrix product


def nearest_frames(cosines: np.ndarray) -> np.ndarray:
    """(frames, frames, ...): the mean cosine to the other clip's nearest frame, both ways."""
    return (cosines.max(0).mean(0) + cosines.max(1).mean(0)) / 2


class FramePairs:
    """`reduce` takes the (frames, frames, ...) cosines of pairs of clips to one number a pair."""

    def __init__(self, frames: np.ndarray, reduce: Callable[[np.ndarray], np.ndarray]) -> None:
        self.frames, self.reduce = frames, reduce
        remember = len(frames) <= _REMEMBERED_UP_TO
        self.known = np.full((len(frames),) * 2, np.nan, np.float32) if remember else None

    def _table(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        table = np.empty((len(rows), len(columns)), np.float32)
        for i in range(0, len(rows), _BLOCK):
            a = self.frames[rows[i : i + _BLOCK]].swapaxes(0, 1).astype(np.float32, order="C")
            for j in range(0, len(columns), _BLOCK):
                b = (
                    self.frames[columns[j : j + _BLOCK]]
                    .swapaxes(0, 1)
                    .astype(np.float32, order="C")
                )
                cosines = a.reshape(-1, a.shape[2]) @ b.reshape(-1, b.shape[2]).T
                by_frames = cosines.reshape(*a.shape[:2], *b.shape[:2]).swapaxes(1, 2)
                table[i : i + _BLOCK, j : j + _BLOCK] = self.reduce(by_frames)
        return table

    def __call__(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(..., m) and (..., n) indices -> (..., m, n)"""
        if self.known is None:
            both = zip(*(own.reshape(-1, own.shape[-1]) for own in (rows, columns)), strict=True)
            return np.reshape([self._table(*own) for own in both], (*rows.shape, -1))
        at = rows[..., None], columns[..., None, :]
        if (lacking := np.isnan(self.known[at])).any():
            new = np.unique(rows[lacking.any(-1)]), np.unique(columns[lacking.any(-2)])
            self.known[np.ix_(*new)] = self._table(*new)
        return self.known[at]
