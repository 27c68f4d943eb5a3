"""From the `flow` encoder's grids of movement to descriptions of whole clips.

The histograms of flow and of its gradients are those of Dalal et al. 2006 (HOF and MBH). Here
their cells follow where and when the clip moves, so position, size and speed hardly matter.
"""

import numpy as np

from lowshot.heads.similarity import unit

_GRID = 16
_CELLS = (3, 5, 4)  # in time, from top to bottom, and from left to right
_ANGLES = np.arange(8) * np.pi / 4
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)
# Each direction's bin after a reflection from left to right, and from top to bottom.
_LEFT_RIGHT, _TOP_BOTTOM = (4 - np.arange(8)) % 8, -np.arange(8) % 8
# A mean movement of much less than this, in percent of the frame, counts as none.
_STILL = 1e-4
_BLOCK = 16  # clips, whose histograms then stay in the processor's cache


def is_flow_grid(values: np.ndarray) -> bool:
    """Whether these are the encoder's rows. A user may call other features flow too."""
    return values.shape[-1] == 2 * _GRID**2 + 1


def _fields(values: np.ndarray) -> np.ndarray:
    """(right or down, clips, frames, rows, columns)"""
    grids = values[..., :-1].reshape(*values.shape[:2], _GRID, _GRID, 2)
    return np.ascontiguousarray(np.moveaxis(grids, -1, 0), np.float32)


def _soft_cells(activity: np.ndarray, count: int) -> np.ndarray:
    """(clips, places) -> (clips, count, places): Gaussians that span 3 standard deviations."""
    places = (np.arange(activity.shape[1], dtype=np.float32) + 0.5) / activity.shape[1]
    shares = activity / activity.sum(1, keepdims=True)
    offsets = places - (shares @ places)[:, None]
    spread = np.sqrt((shares * np.square(offsets)).sum(1, keepdims=True) + 1e-3)
    centres = np.arange(count, dtype=np.float32)[:, None] - (count - 1) / 2
    cells = np.exp(-2 * np.square((offsets / spread * count / 3)[:, None] - centres))
    return cells / (cells.sum(2, keepdims=True).mean(1, keepdims=True))


def _histograms(fields: np.ndarray) -> np.ndarray:
    """(clips, 3 channels, *cells, 8 directions)"""
    activity = np.square(fields).sum(0) ** 0.15 + 1e-6
    in_time, in_rows, in_columns = (
        _soft_cells(activity.sum(axes), count)
        for axes, count in zip(((2, 3), (1, 3), (1, 2)), _CELLS, strict=True)
    )
    clips, frames = activity.shape[:2]
    channels = []
    for vectors in (fields, *(np.array(np.gradient(part, axis=(3, 2))) for part in fields)):
        size = np.sqrt(np.square(vectors).sum(0)) + 1e-9
        votes = np.maximum(np.tensordot(_DIRECTIONS, vectors / size, (0, 0)), 0.01)
        for _ in range(3):  # The cosine to the power 8
            votes *= votes
        votes *= size
        pooled = (in_time @ votes.reshape(8, clips, frames, -1)).reshape(8, clips, -1, _GRID, _GRID)
        pooled = in_rows[:, None] @ pooled @ in_columns.swapaxes(1, 2)[:, None]
        roots = np.sqrt(np.moveaxis(pooled, 0, -1) + _STILL / 8)
        channels.append(unit(roots.reshape(clips, -1)).reshape(roots.shape) / 3**0.5)
    return np.stack(channels, 1)


def flow_histograms(values: np.ndarray) -> np.ndarray:
    """(clips, frames, dim) -> (clips, 2, 1440): unit vectors of each clip and its mirror image."""
    blocks = (values[start : start + _BLOCK] for start in range(0, len(values), _BLOCK))
    plain = np.concatenate([_histograms(_fields(block)) for block in blocks])
    # A mirror also reverses rightward movement, which turns its gradient upside down instead.
    bins = (_LEFT_RIGHT, _TOP_BOTTOM, _LEFT_RIGHT)
    mirrored = np.stack([plain[:, c, :, :, ::-1][..., order] for c, order in enumerate(bins)], 1)
    return np.stack([plain, mirrored], 1).reshape(len(values), 2, -1)


def net_movement(values: np.ndarray) -> np.ndarray:
    """(clips, 2): the net shares of all movement that go right and down, from -1 to 1."""
    fields = _fields(values).reshape(2, len(values), -1)
    return (fields.mean(2) / (np.sqrt(np.square(fields).sum(0)).mean(1) + _STILL)).T
