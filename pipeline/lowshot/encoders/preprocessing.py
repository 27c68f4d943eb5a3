"""How a model wants its pixels, measured on the model's own processor."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from lowshot.encoders.probes import probe_frames
from lowshot.encoders.traits import processor_settings


class Preprocessing(NamedTuple):
    """A model's input is (pixel / 255 - mean) / std, in a square of this size."""

    size: int
    mean: Sequence[float]
    std: Sequence[float]
    bgr: bool = False


class Normalize(torch.nn.Module):
    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, preprocessing: Preprocessing) -> None:
        super().__init__()
        self.bgr = preprocessing.bgr
        self.register_buffer("mean", 255 * torch.tensor(preprocessing.mean).view(1, -1, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(preprocessing.std).view(1, -1, 1, 1))

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        """(frames, size, size, 3) uint8 RGB -> (frames, 3, size, size)"""
        pixels = frames.permute(0, 3, 1, 2).float()
        return (((pixels.flip(1) if self.bgr else pixels) - self.mean) / self.std).contiguous()


def _frame_size(settings: dict[str, Any]) -> int | None:
    size = (settings.get("do_center_crop") and settings.get("crop_size")) or settings.get("size")
    return size.get("height") or size.get("shortest_edge") if isinstance(size, dict) else size


def _open_processor(folder: Path) -> tuple[int, Callable[[np.ndarray], torch.Tensor]]:
    """The size of a model's frames, and its processor for frames that already have that size."""
    import transformers

    kind, settings = processor_settings(folder)
    if not settings:  # Guessing the normalisation would give wrong features without a sign.
        raise ValueError(
            "it has no preprocessor_config.json or processor_config.json; save its processor "
            "beside it"
        )
    processor = getattr(transformers, kind).from_pretrained(folder, trust_remote_code=False)
    if not (size := _frame_size(settings) or _frame_size(processor.to_dict())):
        raise ValueError("its processor gives frames no fixed size")
    processor.do_resize = processor.do_center_crop = False

    def process(frames: np.ndarray) -> torch.Tensor:
        output = processor(list(frames), return_tensors="pt")
        pixels = output.get("pixel_values", output.get("pixel_values_videos"))
        if pixels is None or pixels.shape[-3:] != (3, size, size):
            raise ValueError("its processor cuts or pads frames in a way that lowshot cannot")
        return pixels.reshape(-1, 3, size, size).float()

    return size, process


def measure_preprocessing(folder: Path) -> Preprocessing:
    """Processors scale pixels in many ways, so see what this one makes of plain colours.

    The result is then checked against the processor on detailed pictures.
    """
    size, process = _open_processor(folder)
    colours = np.array([[0, 0, 0], [255, 255, 255], [255, 0, 0]], np.uint8)
    plain = np.tile(colours[:, None, None], (1, size, size, 1))
    black, white, red = process(plain)[:, :, 0, 0].double()
    std = 1 / (white - black)
    found = Preprocessing(size, (-black * std).tolist(), std.tolist(), bool(red[0] == black[0]))
    probes = probe_frames(size)
    error = (Normalize(found)(torch.from_numpy(probes)) - process(probes)) * std.view(-1, 1, 1)
    if not error.abs().max() < 0.5 / 255:
        raise ValueError("its processor does more than scale each colour, which lowshot cannot")
    return found
