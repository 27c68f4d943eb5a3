"""CADA-VAE (Schönfeld et al. 2019) and SS-CADA-VAE, its semi-supervised form for video.

Two VAEs share a latent space. A class is a Gaussian made from its support (Eq. 6), and a query
goes to the class with the least KL divergence (Eq. 8 to 10). The loss is Eq. 11; CADA-VAE is the
same without L_SS. docs/methods.md lists where we depart from the paper.
"""

from typing import ClassVar, Literal

import numpy as np

from lowshot.base.schema import Count, Positive, Share, Weight
from lowshot.heads.base import Head, HeadOptions, Inputs, Lesson, Scorer
from lowshot.training.params import Fitted, Weights


class CadaOptions(HeadOptions):
    """The defaults are section 4.7's. Starts and ends are shares of the epochs."""

    alpha: Weight = 1.5
    alpha_start: Share = 0.2
    alpha_end: Share = 0.75
    beta: Weight = 3.0
    beta_start: Share = 0.1
    beta_end: Share = 0.3
    kl_weight: Weight = 0.25
    learning_rate: Positive = 1e-3
    latent: Count = 64
    visual_hidden: Count | None = None  # half of the feature size
    text_hidden: Count = 512
    reconstruction: Literal["l2", "l1"] = "l2"
    class_variance: Literal["mean", "moments"] = "mean"
    scaling: Literal["minmax", "standard", "none"] = "minmax"


class SsCadaOptions(CadaOptions):
    gamma: Weight = 1.0
    temperature: Positive = 1.0


class CadaVae(Head):
    Options: ClassVar[type[HeadOptions]] = CadaOptions
    protocols = ("episodes",)
    reads = ("visual", "joined")
    text = "any"
    zero_shot = True
    trains = True

    @property
    def fits_one_shot(self) -> bool:
        # Eq. 6 narrows a class with each example. A model trained on wider ones falls to chance.
        return self.options.class_variance == "mean"

    def fit(self, lesson: Lesson) -> Fitted:
        from lowshot.heads.vae.fitting import fit

        return fit(lesson, SsCadaOptions(**{"gamma": 0.0, **self.options.model_dump()}))

    def latent(self, inputs: Inputs, weights: Weights) -> np.ndarray:
        from lowshot.heads.vae.scoring import encode

        return encode(inputs.visual, weights, "visual").mean.numpy()

    def scorer(self, inputs: Inputs, weights: Weights, *, zero_shot: bool) -> Scorer:
        from lowshot.heads.vae.scoring import make_scorer

        return make_scorer(inputs, weights, zero_shot, self.options.class_variance)


class SsCadaVae(CadaVae):
    Options = SsCadaOptions
