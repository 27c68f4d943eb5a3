"""Any timm or transformers image model as one module: uint8 frames in, one vector a frame out."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

from lowshot.base.files import read_json
from lowshot.encoders.catalog import Weights
from lowshot.encoders.flops import gflops_of
from lowshot.encoders.loading import load_transformer, loading
from lowshot.encoders.weights import fetch

_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# Their pooler is a leftover of pretraining; the class token is the feature in common use.
_CLASS_TOKEN_MODELS = {"vit", "deit"}
_FINDER_SIZE = 384


class FrameEncoder(torch.nn.Module):
    mean: torch.Tensor
    std: torch.Tensor
    gflops = 0.0  # a frame

    def __init__(
        self,
        backbone: torch.nn.Module,
        embed: Callable[[Any, torch.Tensor], torch.Tensor],
        size: int,
        mean: Sequence[float],
        std: Sequence[float],
    ) -> None:
        super().__init__()
        self.backbone, self.embed, self.size = backbone, embed, size
        self.register_buffer("mean", 255 * torch.tensor(mean).view(1, -1, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(std).view(1, -1, 1, 1))

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        """(batch, size, size, 3) uint8 -> (batch, dim)"""
        pixels = (frames.permute(0, 3, 1, 2).float() - self.mean) / self.std
        return self.embed(self.backbone, pixels.contiguous()).flatten(1)


def _from_timm(folder: Path) -> FrameEncoder:
    import timm

    model = timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0)
    config = timm.data.resolve_model_data_config(model)
    size = config["input_size"][-1]
    return FrameEncoder(model, lambda m, x: m(x), size, config["mean"], config["std"])


def _person_finder(folder: Path) -> FrameEncoder:
    """For each of DETR's guesses: how likely it is a person, and its relative centre and size."""
    model, _ = load_transformer(folder, "AutoModelForObjectDetection")
    person = model.config.label2id["person"]

    def embed(backbone: Any, pixels: torch.Tensor) -> torch.Tensor:
        output = backbone(pixel_values=pixels)
        return torch.cat([output.logits.softmax(-1)[..., person, None], output.pred_boxes], -1)

    return FrameEncoder(model, embed, _FINDER_SIZE, _IMAGENET_MEAN, _IMAGENET_STD)


def _from_transformers(folder: Path) -> FrameEncoder:
    model, has_pooler = load_transformer(folder)
    if hasattr(model, "text_model"):
        del model.text_model
    return frame_encoder_of(model, folder, has_pooler)


def frame_encoder_of(model: Any, folder: Path, has_pooler: bool = True) -> FrameEncoder:
    joint = hasattr(model, "get_image_features")
    if not joint and model.main_input_name != "pixel_values":
        raise ValueError("it does not take images")
    use_pooler = has_pooler and model.config.model_type not in _CLASS_TOKEN_MODELS

    def embed(backbone: Any, pixels: torch.Tensor) -> torch.Tensor:
        output = (backbone.get_image_features if joint else backbone)(pixel_values=pixels)
        if use_pooler and output.get("pooler_output") is not None:
            return output.pooler_output
        hidden = output.last_hidden_state
        return hidden[:, 0] if hidden.dim() == 3 else hidden.mean((2, 3))

    # Guessing the normalisation would give wrong features without a sign.
    if not (folder / "preprocessor_config.json").is_file():
        raise ValueError("it has no preprocessor_config.json; save its image processor beside it")
    config = read_json(folder / "preprocessor_config.json")
    size = config.get("do_center_crop") and config.get("crop_size")
    size = size or config.get("size") or 224
    if isinstance(size, dict):
        size = size.get("height") or size["shortest_edge"]
    mean, std = config.get("image_mean", _IMAGENET_MEAN), config.get("image_std", _IMAGENET_STD)
    if not config.get("do_normalize", True):
        mean, std = (0.0,), (1.0,)
    return FrameEncoder(model, embed, size, mean, std)


def load_frame_encoder(weights: Weights) -> FrameEncoder:
    folder = fetch(weights, "visual")
    with loading(weights.model):
        is_timm = "architecture" in read_json(folder / "config.json")
        load = _person_finder if weights.family == "detector" else _from_transformers
        encoder = (_from_timm if is_timm else load)(folder)
        encoder.eval().requires_grad_(False)
        blank = torch.zeros(1, encoder.size, encoder.size, 3, dtype=torch.uint8)
        encoder.gflops = gflops_of(encoder, blank)
    return encoder
