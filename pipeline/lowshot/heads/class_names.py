"""Class names alone: the cosine between a clip's mean frame and each class's text (as in CLIP)."""

from lowshot.heads.base import Head, Inputs, Scorer
from lowshot.heads.similarity import Cosines
from lowshot.training.params import Weights


class ClassNames(Head):
    text = "aligned"
    few_shot = False
    zero_shot = True

    def scorer(self, inputs: Inputs, weights: Weights, *, zero_shot: bool) -> Scorer:
        cosines = Cosines(inputs.visual, inputs.class_text)
        return lambda episodes: cosines(episodes.query, episodes.classes)
