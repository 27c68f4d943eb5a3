"""Weighted token-wise interaction (the second paper's Eq. 12 to 15), and its two ablations.

Every frame is matched with its nearest token of a class's text, and every token with its nearest
frame; two small networks weigh the matches. It learns from labelled clips: those of the base
classes, or the examples of the all-class protocols. docs/methods.md lists our departures.
"""

from typing import ClassVar, Literal

import numpy as np

from lowshot.base.schema import Count, Natural, Positive, Weight
from lowshot.heads.base import Head, HeadOptions, Inputs, Lesson, Scorer
from lowshot.training.params import Fitted, Weights

Interaction = Literal["weighted", "token-wise", "mean"]


class WtiOptions(HeadOptions):
    epochs: Count = 30
    batch: Count = 32
    learning_rate: Positive = 1e-3
    weight_decay: Weight = 0.2
    temperature: Positive = 0.01
    hidden: Count = 128  # of the weight networks
    adapter: Natural = 16  # the rank of the residual maps that stand in for fine-tuning


class Wti(Head):
    Options = WtiOptions
    text = "aligned"
    few_shot = False
    zero_shot = True
    trains = True
    reads = ("visual", "joined")
    reads_views = True
    interaction: ClassVar[Interaction] = "weighted"

    def describe(self, frames: np.ndarray) -> np.ndarray:
        return frames.astype(np.float16)

    def fit(self, lesson: Lesson) -> Fitted:
        from lowshot.heads.tokens.fitting import fit

        return fit(lesson, self.options, self.interaction)

    def explain(self, inputs: Inputs, weights: Weights, clip: int, label: int) -> Weights:
        from lowshot.heads.tokens.matcher import Matcher

        if self.interaction != "weighted":
            return {}
        return Matcher.of(inputs, self.options, self.interaction, weights).explain(
            inputs, clip, label
        )

    def scorer(self, inputs: Inputs, weights: Weights, *, zero_shot: bool) -> Scorer:
        from lowshot.heads.tokens.matcher import Matcher

        return Matcher.of(inputs, self.options, self.interaction, weights).scorer(inputs)


class TokenWise(Wti):
    """Uniform weights."""

    interaction = "token-wise"


class MeanPooled(Wti):
    """Eq. 1: the cosine between the mean frame and the mean wording."""

    interaction = "mean"
