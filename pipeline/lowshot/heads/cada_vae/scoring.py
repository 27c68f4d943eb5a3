"""The VAE's encoders, and the distribution distance classifier of section 4.4."""

import numpy as np
import torch
from torch.nn.functional import linear

from lowshot.heads.base import Inputs, Scorer
from lowshot.heads.cada_vae.gaussians import Gaussian, class_distribution, kl_divergences
from lowshot.splits.episodes import Episodes
from lowshot.training.params import Weights

_MAX_LOG_VAR = 20.0  # Beyond it exp() leaves float32's useful range.


def as_gaussian(output: torch.Tensor) -> Gaussian:
    mean, log_var = output.chunk(2, -1)
    return Gaussian(mean, log_var.clamp(-_MAX_LOG_VAR, _MAX_LOG_VAR))


def encode(features: np.ndarray, weights: Weights, modality: str) -> Gaussian:
    def get(name: str) -> torch.Tensor:
        return torch.from_numpy(weights[f"{modality}.{name}"])

    x = (torch.from_numpy(features) - get("offset")) / get("scale")
    hidden = linear(x, get("encoder.0.weight"), get("encoder.0.bias")).relu()
    return as_gaussian(linear(hidden, get("encoder.2.weight"), get("encoder.2.bias")))


def text_support(inputs: Inputs, episodes: Episodes) -> np.ndarray:
    """(episodes, way, texts) rows of `texts_of(inputs)` that describe each class."""
    return episodes.classes[..., None] if inputs.clip_text is None else episodes.support


def texts_of(inputs: Inputs) -> np.ndarray:
    texts = inputs.class_text if inputs.clip_text is None else inputs.clip_text
    assert texts is not None
    return texts


def make_scorer(inputs: Inputs, weights: Weights, zero_shot: bool, variance: str) -> Scorer:
    visual = encode(inputs.visual, weights, "visual")
    examples = encode(texts_of(inputs), weights, "text") if zero_shot else visual

    def score(episodes: Episodes) -> np.ndarray:
        rows = text_support(inputs, episodes) if zero_shot else episodes.support
        classes = class_distribution(examples.at(torch.from_numpy(rows)), variance)
        return -kl_divergences(visual.at(torch.from_numpy(episodes.query)), classes).numpy()

    return score
