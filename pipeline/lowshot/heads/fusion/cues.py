"""The cues of every kind of stream: what is kept of a clip, and how two clips are compared."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lowshot.heads.flow_descriptors import flow_histograms, is_flow_grid, net_movement
from lowshot.heads.frame_pairs import ClipPairs, Compare
from lowshot.heads.fusion.frame_cues import frame_cues
from lowshot.heads.inputs import Inputs
from lowshot.heads.streams import Stream
from lowshot.pose.body25 import as_tracks
from lowshot.pose.descriptors import Descriptor, frame_features

_FLOW_SHARPNESS, _POSE_SHARPNESS = 4.0, 10.0
_MEAN_ALONE = 1.1  # the weight of the mean frame where it is the only cue of appearance

Lookup = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""(episodes, m) and (episodes, n) indices -> a new (episodes, m, n) array"""


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a @ b.swapaxes(1, 2)


def _covariances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The inner product of the matrices Z'Z, from their factors Z."""
    (episodes, m, rank, dim), n = a.shape, b.shape[1]
    products = _dot(a.reshape(episodes, -1, dim), b.swapaxes(1, 2).reshape(episodes, -1, dim))
    products = products.reshape(episodes, m, rank * rank, n)
    return np.einsum("emrn,emrn->emn", products, products)


def _either_way_round(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """A Gaussian kernel, summed over a clip and its mirror image, and scaled to 1 for itself."""

    def gaussian(cosines: np.ndarray) -> np.ndarray:
        return np.exp(_FLOW_SHARPNESS * (cosines - 1))

    both = gaussian(_dot(a[:, :, 0], b[:, :, 0])) + gaussian(_dot(a[:, :, 0], b[:, :, 1]))
    of_a, of_b = (1 + gaussian(np.einsum("end,end->en", x[:, :, 0], x[:, :, 1])) for x in (a, b))
    return both / np.sqrt(of_a[:, :, None] * of_b[:, None])


def _by_distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    squared = np.square(a).sum(2)[:, :, None] + np.square(b).sum(2)[:, None] - 2 * _dot(a, b)
    return np.exp(-_POSE_SHARPNESS * squared.clip(0))


@dataclass(frozen=True)
class CueKind:
    compare: Compare  # a positive definite kernel, at most 1
    weight: float  # before any example is seen
    options: tuple[str, ...]  # the head's options that scale it


KINDS = {
    "mean": CueKind(_dot, 0.15, ("appearance",)),
    "actions": CueKind(_dot, 0.35, ("appearance",)),
    "change": CueKind(_covariances, 1.1, ("motion",)),
    "time": CueKind(_dot, 0.1, ("motion",)),
    "histograms": CueKind(_either_way_round, 0.4, ("motion", "flow")),
    "vertical": CueKind(_dot, 0.065, ("motion", "flow")),
    "sideways": CueKind(_dot, 0.008, ("motion", "flow")),
    "statistics": CueKind(_by_distance, 1.0, ("motion",)),
}


def describe_cues(block: Stream, descriptor: Descriptor = "motion") -> dict[str, np.ndarray]:
    """Each cue's values for some clips of one stream. `KINDS[name].compare` compares them."""
    values = block.values
    if block.kind == "flow" and is_flow_grid(values):
        sideways, vertical = np.hsplit(np.tanh(3 * net_movement(values)), 2)
        return {"histograms": flow_histograms(values), "vertical": vertical, "sideways": sideways}
    if block.kind != "pose":
        return frame_cues(values, block.text_space)
    from lowshot.pose.statistics import statistics

    tracks, descriptor = as_tracks(values), block.descriptor or descriptor
    parts = statistics(tracks, descriptor)
    # Every kind of statistic counts the same, however many numbers it has.
    summary = np.hstack([part / np.sqrt(part.shape[1] * len(parts)) for part in parts])
    return frame_cues(frame_features(tracks, descriptor), "") | {"statistics": summary}


def as_records(fields: dict[str, np.ndarray]) -> np.ndarray:
    """One structured array with a record for each clip, as a head may keep only one array."""
    layout = [(name, np.float16, values.shape[1:]) for name, values in fields.items()]
    records = np.empty(len(next(iter(fields.values()))), layout)
    for name, values in fields.items():
        records[name] = values
    return records


@dataclass(frozen=True)
class Cue:
    """One kind of cue, in one stream."""

    name: str
    pairs: Lookup
    present: np.ndarray  # (clips,)
    weight: float
    aligned: bool  # whether its stream is the one that the text is compared with


def cues_of(inputs: Inputs) -> list[Cue]:
    cues = []
    for stream in inputs.streams.values():
        names = [name for name in stream.values.dtype.names or () if name in KINDS]
        present = np.ones(len(inputs), bool) if stream.missing is None else ~stream.missing
        aligned = inputs.class_text is not None and stream is inputs.aligned
        for name in names:
            weight = KINDS[name].weight
            if name == "mean" and "actions" not in names and stream.kind != "pose":
                weight = _MEAN_ALONE
            pairs = ClipPairs(stream.values[name], KINDS[name].compare)
            cues.append(Cue(name, pairs, present, weight * stream.weight**2, aligned))
    return cues
