"""The examples of a batch of episodes, and the kernels between them and other clips."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lowshot.heads.fusion.cues import Cue


@dataclass(frozen=True)
class Examples:
    """Each episode's examples in one row, with any padding (-1) at its end."""

    rows: np.ndarray  # (episodes, examples)
    labels: np.ndarray  # (episodes, examples): positions in the episode
    way: int

    @classmethod
    def of(cls, support: np.ndarray) -> "Examples":
        count, way, shot = support.shape
        rows = support.reshape(count, -1)
        order = np.argsort(rows < 0, axis=1, kind="stable")[:, : (rows >= 0).sum(1).max(initial=1)]
        return cls(np.take_along_axis(rows, order, 1), order // shot, way)

    @property
    def present(self) -> np.ndarray:
        return self.rows >= 0

    @cached_property
    def one_hot(self) -> np.ndarray:
        """(episodes, examples, way); zeros for padding."""
        is_class = self.labels[..., None] == np.arange(self.way)
        return (is_class & self.present[..., None]).astype(np.float32)

    @property
    def targets(self) -> np.ndarray:
        """(episodes, examples, way): what the regression should give for each example."""
        counts = self.one_hot.sum(1, keepdims=True)
        shares = (counts > 0) / (counts > 0).sum(2, keepdims=True, dtype=np.float32).clip(1)
        return (self.one_hot - shares) * self.present[..., None]

    def same_group(self, group: np.ndarray | None) -> np.ndarray:
        """(episodes, examples, examples). Without groups, each clip is one."""
        groups = self.rows if group is None else group[self.rows]
        groups = np.where(self.present, groups, -1 - np.arange(self.rows.shape[1]))
        return groups[:, :, None] == groups[:, None]


def add_to_diagonal(matrices: np.ndarray, values: np.ndarray | float) -> None:
    np.einsum("...ii->...i", matrices)[...] += values


def _centred(pairs: np.ndarray, has_cue: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Moves the origin to the examples' mean, which is where an example without the cue is."""
    shares = has_cue / has_cue.sum(1, keepdims=True, dtype=np.float32).clip(1)
    pairs -= means[:, None]
    pairs -= pairs @ shares[..., None]
    pairs *= has_cue[:, None]
    return pairs


def among_examples(cue: Cue, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centred (episodes, examples, examples) kernel, and the means that `to_examples` needs."""
    has_cue = cue.present[rows] & (rows >= 0)
    pairs = cue.pairs(rows, rows)
    count = has_cue.sum(1, keepdims=True, dtype=np.float32).clip(1)
    means = (pairs @ has_cue[..., None].astype(np.float32))[..., 0] / count
    kernel = _centred(pairs, has_cue, means)
    kernel *= has_cue[..., None]
    # An example without the cue is as uncertain in it as the others are spread.
    spread = np.einsum("eii->e", kernel)[:, None] / count
    add_to_diagonal(kernel, spread * (~has_cue & (rows >= 0)))
    return kernel, means


def to_examples(cue: Cue, query: np.ndarray, rows: np.ndarray, means: np.ndarray) -> np.ndarray:
    """The centred (episodes, queries, examples) kernel. It is 0 for a query without the cue."""
    kernel = _centred(cue.pairs(query, rows), cue.present[rows] & (rows >= 0), means)
    return kernel * cue.present[query][..., None]
