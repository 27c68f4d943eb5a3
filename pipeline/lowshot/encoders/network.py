"""What every visual model is turned into: a module from uint8 frames to one vector a frame."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from lowshot.encoders.preprocessing import Normalize, Preprocessing
from lowshot.encoders.probes import probe_frames

Embed = Callable[[Any, torch.Tensor], torch.Tensor]


class Network(NamedTuple):
    """What a loader returns.

    `embed(backbone, pixels)` maps normalised (frames, 3, size, size) to (frames, dim). For a video
    model it maps (windows, frames, 3, size, size) to (windows, frames, dim).
    """

    backbone: torch.nn.Module
    embed: Embed
    preprocessing: Preprocessing | None = None  # if not that of the processor in its folder


class FrameEncoder(torch.nn.Module):
    gflops = 0.0  # a frame
    reference: np.ndarray  # the features of `probes`, in fp32 on the CPU

    def __init__(
        self, network: Network, preprocessing: Preprocessing, window: int | None = None
    ) -> None:
        """A video model reads a `window` of so many frames together."""
        super().__init__()
        self.backbone, self.embed, self.window = network.backbone, network.embed, window
        self.preprocessing, self.size = preprocessing, preprocessing.size
        self.normalize = Normalize(preprocessing)

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        """(frames, size, size, 3) uint8 -> (frames, dim). A video model takes whole windows."""
        pixels = self.normalize(frames)
        if self.window is None:
            return self.embed(self.backbone, pixels).flatten(1)
        return self.embed(self.backbone, pixels.unflatten(0, (-1, self.window))).flatten(0, 1)

    def probes(self) -> np.ndarray:
        """Frames to test it on. For a video model they are one window of a camera's pan."""
        pictures = probe_frames(self.size)
        if self.window is None:
            return pictures
        return np.stack([np.roll(pictures[0], 2 * step, 1) for step in range(self.window)])
