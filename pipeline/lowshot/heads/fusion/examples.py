"""The examples of a batch of episodes, and the kernels between them and other clips."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lowshot.heads.fusion.cues import Cue

_BALANCE = 0.65  # 1 would give all classes' targets the same sum.


@dataclass(frozen=True)
class Examples:
    """Each episode's examples in one row, with any padding (-1) at its end."""

    rows: np.ndarray  # (episodes, examples)
    labels: np.ndarray  # (episodes, examples): positions in the episode
    groups: np.ndarray  # (episodes, examples); each place of padding has one of its own
    way: int

    @classmethod
    def of(cls, support: np.ndarray, group: np.ndarray | None) -> Examples:
        """Without source groups, each clip is one."""
        count, way, shot = support.shape
        rows = support.reshape(count, -1)
        order = np.argsort(rows < 0, axis=1, kind="stable")[:, : (rows >= 0).sum(1).max(initial=1)]
        rows = np.take_along_axis(rows, order, 1)
        groups = np.where(rows >= 0, rows if group is None else group[rows], -1 - order)
        return cls(rows, order // shot, groups, way)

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
        """(episodes, examples, way): one-hot rows, scaled so that no class wins by its size."""
        counts = self.one_hot.sum(1, keepdims=True)
        taught = (counts > 0).sum(2, keepdims=True, dtype=np.float32).clip(1)
        log_counts = np.log(counts.clip(1))
        relative = log_counts - log_counts.sum(2, keepdims=True) / taught
        return self.one_hot * np.exp(-_BALANCE * relative)

    @property
    def same_group(self) -> np.ndarray:
        """(episodes, examples, examples)"""
        return self.groups[:, :, None] == self.groups[:, None]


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
