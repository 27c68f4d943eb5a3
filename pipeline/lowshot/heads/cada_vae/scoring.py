"""The VAE's encoders, and the distribution distance classifier of section 4.4."""

import math

import numpy as np
import torch
from torch.nn.functional import linear, normalize

from lowshot.heads.base import Inputs, Scorer, in_chunks
from lowshot.heads.cada_vae.gaussians import Gaussian, class_distribution, kl_divergences
from lowshot.heads.cada_vae.options import CadaOptions
from lowshot.splits.episodes import Episodes
from lowshot.training.params import Weights

_MAX_LOG_VAR = 20.0  # Beyond it exp() leaves float32's useful range.
_START_LOG_VAR = math.log(0.1)  # of a latent dimension, whose mean has a mean square of 1


def _unit_mean_square(vectors: torch.Tensor) -> torch.Tensor:
    return normalize(vectors, dim=-1) * vectors.shape[-1] ** 0.5


def network_input(features: np.ndarray, arrays: Weights) -> torch.Tensor:
    """`arrays` are one encoder's. Only the balanced settings give it a `projection`."""
    scaled = torch.from_numpy((features - arrays["offset"]) / arrays["scale"])
    if "projection" not in arrays:
        return scaled
    return _unit_mean_square(scaled @ torch.from_numpy(arrays["projection"]))


def as_gaussian(x: torch.Tensor, output: torch.Tensor, arrays: Weights) -> Gaussian:
    """From a network's input, and its output: the mean and, if it learns one, the log variance."""
    if "shortcut" in arrays:
        start = x @ torch.from_numpy(arrays["shortcut"])
        change, log_var = output.tensor_split([start.shape[-1]], -1)
        mean = _unit_mean_square(start + change)
        log_var = _START_LOG_VAR + (log_var if log_var.shape[-1] else torch.zeros_like(mean))
    else:
        mean, log_var = output.chunk(2, -1)
    return Gaussian(mean, log_var.clamp(-_MAX_LOG_VAR, _MAX_LOG_VAR))


def encode(features: np.ndarray, weights: Weights, modality: str) -> Gaussian:
    prefix = f"{modality}."
    arrays = {
        name.removeprefix(prefix): w for name, w in weights.items() if name.startswith(prefix)
    }

    def layer(x: torch.Tensor, number: int) -> torch.Tensor:
        weight, bias = (arrays[f"encoder.{number}.{part}"] for part in ("weight", "bias"))
        return linear(x, torch.from_numpy(weight), torch.from_numpy(bias))

    x = network_input(features, arrays)
    return as_gaussian(x, layer(layer(x, 0).relu(), 2), arrays)


def text_support(inputs: Inputs, episodes: Episodes) -> np.ndarray:
    """(episodes, way, texts) rows of `texts_of(inputs)` that describe each class."""
    return episodes.classes[..., None] if inputs.clip_text is None else episodes.support


def texts_of(inputs: Inputs) -> np.ndarray:
    texts = inputs.class_text if inputs.clip_text is None else inputs.clip_text
    assert texts is not None
    return texts


def make_scorer(inputs: Inputs, weights: Weights, zero_shot: bool, options: CadaOptions) -> Scorer:
    # A model is scored with the defaults of the settings that it was trained with.
    balanced = "visual.shortcut" in weights
    variance = options.chosen("class_variance", "balanced" if balanced else "paper")
    visual = encode(inputs.visual, weights, "visual")
    examples = encode(texts_of(inputs), weights, "text") if zero_shot else visual

    def score(episodes: Episodes) -> np.ndarray:
        rows = torch.from_numpy(text_support(inputs, episodes) if zero_shot else episodes.support)
        classes = class_distribution(examples.at(rows), variance, rows >= 0, pooled=balanced)
        return -kl_divergences(visual.at(torch.from_numpy(episodes.query)), classes).numpy()

    return in_chunks(score, lambda way, shot: visual.mean.shape[1] * (2 + shot))
