"""The options of the two VAE heads."""

from typing import Literal

from lowshot.base.schema import Count, Positive, Share, Weight
from lowshot.heads.base import HeadOptions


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
