"""How alike two clips are in their scene, in what changes and in flow, by fusion's own cues."""

from dataclasses import dataclass

import numpy as np

from lowshot.heads.fusion.cues import KINDS, describe_cues
from lowshot.heads.streams import Stream
from lowshot.labelling.labeller import NONE, Footage, Labeller

Cues = dict[str, np.ndarray]


@dataclass(frozen=True)
class Aspect:
    cues: tuple[str, ...]  # of fusion, which are summed with their prior weights
    weight: float
    deviation: float  # within a class, as expected before the examples are measured
    # Examples that were staged alike agree better than real events will. So the deviation is at
    # least this share of the mean.
    least: float = 0.0


ASPECTS = {
    "scene": Aspect(("mean",), 1.0, 0.04),
    "actions": Aspect(("actions",), 0.8, 0.1),
    "change": Aspect(("change", "time"), 1.2, 0.05, 0.15),
    "flow": Aspect(("histograms", "vertical", "sideways"), 0.6, 0.08, 0.15),
}
_BLOCK = 256
_NOISE_ENERGY, _STEADY = 10.0, 0.05  # The second is a correlation between successive rows.


def streams_of(footage: Footage, text_space: str) -> dict[str, Stream]:
    streams = {"visual": Stream(footage.frames, text_space=text_space)}
    return streams | ({} if footage.flow is None else {"flow": Stream(footage.flow, "flow")})


def describe(footage: Footage, text_space: str) -> Cues:
    parts: dict[str, list[np.ndarray]] = {}
    for at in range(0, len(footage), _BLOCK):
        for stream in streams_of(footage[at : at + _BLOCK], text_space).values():
            block = Stream(stream.values.astype(np.float32), stream.kind, None, stream.text_space)
            for cue, values in describe_cues(block).items():
                parts.setdefault(cue, []).append(values.astype(np.float32))
    return {cue: np.concatenate(values) for cue, values in parts.items()}


def energy_of(flow: np.ndarray) -> np.ndarray:
    """(..., rows, dim) -> (..., rows). The last value of a row is a constant."""
    return np.square(flow[..., :-1], dtype=np.float32).sum(-1)


def is_still(flow: np.ndarray | None) -> bool:
    """Whether nothing moves in most of these clips. Without flow, something is taken to move.

    Noise gives a little flow too, but unlike a small mover's, it does not go on in one direction.
    """

    def moves(rows: np.ndarray) -> bool:
        values, energy = rows[:-1, :-1].astype(np.float32), energy_of(rows)
        goes_on = (values[1:] * values[:-1]).sum() > _STEADY * energy.sum()
        return bool(energy.max() > _NOISE_ENERGY or goes_on)

    return flow is not None and 2 * sum(map(moves, flow)) < len(flow)


def still_classes(labeller: Labeller) -> np.ndarray:
    """(classes,): those such as "door open"."""
    still, examples = np.zeros(len(labeller.classes), bool), labeller.examples
    if examples and examples.flow is not None:
        for number in range(labeller.taught):
            still[number] = is_still(examples.flow[examples.label == number])
    return still & (np.array(labeller.classes) != NONE)


def aspects_in(cues: Cues) -> list[str]:
    return [name for name, aspect in ASPECTS.items() if aspect.cues[0] in cues]


def similarities(a: Cues, rows: np.ndarray, b: Cues, columns: np.ndarray) -> np.ndarray:
    """(rows, columns, aspects), each at most 1."""

    def of_aspect(aspect: str) -> np.ndarray:
        names = [name for name in ASPECTS[aspect].cues if name in a]
        pairs = [KINDS[n].compare(a[n][rows][None], b[n][columns][None])[0] for n in names]
        return np.average(pairs, 0, [KINDS[name].weight for name in names])

    return np.stack([of_aspect(aspect) for aspect in aspects_in(a)], 2)
