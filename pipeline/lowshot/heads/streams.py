"""A stream: one kind of feature, such as appearance, flow or pose, for each of many clips."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from lowshot.pose.descriptors import Descriptor

Kind = Literal["visual", "flow", "pose", "pixels"]


@dataclass(frozen=True)
class Stream:
    values: np.ndarray  # (clips, ...); zeros for a missing clip
    kind: Kind = "visual"
    missing: np.ndarray | None = None  # (clips,): for example those in which no pose was found
    text_space: str = ""  # the model whose class texts can be compared with these values
    weight: float = 1.0  # its length where streams are concatenated
    descriptor: Descriptor | None = None  # for a pose stream, in place of the head's option

    def take(self, rows: np.ndarray) -> Stream:
        missing = None if self.missing is None else self.missing[rows]
        return replace(self, values=self.values[rows], missing=missing)


def stacked(parts: Sequence[Stream]) -> Stream:
    """The clips of all the parts, one after the other."""
    missing = np.concatenate(
        [np.zeros(len(p.values), bool) if p.missing is None else p.missing for p in parts]
    )
    values = np.concatenate([part.values for part in parts])
    return replace(parts[0], values=values, missing=missing if missing.any() else None)


def at_frames(values: np.ndarray, count: int) -> np.ndarray:
    """(clips, frames, dim) -> (clips, count, dim), by the nearest frames."""
    return values[:, ((np.arange(count) + 0.5) * values.shape[1] / count).astype(int)]


def concatenated(streams: Sequence[Stream]) -> np.ndarray:
    """Side by side. Within each clip, the streams' lengths are in the ratio of their weights."""
    first = streams[0].values
    if len(streams) == 1:
        return first
    parts = []
    for stream in streams:
        values = stream.values.astype(np.float32)
        if first.ndim == 3:
            values = at_frames(values, first.shape[1])
        lengths = np.linalg.norm(values, axis=-1, keepdims=True)
        length = lengths.mean(tuple(range(1, values.ndim)), keepdims=True)
        parts.append((values * stream.weight / length.clip(1e-12), length / stream.weight))
    # The first stream keeps its own scale, unless it is missing.
    scale = np.where(parts[0][1] > 0, parts[0][1], 1)
    return (scale * np.concatenate([values for values, _ in parts], -1)).astype(first.dtype)
