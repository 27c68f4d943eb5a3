"""timm's and transformers' image models, and which of their outputs is a frame's vector."""

from pathlib import Path
from typing import Any

import torch

from lowshot.encoders.loading import load_transformer
from lowshot.encoders.network import Network
from lowshot.encoders.preprocessing import Preprocessing

# Their pooler is a leftover of pretraining; the class token is the feature in common use.
_CLASS_TOKEN_MODELS = {"vit", "deit"}
_CLASS_TOKEN_NAMES = ("cls_token", "class_token", "class_embedding")
_FINDER = Preprocessing(384, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def load_timm(folder: Path, name: str | None) -> Network:
    """`name` is that of an architecture which shares the folder's weights, if one was asked for."""
    import timm

    source = {"source": "local-dir", "file": str(folder)}
    model = timm.create_model(
        name or f"local-dir:{folder}", pretrained=True, pretrained_cfg_overlay=source, num_classes=0
    )
    config = timm.data.resolve_model_data_config(model)
    preprocessing = Preprocessing(config["input_size"][-1], config["mean"], config["std"])
    return Network(model, lambda backbone, pixels: backbone(pixels), preprocessing)


def load_person_finder(folder: Path) -> Network:
    """For each of DETR's guesses: how likely it is a person, and its relative centre and size."""
    model, _ = load_transformer(folder, "AutoModelForObjectDetection")
    person = model.config.label2id["person"]

    def embed(backbone: Any, pixels: torch.Tensor) -> torch.Tensor:
        output = backbone(pixel_values=pixels)
        return torch.cat([output.logits.softmax(-1)[..., person, None], output.pred_boxes], -1)

    return Network(model, embed, _FINDER)


def load_image_transformer(folder: Path) -> Network:
    model, has_pooler = load_transformer(folder)
    if hasattr(model, "text_model"):
        del model.text_model
    return image_network(model, has_pooler)


def image_network(model: Any, has_pooler: bool = True) -> Network:
    """The pooled output if it was trained, else the class token, else the mean over the patches."""
    joint = hasattr(model, "get_image_features")
    if not joint and model.main_input_name != "pixel_values":
        raise ValueError("it does not take images")
    if joint and not has_pooler:
        raise ValueError("its files lack the weights of its pooling layer")
    use_pooler = has_pooler and model.config.model_type not in _CLASS_TOKEN_MODELS
    has_class_token = any(name.endswith(_CLASS_TOKEN_NAMES) for name, _ in model.named_parameters())
    is_masked = model.config.model_type == "vit_mae"
    if is_masked:  # As saved, it hides a random three quarters of the patches.
        model.config.mask_ratio = 0.0

    def embed(backbone: Any, pixels: torch.Tensor) -> torch.Tensor:
        inputs = {"pixel_values": pixels}
        if is_masked:  # It still shuffles the patches, by sorting this.
            order = torch.arange(
                backbone.embeddings.patch_embeddings.num_patches, device=pixels.device
            )
            inputs["noise"] = order.expand(len(pixels), -1)
        output = (backbone.get_image_features if joint else backbone)(**inputs)
        if use_pooler and output.get("pooler_output") is not None:
            return output.pooler_output
        hidden = output.last_hidden_state
        if hidden.dim() == 4:
            return hidden.mean((2, 3))
        return hidden[:, 0] if has_class_token else hidden.mean(1)

    return Network(model, embed)
