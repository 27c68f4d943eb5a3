"""The third paper's network on a pose descriptor or on pixels, with text-to-pose transfer.

Each tracked person goes through the network, and a clip is the mean of its people. With transfer,
a second network reads sentences about the classes, both share the classifier, and Deep CORAL aligns
their features (Eq. 4 to 7). Text is used in training only. docs/methods.md lists our departures.
"""

from typing import Any, Literal

import numpy as np

from lowshot.base.schema import Count, Positive, Weight
from lowshot.heads.base import Head, HeadOptions, Inputs, Lesson, Scorer
from lowshot.pose.body25 import MAIN
from lowshot.pose.descriptors import DESCRIPTORS, Descriptor
from lowshot.training.params import Fitted, Weights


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


class ResNext(Head):
    Options = ResNextOptions
    protocols = ("classes",)
    reads = ("pose", "pixels")
    few_shot = False
    trains = True

    def __init__(self, options: Any = None) -> None:
        super().__init__(options)
        self.text = "none" if self.options.transfer == "none" else "any"

    def describe(self, frames: np.ndarray) -> np.ndarray:
        """Pixels, with a clip's frames as channels: (clips, 1, frames x 3, size, size)."""
        side = round((frames.shape[2] / 3) ** 0.5)
        images = frames.reshape(*frames.shape[:2], side, side, 3).transpose(0, 1, 4, 2, 3)
        return images.reshape(len(frames), 1, -1, side, side).astype(np.float16)

    def describe_pose(self, tracks: np.ndarray) -> np.ndarray:
        """(clips, people, channels, frames, joints). The last channel masks the missing joints."""
        values = DESCRIPTORS[self.options.descriptor](tracks)
        found = np.isfinite(values).all(-1, keepdims=True)
        masked = np.concatenate([np.where(found, values, 0), found], -1)
        return masked.transpose(0, 2, 4, 1, 3).astype(np.float16)

    def fit(self, lesson: Lesson) -> Fitted:
        from lowshot.heads.transfer.fitting import fit

        return fit(lesson, self.options)

    def explain(self, inputs: Inputs, weights: Weights, clip: int, label: int) -> Weights:
        from lowshot.heads.transfer.networks import restored

        own = inputs.visual[clip]
        is_pose = own.shape[-1] <= MAIN
        return (
            {"heat": restored(inputs, self.options, weights).heat_map(own, label)}
            if is_pose
            else {}
        )

    def scorer(self, inputs: Inputs, weights: Weights, *, zero_shot: bool) -> Scorer:
        from lowshot.heads.transfer.networks import restored

        return restored(inputs, self.options, weights).scorer(inputs)
