"""What a head is given, and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

import numpy as np

from lowshot.base.console import Advance
from lowshot.base.schema import Section
from lowshot.pose.descriptors import Descriptor, frame_features
from lowshot.splits.episodes import Episodes
from lowshot.training.params import Fitted, TrainParams, Weights

# The numbers that one call of a scorer may hold, which bounds its memory.
_AT_ONCE = 1 << 23
NO_ANSWER = -1

Protocol = Literal["episodes", "classes"]
Scorer = Callable[[Episodes], np.ndarray]
"""A batch of episodes -> (episodes, queries, way) scores; the highest wins."""


@dataclass(frozen=True)
class Wordings:
    """Every wording of every class: templates filled in, and descriptions."""

    tokens: np.ndarray  # (wordings, tokens, dim); the first token is the whole wording
    mask: np.ndarray  # (wordings, tokens); false for padding
    label: np.ndarray  # (wordings,)


@dataclass(frozen=True)
class Inputs:
    """Clips and classes as arrays, which episodes index. It holds no clip's label."""

    visual: np.ndarray  # (clips, ...), as the head's `describe` left them
    class_text: np.ndarray | None = None  # (classes, dim)
    clip_text: np.ndarray | None = None  # (clips, dim); to be read for support clips only
    wordings: Wordings | None = None
    views: list[np.ndarray] = field(default_factory=list)  # augmented `visual`, for training only
    absent: np.ndarray | None = None  # (clips,): those in which no pose was found


@dataclass(frozen=True)
class Labelled:
    inputs: Inputs
    episodes: Episodes
    answers: np.ndarray  # (episodes, queries)

    def accuracy(self, scorer: Scorer) -> float:
        if not self.answers.size:
            return 0.0
        predicted = predict(scorer, self.episodes, self.inputs.absent)
        return 100 * float((predicted == self.answers).mean())

    def examples(self) -> tuple[np.ndarray, np.ndarray]:
        """Each clip of the episodes once, and its class, for heads that learn from labels."""
        label, episodes = np.full(len(self.inputs.visual) + 1, -1), self.episodes
        label[episodes.support] = episodes.classes[..., None]
        label[episodes.query] = np.take_along_axis(episodes.classes, self.answers, 1)
        known = label[:-1] >= 0
        rows = np.flatnonzero(known if self.inputs.absent is None else known & ~self.inputs.absent)
        return rows, label[rows]


@dataclass(frozen=True)
class Lesson:
    """All that a head may learn from. No test clip is in it."""

    base: Labelled
    validation: Labelled
    zero_shot: bool
    params: TrainParams
    seed: int
    advance: Advance


class HeadOptions(Section):
    descriptor: Descriptor = "motion"  # for pose features


class Head(ABC):
    Options: ClassVar[type[HeadOptions]] = HeadOptions
    # "episodes" tests unseen classes, and "classes" unseen clips of all classes at once.
    protocols: ClassVar[tuple[Protocol, ...]] = ("episodes", "classes")
    # The kinds of features that it takes.
    reads: ClassVar[tuple[str, ...]] = ("visual", "pose", "joined", "pixels")
    few_shot: ClassVar[bool] = True
    zero_shot: ClassVar[bool] = False
    # Whether few-shot scoring reads the test classes' text. Zero-shot scoring always does.
    few_shot_reads_text: ClassVar[bool] = False
    # Whether a query's score depends on the other queries.
    transductive: ClassVar[bool] = False
    trains: ClassVar[bool] = False
    reads_views: ClassVar[bool] = False
    # "aligned": the text must come from the visual encoder's own text tower.
    text: Literal["none", "any", "aligned"] = "none"

    def __init__(self, options: Any = None) -> None:
        self.options: Any = self.Options() if options is None else options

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

    def describe_pose(self, tracks: np.ndarray) -> np.ndarray:
        """The same for (clips, frames, people, 25, 3) keypoints."""
        return self.describe(frame_features(tracks, self.options.descriptor))

    def fit(self, lesson: Lesson) -> Fitted:
        raise NotImplementedError(f"{type(self).__name__} does not train")

    def latent(self, inputs: Inputs, weights: Weights) -> np.ndarray | None:
        """(clips, dim) in the space that the head has learned, for the report's plots."""
        return None

    def explain(self, inputs: Inputs, weights: Weights, clip: int, label: int) -> Weights:
        """What it weighted in one clip, for the report's pictures."""
        return {}

    @abstractmethod
    def scorer(self, inputs: Inputs, weights: Weights, *, zero_shot: bool) -> Scorer:
        """Do the work for each clip once. A zero-shot episode's support lends only its text."""


def in_chunks(score: Scorer, load: Callable[[int, int], int]) -> Scorer:
    """Bound the memory of a scorer that holds `load(way, shot)` numbers for each query."""

    def chunked(episodes: Episodes) -> np.ndarray:
        room = max(_AT_ONCE // max(load(*episodes.support.shape[1:]), 1), 1)
        queries = episodes.query.shape[1]
        step, rows = max(room // queries, 1), []
        for start in range(0, len(episodes), step):
            part = episodes[start : start + step]
            cuts = (part.query[:, first : first + room] for first in range(0, queries, room))
            rows.append(np.hstack([score(replace(part, query=cut)) for cut in cuts]))
        return np.concatenate(rows)

    return chunked


def scores_of(scorer: Scorer, episodes: Episodes, absent: np.ndarray | None = None) -> np.ndarray:
    """Minus infinity for a query with no pose, and for a class with no example that has one."""
    if absent is not None:
        episodes = replace(
            episodes, support=np.where(absent[episodes.support], -1, episodes.support)
        )
    scores = scorer(episodes)
    if absent is not None:
        unseen = (episodes.shots == 0) & bool(episodes.support.shape[2])
        scores = np.where(absent[episodes.query][..., None] | unseen[:, None], -np.inf, scores)
    if np.isnan(scores).any():
        raise FloatingPointError("a head gave NaN scores")
    return scores


def winners(scores: np.ndarray) -> np.ndarray:
    best = scores.argmax(-1).astype(np.int16)
    if (lost := scores == -np.inf).any():
        best[lost.all(-1)] = NO_ANSWER
    return best


def predict(scorer: Scorer, episodes: Episodes, absent: np.ndarray | None = None) -> np.ndarray:
    """(episodes, queries): the winning position in each query's episode."""
    step = max(_AT_ONCE // 64 // (episodes.query.shape[1] * episodes.classes.shape[1]), 1)
    parts = (episodes[start : start + step] for start in range(0, len(episodes), step))
    return np.concatenate([winners(scores_of(scorer, part, absent)) for part in parts])
