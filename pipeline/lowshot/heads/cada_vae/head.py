"""CADA-VAE (Schönfeld et al. 2019) and SS-CADA-VAE, its semi-supervised form for video.

Two VAEs share a latent space. A class is a Gaussian made from its support (Eq. 6), and a query
goes to the class with the least KL divergence (Eq. 8 to 10). The loss is Eq. 11; CADA-VAE is the
same without L_SS. docs/ss-cada-vae.md lists where we depart from the paper.
"""

from typing import Any, ClassVar

import numpy as np

from lowshot.heads.base import Head, HeadOptions, Inputs, Lesson, Scope, Scorer
from lowshot.heads.cada_vae.options import CadaOptions, SsCadaOptions
from lowshot.training.params import Fitted, Weights


class CadaVae(Head):
    Options: ClassVar[type[HeadOptions]] = CadaOptions
    text = "any"
    zero_shot = True

    def __init__(self, options: Any = None) -> None:
        super().__init__(options)
        # Eq. 6 narrows a class with each example. A model trained on wider ones falls to chance.
        per_shot = self.options.chosen("class_variance") == "mean"
        self.scope = Scope(
            ("episodes",),
            ("visual",),
            few_shot_text=False,
            model_per_shot=per_shot,
            own_generator=True,
        )

    def fit(self, lesson: Lesson) -> Fitted:
        from lowshot.heads.cada_vae.fitting import fit

        return fit(lesson, SsCadaOptions(**{"gamma": 0.0, **self.options.model_dump()}))

    def latent(self, inputs: Inputs, weights: Weights) -> np.ndarray:
        from lowshot.heads.cada_vae.scoring import encode

        return encode(inputs.visual, weights, "visual").mean.numpy()

    def scorer(self, inputs: Inputs, weights: Weights, *, zero_shot: bool) -> Scorer:
        from lowshot.heads.cada_vae.scoring import make_scorer

        return make_scorer(inputs, weights, zero_shot, self.options)


class SsCadaVae(CadaVae):
    Options = SsCadaOptions
