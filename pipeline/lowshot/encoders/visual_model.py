"""Loading any visual model, and checking it when it is first used."""

from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch

from lowshot.base.arrays import read_arrays, write_arrays
from lowshot.base.errors import LowshotError
from lowshot.base.files import cache_path, writable_cache_path
from lowshot.base.hashes import hash_value
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.image_models import load_image_transformer, load_person_finder, load_timm
from lowshot.encoders.network import FrameEncoder, Network
from lowshot.encoders.preprocessing import Preprocessing, measure_preprocessing
from lowshot.encoders.probes import check_repeatable
from lowshot.encoders.recipe import model_key
from lowshot.encoders.traits import read_settings
from lowshot.encoders.video_models import load_r3d18, load_video_transformer
from lowshot.encoders.weights import fetch, loading, traits_of


def _load_network(pinned: PinnedModel, path: Path) -> Network:
    traits = traits_of(pinned)
    if path.is_file():
        return load_r3d18(path)
    if "window" in traits:
        return load_video_transformer(path)
    if pinned.family == "detector":
        return load_person_finder(path)
    if "architecture" in read_settings(path / "config.json"):
        return load_timm(path, traits.get("timm_name"))
    return load_image_transformer(path)


def _check(encoder: FrameEncoder) -> None:
    """Run the probes twice, and keep their features and cost."""
    from lowshot.encoders.flops import with_gflops

    probes = torch.from_numpy(encoder.probes())
    first, gflops = with_gflops(encoder, probes)
    encoder.reference, encoder.gflops = encoder(probes).numpy(), gflops / len(probes)
    check_repeatable(first.numpy(), encoder.reference)
    if encoder.window is None and np.allclose(encoder.reference, encoder.reference[0], 1e-6, 0):
        raise ValueError("it gives different pictures the same features")


def load_frame_encoder(pinned: PinnedModel) -> FrameEncoder:
    """On the CPU. What the first check found is stored, which saves later runs seconds."""
    path, window = fetch(pinned, "visual"), traits_of(pinned).get("window")
    key = hash_value([*model_key(pinned), version("transformers"), version("timm")])
    record = ("models", "checks", f"{key[:24]}.safetensors")
    with loading(pinned.model):
        network = _load_network(pinned, path)
        network.backbone.eval().requires_grad_(False)
        frames = window["frames"] if window else None
        with suppress(OSError, LowshotError):
            arrays, about = read_arrays(cache_path(*record))
            encoder = FrameEncoder(network, Preprocessing(*about["preprocessing"]), frames)
            encoder.reference, encoder.gflops = arrays["reference"], about["gflops"]
            return encoder
        preprocessing = network.preprocessing or measure_preprocessing(path)
        _check(encoder := FrameEncoder(network, preprocessing, frames))
    about = {"preprocessing": preprocessing, "gflops": encoder.gflops}
    write_arrays(writable_cache_path(*record), {"reference": encoder.reference}, about)
    return encoder
