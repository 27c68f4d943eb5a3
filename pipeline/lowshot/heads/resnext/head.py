"""The third paper's network on a pose descriptor or on pixels, with text-to-pose transfer.

Each tracked person goes through the network, and a clip is the mean of its people. With transfer,
a second network reads sentences about the classes, both share the classifier, and Deep CORAL aligns
their features (Eq. 4 to 7). Text is used in training only. docs/methods.md lists our departures.
"""

from typing import Any

import numpy as np

from lowshot.heads.base import Head, Inputs, Lesson, Scope, Scorer, Stream
from lowshot.heads.resnext.options import ResNextOptions
from lowshot.pose.body25 import as_tracks
from lowshot.pose.descriptors import DESCRIPTORS
from lowshot.training.params import Fitted, Weights


class ResNext(Head):
    Options = ResNextOptions
    scope = Scope(
        ("classes",),
        ("pose", "pixels"),
        several_streams=False,
        reads_support=False,
        few_shot_text=False,
        own_generator=True,
    )

    def __init__(self, options: Any = None) -> None:
        super().__init__(options)
        self.text = "none" if self.options.transfer == "none" else "any"

    def describe(self, frames: np.ndarray) -> np.ndarray:
        """Pixels, with a clip's frames as channels: (clips, 1, frames x 3, size, size)."""
        side = round((frames.shape[2] / 3) ** 0.5)
        images = frames.reshape(*frames.shape[:2], side, side, 3).transpose(0, 1, 4, 2, 3)
        return images.reshape(len(frames), 1, -1, side, side).astype(np.float16)

    def describe_stream(self, block: Stream) -> np.ndarray:
        """(clips, people, channels, frames, joints). The last channel masks the missing joints."""
        if block.kind == "pixels":
            return self.describe(block.values)
        values = DESCRIPTORS[self.options.descriptor](as_tracks(block.values))
        found = np.isfinite(values).all(-1, keepdims=True)
        masked = np.concatenate([np.where(found, values, 0), found], -1)
        return masked.transpose(0, 2, 4, 1, 3).astype(np.float16)

    def fit(self, lesson: Lesson) -> Fitted:
        from lowshot.heads.resnext.fitting import fit

        return fit(lesson, self.options)

    def explain(self, inputs: Inputs, weights: Weights, clip: int, label: int) -> Weights:
        from lowshot.heads.resnext.networks import restored

        if any(stream.kind == "pixels" for stream in inputs.streams.values()):
            return {}
        model = restored(inputs, self.options, weights)
        return {"heat": model.heat_map(inputs.visual[clip], label)}

    def scorer(self, inputs: Inputs, weights: Weights, *, zero_shot: bool) -> Scorer:
        from lowshot.heads.resnext.networks import restored

        return restored(inputs, self.options, weights).scorer(inputs)
