"""A visual model's recorded form, with which a run on a GPU starts sooner."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import torch

from lowshot.base.arrays import read_arrays, write_arrays
from lowshot.base.console import say
from lowshot.base.errors import LowshotError
from lowshot.base.files import cache_path, writable_cache_path
from lowshot.base.hashes import hash_value
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.network import FrameEncoder, Network
from lowshot.encoders.preprocessing import Preprocessing
from lowshot.encoders.recipe import model_key
from lowshot.encoders.recorded import Recorded, record
from lowshot.encoders.visual_model import load_frame_encoder

_VERSION = 1  # Raise it when the stored form changes.


def _opened(path: Path) -> FrameEncoder | None:
    """None if the model cannot be recorded."""
    arrays, about = read_arrays(path)
    if not about["steps"]:
        return None
    reference = arrays.pop("reference")
    tensors = [torch.from_numpy(arrays[str(number)]) for number in range(len(arrays))]
    network = Network(Recorded(tensors, about["steps"]), lambda backbone, pixels: backbone(pixels))
    encoder = FrameEncoder(network, Preprocessing(*about["preprocessing"]))
    encoder.reference, encoder.gflops = reference, about["gflops"]
    return encoder


def _store(encoder: FrameEncoder, path: Path) -> None:
    """The record must give the model's own features, for another number of frames than it saw."""
    pixels = encoder.normalize(torch.from_numpy(encoder.probes()))
    arrays, steps = {}, []
    with suppress(Exception):  # Not every architecture can be recorded.
        recorded = record(Network(encoder.backbone, encoder.embed), pixels[:3].clone())
        error = np.abs(recorded(pixels).flatten(1).numpy() - encoder.reference).max()
        if error <= 1e-4 * np.abs(encoder.reference).max():
            arrays = {str(n): tensor.numpy() for n, tensor in enumerate(recorded.tensors)}
            steps = recorded.steps
    about = {"steps": steps, "preprocessing": encoder.preprocessing, "gflops": encoder.gflops}
    write_arrays(path, arrays | {"reference": encoder.reference}, about)


def load_recorded(pinned: PinnedModel) -> FrameEncoder:
    """An encoder of single frames. It is recorded on first use, if it can be."""
    key = hash_value([*model_key(pinned), _VERSION, torch.__version__])
    place = ("models", f"{Path(pinned.model).name}-gpu-{key[:16]}", "recorded.safetensors")
    with suppress(OSError, LowshotError, ValueError):
        return _opened(cache_path(*place)) or load_frame_encoder(pinned)
    encoder, path = load_frame_encoder(pinned), writable_cache_path(*place)
    say(f"Preparing {pinned.model} for a quick start on the GPU. This is done once.")
    _store(encoder, path)
    return _opened(path) or encoder
