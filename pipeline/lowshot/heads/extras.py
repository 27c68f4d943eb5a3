"""Methods that a head may add. Nothing requires them, and no class need inherit from these."""

from typing import Protocol, runtime_checkable

import numpy as np

from lowshot.heads.inputs import Inputs
from lowshot.splits.episodes import Episodes
from lowshot.training.params import Weights


@runtime_checkable
class Calibrated(Protocol):
    """Its scores are log probabilities, and it can test its own examples without refitting."""

    def left_out_scores(self, inputs: Inputs, weights: Weights, episode: Episodes) -> np.ndarray:
        """(way, shot, way): each example of one episode, with its whole source group left out."""


@runtime_checkable
class Memorises(Protocol):
    def memorise(self, inputs: Inputs, weights: Weights, episode: Episodes) -> Weights:
        """Work on one episode's examples once. `Classifier` hands the result to `scorer` as its
        weights, with these examples as the first clips of the inputs and new queries after them.
        """


@runtime_checkable
class HasLatentSpace(Protocol):
    def latent(self, inputs: Inputs, weights: Weights) -> np.ndarray:
        """(clips, dim) in the space that the head has learned, for the report's plots."""


@runtime_checkable
class Explains(Protocol):
    def explain(self, inputs: Inputs, weights: Weights, clip: int, label: int) -> Weights:
        """What it weighted in one clip, for the report's pictures."""
