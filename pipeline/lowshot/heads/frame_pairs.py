"""Comparing pairs of clips, for batches of episodes and in bounded memory."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_BLOCK = 128  # clips a side in one matrix product
_CLIPS_AT_ONCE = 256  # where each episode has a product of its own
# A pair costs about this many times more in an episode's small product than in a large one.
_TABLE_SPEEDUP = 2

Compare = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""(episodes, m, ...) and (episodes, n, ...) values -> (episodes, m, n). It must be symmetric."""


def frame_cosines(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(episodes, m or n, frames, dim) -> (frames of a, frames of b, episodes, m, n)"""
    left, right = (x.swapaxes(1, 2).reshape(len(x), -1, x.shape[3]) for x in (a, b))
    products = left @ right.swapaxes(1, 2)
    by_frame = products.reshape(len(a), a.shape[2], a.shape[1], b.shape[2], b.shape[1])
    return by_frame.transpose(1, 3, 0, 2, 4)


def nearest_frames(cosines: np.ndarray) -> np.ndarray:
    """(frames, frames, ...): the mean cosine to the other clip's nearest frame, both ways."""
    return (cosines.max(0).mean(0) + cosines.max(1).mean(0)) / 2


@dataclass(frozen=True)
class ClipPairs:
    """`compare` on the `values` of clips, by index. The cost follows the pairs that are asked."""

    values: np.ndarray
    compare: Compare

    def _of(self, rows: np.ndarray) -> np.ndarray:
        return self.values[rows].astype(np.float32, copy=False)

    def _table(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        table = np.empty((len(rows), len(columns)), np.float32)
        square = np.array_equal(rows, columns)
        # The columns' values are converted once for several blocks of rows.
        for first in range(0, len(rows), 8 * _BLOCK):
            left = self._of(rows[None, first : first + 8 * _BLOCK])
            for j in range(first * square, len(columns), _BLOCK):
                right = self._of(columns[None, j : j + _BLOCK])
                for i in range(first, first + left.shape[1], _BLOCK):
                    if square and i > j:
                        break
                    block = self.compare(left[:, i - first : i - first + _BLOCK], right)[0]
                    table[i : i + _BLOCK, j : j + _BLOCK] = block
                    if square:
                        table[j : j + _BLOCK, i : i + _BLOCK] = block.T
        return table

    def __call__(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(episodes, m) and (episodes, n) indices -> (episodes, m, n)"""
        if len(rows) == 1:
            return self._table(rows[0], columns[0])[None]
        (all_rows, row_at), (all_columns, column_at) = (
            np.unique(indices.ravel(), return_inverse=True) for indices in (rows, columns)
        )
        if len(all_rows) * len(all_columns) <= _TABLE_SPEEDUP * rows.size * columns.shape[1]:
            table = self._table(all_rows, all_columns)
            return table[row_at.reshape(*rows.shape, 1), column_at.reshape(len(rows), 1, -1)]
        step = _CLIPS_AT_ONCE // (rows.shape[1] + columns.shape[1])
        if not step:
            return np.stack([self._table(*pair) for pair in zip(rows, columns, strict=True)])
        parts = (np.s_[start : start + step] for start in range(0, len(rows), step))
        return np.concatenate(
            [self.compare(self._of(rows[p]), self._of(columns[p])) for p in parts]
        )
