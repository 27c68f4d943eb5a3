"""How alike two clips are in their scene, in what changes and in flow, by fusion's own cues."""

from dataclasses import dataclass

import numpy as np

from lowshot.heads.fusion.cues import KINDS, describe_cues
from lowshot.heads.streams import Stream
from lowshot.labelling.labeller import Footage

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


def aspects_in(cues: Cues) -> list[str]:
    return [name for name, aspect in ASPECTS.items() if aspect.cues[0] in cues]


def similarities(a: Cues, rows: np.ndarray, b: Cues, columns: np.ndarray) -> np.ndarray:
    """(rows, columns, aspects), each at most 1."""

    def of_aspect(aspect: str) -> np.ndarray:
        names = [name for name in ASPECTS[aspect].cues if name in a]
        pairs = [KINDS[n].compare(a[n][rows][None], b[n][columns][None])[0] for n in names]
        return np.average(pairs, 0, [KINDS[name].weight for name in names])

    return np.stack([of_aspect(aspect) for aspect in aspects_in(a)], 2)
