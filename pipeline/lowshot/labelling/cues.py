"""Our own method: appearance, motion and class names, weighed anew for each task.

Each cue scores a clip against each class:

- Appearance is the cosine to the class's prototype.
- Motion compares what changes within clips. A clip's mean is taken from its frames, which removes
  the scene, and each frame is matched with the nearest of the other clip. Order and position in
  time play no part, so clips need not be trimmed.
- Text is the best cosine that the clip's frames reach with the class's name.

A cue's weight is its gap over its noise squared, as in a linear discriminant, so the sum is about
a log likelihood. The gap is how much higher a clip scores for its own class than for the others.
It is measured on the examples, each left out in turn, and shrunk toward what one example a class
already tells: where classes look no more different than a clip's own frames, appearance says
nothing, and where clips of different classes move alike, motion is repeatable.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lowshot.base.schema import Weight
from lowshot.heads.base import Head, HeadOptions, Inputs, Scope, Scorer, in_chunks
from lowshot.heads.frame_pairs import ClipPairs, frame_cosines, nearest_frames
from lowshot.heads.similarity import Cosines, class_sums, unit
from lowshot.splits.episodes import Episodes
from lowshot.training.params import Weights

# The standard deviation of each cue's score among wrong classes.
_NOISE = {"appearance": 0.065, "motion": 0.05, "text": 0.015}
_TEXT_GAP = 0.04
_PRIOR_CLIPS = 5  # The expected gap counts as much as this many measured ones.
# A class that scores high for the other classes' examples too loses this share of that score.
_OFFSET_SHARE = 0.5
_COMPARED = 16  # examples a class, for motion and the weights
_BLOCK = 256

Pairs = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Cue:
    scores: np.ndarray  # (episodes, queries, way)
    offsets: np.ndarray  # (episodes, 1, way)
    weight: np.ndarray  # (episodes, 1, 1)


def _smoothed(values: np.ndarray, frames: float) -> np.ndarray:
    """Along the frames of (clips, frames, dim), by a Gaussian of this deviation."""
    at = np.arange(values.shape[1], dtype=np.float32)
    kernel = np.exp(-(((at[:, None] - at) / frames) ** 2) / 2)
    return kernel / kernel.sum(1, keepdims=True) @ values


def _to_prototypes(
    pairs: Pairs, episodes: Episodes, own: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The queries' and the examples' scores, where no example is part of its own prototype."""
    rows = episodes.support.reshape(len(episodes), -1)
    among = pairs(rows, rows)
    sums, itself = class_sums(among, episodes), np.diagonal(among, 0, 1, 2)[..., None]
    squared = (sums * own).sum(1, keepdims=True)
    without = (sums - own * itself) / np.sqrt(np.maximum(squared - own * (2 * sums - itself), 1e-6))
    return class_sums(pairs(episodes.query, rows), episodes) / np.sqrt(squared.clip(1e-6)), without


class Cues:
    """What fusion needs of each clip, worked out once."""

    def __init__(self, inputs: Inputs, *, text: bool) -> None:
        means, variety, moving, named = [], [], [], []
        names = unit(inputs.class_text) if text and inputs.class_text is not None else None
        for start in range(0, len(inputs.visual), _BLOCK):
            frames = unit(inputs.visual[start : start + _BLOCK].astype(np.float32))
            means.append(frames.mean(1))
            change = frames - means[-1][:, None]
            variety.append(np.square(change).sum(2).mean(1))
            moving.append(unit(_smoothed(change, 0.7)).astype(np.float16))
            if names is not None:
                aligned = unit(inputs.aligned.values[start : start + _BLOCK].astype(np.float32))
                named.append(_smoothed(aligned @ names.T, 1.0).max(1))
        self.appearance, self.variety = Cosines(np.concatenate(means)), np.concatenate(variety)
        self.motion = ClipPairs(
            np.concatenate(moving), lambda a, b: nearest_frames(frame_cosines(a, b))
        )
        self.text = np.concatenate(named) if named else None

    def __call__(self, episodes: Episodes) -> dict[str, Cue]:
        few = episodes.with_shot(_COMPARED)
        count, way, shot = few.support.shape
        rows, present = few.support.reshape(count, -1), few.present.reshape(count, -1, 1)
        own = np.eye(way, dtype=np.float32).repeat(shot, 0) * present
        others = present - own
        paired = own * (few.shots[:, None] > 1)

        def mean(
            values: np.ndarray, over: np.ndarray, axis: int | tuple[int, int] = (1, 2)
        ) -> np.ndarray:
            return (values * over).sum(axis, keepdims=True) / over.sum(axis, keepdims=True).clip(1)

        def cue(
            name: str, scores: np.ndarray, of_examples: np.ndarray, expected: np.ndarray | float
        ) -> Cue:
            above = of_examples - mean(of_examples, others, 2)
            offsets, measured = mean(above, others, 1), own if name == "text" else paired
            gaps = ((above - _OFFSET_SHARE * offsets) * measured).sum((1, 2), keepdims=True)
            gap = (gaps + _PRIOR_CLIPS * expected) / (
                measured.sum((1, 2), keepdims=True) + _PRIOR_CLIPS
            )
            return Cue(scores, offsets, gap.clip(1e-4) / _NOISE[name] ** 2)

        looks, looks_left_out = _to_prototypes(self.appearance, few, own)
        if shot < episodes.support.shape[2]:
            looks = self.appearance.to_prototypes(episodes)
        apart = 1 - mean(
            class_sums(self.appearance(rows, rows), few) / few.shots.clip(1)[:, None], others
        )
        beyond = (apart - 2 * mean(self.variety[rows][..., None], present)).clip(0)
        moves, moves_left_out = _to_prototypes(self.motion, few, own)
        cues = {
            "appearance": cue("appearance", looks, looks_left_out, 0.01 + 0.8 * beyond),
            "motion": cue("motion", moves, moves_left_out, 0.5 * mean(moves_left_out, others)),
        }
        if self.text is not None:
            at = few.classes[:, None]
            cues["text"] = cue(
                "text",
                self.text[few.query[..., None], at],
                self.text[rows[..., None], at],
                _TEXT_GAP,
            )
        return cues


class FusionOptions(HeadOptions):
    """Factors on the cues' own weights."""

    appearance: Weight = 1.0
    motion: Weight = 1.0
    text: Weight = 1.0


class FusionVisual(Head):
    Options = FusionOptions

    def describe(self, frames: np.ndarray) -> np.ndarray:
        return frames.astype(np.float16)

    def cues(self, inputs: Inputs) -> Cues:
        return Cues(inputs, text=self.text != "none")

    def fused(self, cues: dict[str, Cue], weights: Weights) -> np.ndarray:
        total = np.float32(0)
        for name, cue in cues.items():
            factor, share = weights.get(name, (1.0, _OFFSET_SHARE))
            total = total + getattr(self.options, name) * factor * cue.weight * (
                cue.scores - share * cue.offsets
            )
        return np.asarray(total)

    def scorer(self, inputs: Inputs, weights: Weights, *, zero_shot: bool) -> Scorer:
        cues = self.cues(inputs)
        return in_chunks(
            lambda episodes: self.fused(cues(episodes), weights),
            lambda way, shot: min(way * shot, 256),
        )


class Fusion(FusionVisual):
    text = "aligned"
    scope = Scope(needs_text=False)
