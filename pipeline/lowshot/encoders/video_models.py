"""Video models, which read a window of frames together.

Heads take one vector a frame. Each frame gets the model's own vector for the window, plus how the
patches at that time differ from those of the whole window. So the mean over a window's frames is
exactly the model's own vector, and heads that compare frames still see the order of events.
"""

from pathlib import Path
from typing import Any

import torch

from lowshot.encoders.loading import load_transformer, read_tensors
from lowshot.encoders.network import Network
from lowshot.encoders.preprocessing import Preprocessing
from lowshot.encoders.traits import read_settings

_R3D = Preprocessing(112, (0.43216, 0.394666, 0.37645), (0.22803, 0.22145, 0.216989))


def _per_frame(whole: torch.Tensor, steps: torch.Tensor, frames: int) -> torch.Tensor:
    """(windows, dim) and (windows, time steps, dim) -> (windows, frames, dim)"""
    stretched = steps[:, torch.arange(frames, device=steps.device) * steps.shape[1] // frames]
    return whole[:, None] + stretched - stretched.mean(1, keepdim=True)


def _tubelet_means(tokens: torch.Tensor, config: Any, frames: int) -> torch.Tensor:
    return tokens.unflatten(1, (frames // config.tubelet_size, -1)).mean(2)


def _xclip(model: Any, pixels: torch.Tensor) -> torch.Tensor:
    """The frames after the multi-frame transformer, whose mean is the video's embedding."""
    frames = model.visual_projection(model.vision_model(pixels.flatten(0, 1)).pooler_output)
    return model.mit(frames.unflatten(0, pixels.shape[:2])).last_hidden_state


def _videomae(model: Any, pixels: torch.Tensor) -> torch.Tensor:
    """The mean token. Of a classifier, the vector that its last layer reads."""
    tokens = model.base_model(pixels).last_hidden_state
    steps = _tubelet_means(tokens, model.config, pixels.shape[1])
    whole = steps.mean(1)
    if getattr(model, "fc_norm", None) is not None:
        whole, steps = model.fc_norm(whole), model.fc_norm(steps)
    elif hasattr(model, "classifier"):
        whole = tokens[:, 0]
    return _per_frame(whole, steps, pixels.shape[1])


def _timesformer(model: Any, pixels: torch.Tensor) -> torch.Tensor:
    """The class token. The other tokens are ordered by place, and within a place by time."""
    if model.config.attention_type == "space_only":
        raise ValueError("its attention_type is space_only, which gives a window no vector")
    tokens, frames = model(pixels).last_hidden_state, pixels.shape[1]
    return _per_frame(tokens[:, 0], tokens[:, 1:].unflatten(1, (-1, frames)).mean(1), frames)


def _vjepa2(model: Any, pixels: torch.Tensor) -> torch.Tensor:
    """The encoder's mean token."""
    tokens = model.encoder(pixel_values_videos=pixels).last_hidden_state
    steps = _tubelet_means(tokens, model.config, pixels.shape[1])
    return _per_frame(steps.mean(1), steps, pixels.shape[1])


_EMBEDS = {"xclip": _xclip, "videomae": _videomae, "timesformer": _timesformer, "vjepa2": _vjepa2}


def load_video_transformer(folder: Path) -> Network:
    config = read_settings(folder / "config.json")
    # A fine-tuned VideoMAE's last normalisation is stored with its classifier.
    tuned = "VideoMAEForVideoClassification" in (config.get("architectures") or ())
    model, _ = load_transformer(folder, "AutoModelForVideoClassification" if tuned else "AutoModel")
    for unused in ("text_model", "prompts_generator", "predictor"):
        if hasattr(model, unused):
            delattr(model, unused)
    return Network(model, _EMBEDS[config["model_type"]])


def load_r3d18(path: Path) -> Network:
    """torchvision's 3D ResNet-18 (Tran et al. 2018). Its vector is its last feature map's mean."""
    from torchvision.models.video import r3d_18

    def embed(body: Any, pixels: torch.Tensor) -> torch.Tensor:
        steps = body(pixels.transpose(1, 2)).mean((3, 4))
        return torch.nn.functional.interpolate(steps, pixels.shape[1], mode="linear").mT

    model = r3d_18()
    model.load_state_dict(read_tensors(path))
    return Network(torch.nn.Sequential(*list(model.children())[:-2]), embed, _R3D)
