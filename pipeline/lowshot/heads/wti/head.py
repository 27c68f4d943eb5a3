"""Weighted token-wise interaction (the second paper's Eq. 12 to 15), and its two ablations.

Every frame is matched with its nearest token of a class's text, and every token with its nearest
frame; two small networks weigh the matches. It learns from labelled clips: those of the base
classes, or the examples of the all-class protocols. docs/methods.md lists our departures.
"""

from typing import ClassVar

import numpy as np

from lowshot.heads.base import Head, Inputs, Lesson, Scope, Scorer
from lowshot.heads.wti.options import Interaction, WtiOptions
from lowshot.training.params import Fitted, Weights


class Wti(Head):
    Options = WtiOptions
    text = "aligned"
    zero_shot = True
    scope = Scope(kinds=("visual",), reads_support=False, views=True, own_generator=True)
    interaction: ClassVar[Interaction] = "weighted"

    def describe(self, frames: np.ndarray) -> np.ndarray:
        return frames.astype(np.float16)

    def fit(self, lesson: Lesson) -> Fitted:
        from lowshot.heads.wti.fitting import fit

        return fit(lesson, self.options, self.interaction)

    def explain(self, inputs: Inputs, weights: Weights, clip: int, label: int) -> Weights:
        from lowshot.heads.wti.matcher import Matcher

        if self.interaction != "weighted":
            return {}
        return Matcher.of(inputs, self.options, self.interaction, weights).explain(
            inputs, clip, label
        )

    def scorer(self, inputs: Inputs, weights: Weights, *, zero_shot: bool) -> Scorer:
        from lowshot.heads.wti.matcher import Matcher

        return Matcher.of(inputs, self.options, self.interaction, weights).scorer(inputs)


class TokenWise(Wti):
    """Uniform weights."""

    interaction = "token-wise"


class MeanPooled(Wti):
    """Eq. 1: the cosine between the mean frame and the mean wording."""

    interaction = "mean"
