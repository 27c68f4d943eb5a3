"""Class names alone: the cosine between a clip's mean frame and each class's text (as in CLIP)."""

from lowshot.heads.base import Head, Inputs, Scorer
from lowshot.heads.similarity import text_cosines
from lowshot.training.params import Weights


class ClassNames(Head):
    text = "aligned"
    few_shot = False
    zero_shot = True
    reads = ("visual", "joined")

    def scorer(self, inputs: Inputs, weights: Weights, *, zero_shot: bool) -> Scorer:
        cosines = text_cosines(inputs.visual, inputs)
        return lambda episodes: cosines(episodes.query, episodes.classes)
