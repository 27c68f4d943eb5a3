"""The options of the token-wise heads."""

from typing import Literal

from lowshot.base.schema import Count, Natural, Positive, Weight
from lowshot.heads.base import HeadOptions

Interaction = Literal["weighted", "token-wise", "mean"]


class WtiOptions(HeadOptions):
    epochs: Count = 30
    batch: Count = 32
    learning_rate: Positive = 1e-3
    weight_decay: Weight = 0.2
    temperature: Positive = 0.01
    hidden: Count = 128  # of the weight networks
    adapter: Natural = 16  # the rank of the residual maps that stand in for fine-tuning
