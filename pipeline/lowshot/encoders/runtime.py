"""Choosing how a visual encoder runs."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Protocol

import numpy as np

from lowshot.base.errors import LowshotError
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.devices import UnfitDeviceError, all_of, choose_device, fall_back_to_cpu
from lowshot.encoders.recipe import Precision
from lowshot.encoders.weights import traits_of

if TYPE_CHECKING:
    from lowshot.encoders.conversion import Converter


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


def _visual_converter(pinned: PinnedModel) -> Converter:
    from lowshot.encoders.conversion import Converter  # It imports PyTorch.

    return Converter(pinned)


def open_runtime(pinned: PinnedModel, precision: Precision, frames: int = 1) -> Runtime:
    if pinned.family == "pixels":
        return Pixels()
    if pinned.family == "flow":
        from lowshot.encoders.flow import FlowRuntime

        return FlowRuntime(frames)
    window, device = traits_of(pinned).get("window"), choose_device()
    if window and frames % window["frames"]:
        raise LowshotError(
            f"{pinned.model} is a video model, which reads {window['frames']} frames together. "
            "This needs an encoder of single frames, such as siglip2."
        )
    if device != "cpu":
        from lowshot.encoders.torch_runtime import open_on_gpus

        try:
            return open_on_gpus(pinned, all_of(device), half=precision == "fast")
        except UnfitDeviceError as error:
            fall_back_to_cpu(str(error))
    if precision == "fast" and not window:
        from lowshot.encoders.openvino_runtime import open_converted

        if runtime := open_converted(pinned, partial(_visual_converter, pinned)):
            return runtime
    from lowshot.encoders.torch_runtime import TorchRuntime
    from lowshot.encoders.visual_model import load_frame_encoder

    return TorchRuntime(load_frame_encoder(pinned), "cpu", half=False)
