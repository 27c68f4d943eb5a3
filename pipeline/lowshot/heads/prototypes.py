"""Prototypes: the cosine between a query and the mean of a class's examples.

After Snell et al. 2017 and SimpleShot (Wang et al. 2019). A clip is the unit-length mean of its
frames. Nothing is trained.
"""

from lowshot.heads.base import Head, Inputs, Scorer
from lowshot.heads.similarity import Cosines
from lowshot.training.params import Weights


class Prototypes(Head):
    def scorer(self, inputs: Inputs, weights: Weights, *, zero_shot: bool) -> Scorer:
        return Cosines(inputs.visual).to_prototypes
