"""What a head must do, and all that a head's file needs to import. See docs/extending.md."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from lowshot.base.console import Advance
from lowshot.base.schema import Section
from lowshot.heads.flow_descriptors import flow_histograms, is_flow_grid
from lowshot.heads.inputs import Inputs, Wordings
from lowshot.heads.scoring import NO_ANSWER, Scorer, in_chunks, predict
from lowshot.heads.streams import Kind, Stream
from lowshot.pose.body25 import as_tracks
from lowshot.pose.descriptors import Descriptor, frame_features
from lowshot.splits.episodes import Episodes
from lowshot.training.params import Fitted, TrainParams, Weights

__all__ = [
    "NO_ANSWER",
    "Fitted",
    "Head",
    "HeadOptions",
    "Inputs",
    "Labelled",
    "Lesson",
    "Scope",
    "Scorer",
    "Stream",
    "Wordings",
    "in_chunks",
    "predict",
]

# "episodes" tests unseen classes, and "classes" unseen clips of all classes at once.
Protocol = Literal["episodes", "classes"]


@dataclass(frozen=True)
class Labelled:
    """Episodes with their answers."""

    inputs: Inputs
    episodes: Episodes
    answers: np.ndarray  # (episodes, queries): each query's class, as a position in its episode
    labels: np.ndarray | None = None  # (clips,): the class of every clip, also of those not drawn

    def accuracy(self, scorer: Scorer) -> float:
        if not self.answers.size:
            return 0.0
        predicted = predict(scorer, self.episodes, self.inputs.missing)
        return 100 * float((predicted == self.answers).mean())

    def examples(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows of all usable clips and their classes, for a head that learns from labels."""
        assert self.labels is not None
        missing = self.inputs.missing
        rows = np.arange(len(self.labels)) if missing is None else np.flatnonzero(~missing)
        return rows, self.labels[rows]


@dataclass(frozen=True)
class Lesson:
    """All that a head may learn from. No test clip is in it."""

    base: Labelled
    validation: Labelled
    zero_shot: bool
    params: TrainParams
    seed: int
    advance: Advance  # moves the progress bar by a share of the training


@dataclass(frozen=True)
class Scope:
    """Where a head departs from the usual. Most heads need none of this."""

    protocols: tuple[Protocol, ...] = ("episodes", "classes")
    kinds: tuple[Kind, ...] = ("visual", "flow", "pose", "pixels")  # One stream must be of these.
    several_streams: bool = True
    reads_support: bool = True  # False: examples reach it only through `fit`, if at all.
    needs_text: bool = True  # False: a head that reads text also works without.
    few_shot_text: bool = True  # False: given examples, it reads no text of the test classes.
    model_per_shot: bool = False  # A trained model serves only the shot that it was trained with.
    views: bool = False  # It trains on augmented views.
    own_generator: bool = False  # It draws from no global generator, so runs may share a process.


class HeadOptions(Section):
    descriptor: Descriptor = "motion"  # for pose features


class Head(ABC):
    """A method of classification. Only `scorer` is required."""

    Options: ClassVar[type[HeadOptions]] = HeadOptions
    # "aligned": the text must come from the visual encoder's own text tower.
    text: Literal["none", "any", "aligned"] = "none"
    zero_shot: ClassVar[bool] = False  # whether it can classify from text alone
    transductive: ClassVar[bool] = False  # whether a query's score depends on the other queries
    scope: Scope = Scope()

    def __init__(self, options: Any = None) -> None:
        self.options: Any = self.Options() if options is None else options

    @property
    def trains(self) -> bool:
        return type(self).fit is not Head.fit

    def describe(self, frames: np.ndarray) -> np.ndarray:
        """(clips, frames, dim) float32 -> what the head keeps of each clip."""
        return frames.mean(1)

    def describe_stream(self, block: Stream) -> np.ndarray:
        """The same for some clips of any stream. Keypoints and flow become descriptors first."""
        if block.kind == "flow" and is_flow_grid(block.values):
            return self.describe(flow_histograms(block.values).mean(1, keepdims=True))
        if block.kind != "pose":
            return self.describe(block.values)
        descriptor = block.descriptor or self.options.descriptor
        return self.describe(frame_features(as_tracks(block.values), descriptor))

    def fit(self, lesson: Lesson) -> Fitted | Weights:
        """Learn the weights that `scorer` gets."""
        return {}

    @abstractmethod
    def scorer(self, inputs: Inputs, weights: Weights, *, zero_shot: bool) -> Scorer:
        """Do the work for each clip once. A zero-shot episode's support lends only its text."""
