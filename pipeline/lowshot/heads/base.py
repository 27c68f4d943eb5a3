"""What a head is given, and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from lowshot.base.schema import Section
from lowshot.splits.episodes import Episodes
from lowshot.training.params import Fitted, TrainParams, Weights

# Queries times classes in one call of a scorer, which bounds its memory.
_SCORES_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class Inputs:
    """One meta-set as arrays, which episodes index. It holds no labels."""

    visual: np.ndarray  # (clips, ...), as the head's `describe` left them
    class_text: np.ndarray | None = None  # (classes, dim)
    clip_text: np.ndarray | None = None  # (clips, dim); to be read for support clips only


@dataclass(frozen=True)
class Labelled:
    inputs: Inputs
    episodes: Episodes
    answers: np.ndarray  # (episodes, queries)

    def accuracy(self, scorer: "Scorer") -> float:
        return 100 * float((predict(scorer, self.episodes) == self.answers).mean())


@dataclass(frozen=True)
class Lesson:
    """All that a head may learn from. Test classes are not in it."""

    base: Labelled
    validation: Labelled
    zero_shot: bool
    params: TrainParams
    seed: int
    advance: Callable[[float], object]  # takes the share of the run that was just done


Scorer = Callable[[Episodes], np.ndarray]
"""A batch of episodes -> (episodes, queries, way) scores; the highest wins."""


class NoOptions(Section):
    pass


class Head(ABC):
    Options: ClassVar[type[Section]] = NoOptions
    # "aligned": the text must come from the visual encoder's own text tower.
    text: ClassVar[Literal["none", "any", "aligned"]] = "none"
    few_shot: ClassVar[bool] = True
    zero_shot: ClassVar[bool] = False
    # Whether few-shot scoring reads the test classes' text. Zero-shot scoring always does.
    few_shot_reads_text: ClassVar[bool] = False
    # Whether a query's score depends on the other queries.
    transductive: ClassVar[bool] = False
    trains: ClassVar[bool] = False

    def __init__(self, options: Any = None) -> None:
        self.options = self.Options() if options is None else options

    @classmethod
    def takes(cls, shot: int) -> bool:
        return cls.few_shot if shot else cls.zero_shot

    @property
    def fits_one_shot(self) -> bool:
        """Whether a trained model serves only the number of examples that it was trained with."""
        return False

    def describe(self, frames: np.ndarray) -> np.ndarray:
        """(clips, frames, dim) float32 -> what the head keeps of each clip."""
        return frames.mean(1)

    def fit(self, lesson: Lesson) -> Fitted:
        raise NotImplementedError(f"{type(self).__name__} does not train")

    def latent(self, inputs: Inputs, weights: Weights) -> np.ndarray | None:
        """(clips, dim) in the space that the head has learned, for the report's plots."""
        return None

    @abstractmethod
    def scorer(self, inputs: Inputs, weights: Weights, *, zero_shot: bool) -> Scorer:
        """Do the work for each clip once. A zero-shot episode's support lends only its text."""


def predict(scorer: Scorer, episodes: Episodes) -> np.ndarray:
    """(episodes, queries): the winning position in each query's episode."""
    step = max(_SCORES_AT_ONCE // (episodes.query.shape[1] * episodes.classes.shape[1]), 1)
    winners = []
    for start in range(0, len(episodes), step):
        scores = scorer(episodes[start : start + step])
        if np.isnan(scores).any():
            raise FloatingPointError("a head gave NaN scores")
        winners.append(scores.argmax(-1).astype(np.int16))
    return np.concatenate(winners)
