"""Any timm or transformers image model as one module: uint8 frames in, one vector a frame out."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

from lowshot.base.files import read_json
from lowshot.encoders.loading import load_transformer, loading
from lowshot.encoders.weights import Weights, fetch

_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# Their pooler is a leftover of pretraining; the class token is the feature in common use.
_CLASS_TOKEN_MODELS = {"vit", "deit"}


class FrameEncoder(torch.nn.Module):
    mean: torch.Tensor
    std: torch.Tensor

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


def _from_transformers(folder: Path) -> FrameEncoder:
    model, has_pooler = load_transformer(folder)
    joint = hasattr(model, "get_image_features")
    if not joint and model.main_input_name != "pixel_values":
        raise ValueError("it does not take images")
    if hasattr(model, "text_model"):
        del model.text_model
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
        encoder = (_from_timm if is_timm else _from_transformers)(folder)
        encoder.eval().requires_grad_(False)
        encoder(torch.zeros(1, encoder.size, encoder.size, 3, dtype=torch.uint8))
    return encoder
