"""Choosing how a visual encoder runs."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from lowshot.encoders.catalog import Weights
from lowshot.encoders.devices import all_of, choose_device
from lowshot.encoders.recipe import Precision


class Runtime(Protocol):
    name: str  # stored with each row
    size: int
    gflops: float  # a frame

    def encode(self, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """One (dim,) vector for each (size, size, 3) uint8 frame, in order. May read ahead."""
        ...


class Pixels:
    """No encoder: the third paper's baseline reads the frames themselves."""

    name, size, gflops = "pixels", 112, 0.0

    def encode(self, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        return (frame.ravel() / np.float32(127.5) - 1 for frame in frames)


def open_runtime(weights: Weights, precision: Precision, frames: int = 1) -> Runtime:
    if weights.family == "pixels":
        return Pixels()
    if weights.family == "flow":
        from lowshot.encoders.flow import FlowRuntime

        return FlowRuntime(frames)
    device = choose_device()
    if weights.family == "motion":
        from lowshot.encoders.motion import MotionRuntime

        return MotionRuntime(weights, frames, device)
    if device == "cpu" and precision == "fast":
        from lowshot.encoders.openvino_runtime import open_converted

        if runtime := open_converted(weights):
            return runtime
    from lowshot.encoders.torch_runtime import Replicas, TorchRuntime, wake
    from lowshot.encoders.visual_model import load_frame_encoder

    if device != "cpu":
        wake(device)
    half = precision == "fast" and device != "cpu"
    runtimes = [TorchRuntime(load_frame_encoder(weights), own, half=half) for own in all_of(device)]
    return runtimes[0] if len(runtimes) == 1 else Replicas(runtimes)
