"""The baseline that every result file carries: plain prototypes on the same features.

It is not the head `prototypes`, so that an edit of that head reruns no other experiment.
"""

from lowshot.heads.base import Head, Inputs, Scorer
from lowshot.heads.similarity import Cosines
from lowshot.training.params import Weights


class Baseline(Head):
    def scorer(self, inputs: Inputs, weights: Weights, *, zero_shot: bool) -> Scorer:
        return Cosines(inputs.visual).to_prototypes
