"""Choosing how a visual encoder runs."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from lowshot.encoders.devices import choose_device
from lowshot.encoders.recipe import Precision
from lowshot.encoders.weights import Weights


class Runtime(Protocol):
    name: str  # stored with each row
    size: int

    def encode(self, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """One (dim,) vector for each (size, size, 3) uint8 frame, in order. May read ahead."""
        ...


def open_runtime(weights: Weights, precision: Precision) -> Runtime:
    device = choose_device()
    if device == "cpu" and precision == "fast":
        from lowshot.encoders.openvino_runtime import open_converted

        if runtime := open_converted(weights):
            return runtime
    from lowshot.encoders.torch_runtime import TorchRuntime
    from lowshot.encoders.visual_model import load_frame_encoder

    half = precision == "fast" and device != "cpu"
    return TorchRuntime(load_frame_encoder(weights), device, half=half)
