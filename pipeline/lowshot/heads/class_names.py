"""Class names alone: the cosine between a clip's mean frame and each class's text (as in CLIP)."""

from lowshot.heads.base import Head, Inputs, Scope, Scorer
from lowshot.heads.similarity import Cosines
from lowshot.training.params import Weights


class ClassNames(Head):
    text = "aligned"
    zero_shot = True
    scope = Scope(kinds=("visual",), reads_support=False)

    def scorer(self, inputs: Inputs, weights: Weights, *, zero_shot: bool) -> Scorer:
        cosines = Cosines(inputs.aligned.values, inputs.class_text)
        return lambda episodes: cosines(episodes.query, episodes.classes)
