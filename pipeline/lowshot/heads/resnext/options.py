"""The options of the pose network."""

from typing import Literal

from lowshot.base.schema import Count, Positive, Weight
from lowshot.heads.base import HeadOptions
from lowshot.pose.descriptors import Descriptor


class ResNextOptions(HeadOptions):
    descriptor: Descriptor = "shand"
    # "shuffled" is the control: the same sentences, with their classes permuted among them.
    transfer: Literal["none", "text", "shuffled"] = "none"
    k: Weight = 0.3  # at the start; it rises to 1
    coral: Weight = 1.0
    epochs: Count = 40
    batch: Count = 20
    learning_rate: Positive = 0.1
    weight_decay: Weight = 5e-4
    channels: Count = 64
    branch_channels: Count = 8
