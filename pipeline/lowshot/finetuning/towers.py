"""Both towers of a CLIP or SigLIP model, set up for training."""

import shutil
from pathlib import Path

import numpy as np
import torch

from lowshot.base.errors import LowshotError
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.image_models import image_network
from lowshot.encoders.loading import load_transformer
from lowshot.encoders.network import FrameEncoder
from lowshot.encoders.preprocessing import measure_preprocessing
from lowshot.encoders.text_model import embed_texts, load_tokenizer
from lowshot.encoders.traits import PROCESSOR_FILES
from lowshot.encoders.weights import fetch, loading, traits_of
from lowshot.finetuning.params import FinetuneParams
from lowshot.heads.wti.interaction import symmetric_kl, token_wise, weighted
from lowshot.training.loop import seeded

_PARTS = {
    "visual": ("vision_model.", "visual_projection."),
    "text": ("text_model.", "text_projection."),
}
_BEFORE_THE_BLOCKS = (".embeddings.", ".pre_layrnorm.")  # So it is spelt in CLIP's weights.


class Towers:
    def __init__(self, pinned: PinnedModel, params: FinetuneParams, device: str) -> None:
        if "window" in traits_of(pinned):
            raise LowshotError(f"{pinned.model} is a video model, which cannot be fine-tuned.")
        fetch(pinned, "text")
        self.folder, self.params = fetch(pinned, "visual"), params
        with loading(pinned.model):
            self.model, _ = load_transformer(self.folder)
            self.tokenizer = load_tokenizer(self.folder)
            preprocessing = measure_preprocessing(self.folder)
        if params.random:
            with seeded(params.seed):
                fresh = type(self.model)(self.model.config).state_dict()
            starts = tuple(start for tower in params.random for start in _PARTS[tower])
            self.model.load_state_dict(
                {k: v for k, v in fresh.items() if k.startswith(starts)}, strict=False
            )
        self.frames = FrameEncoder(image_network(self.model), preprocessing).to(device)
        self._freeze()

    def _freeze(self) -> None:
        for name, parameter in self.model.named_parameters():
            early = self.params.blocks != "all" and any(part in name for part in _BEFORE_THE_BLOCKS)
            parameter.requires_grad_(not early and not name.startswith("logit_"))
        if self.params.blocks != "all":
            for tower in (self.model.vision_model, self.model.text_model):
                layers = tower.encoder.layers
                layers[: max(len(layers) - self.params.blocks, 0)].requires_grad_(False)

    @property
    def trainable(self) -> dict[str, torch.nn.Parameter]:
        return {name: p for name, p in self.model.named_parameters() if p.requires_grad}

    def loss(self, frames: np.ndarray, texts: list[str], labels: np.ndarray) -> torch.Tensor:
        """Eq. 15 for (clips, frames, size, size, 3) pixels, and a wording for each clip."""
        device = self.model.device
        vectors = self.frames(torch.from_numpy(frames).flatten(0, 1).to(device))
        wordings, _ = embed_texts(self.model, self.tokenizer, texts)
        scores = token_wise(
            weighted(vectors.unflatten(0, frames.shape[:2])), weighted(wordings[:, :1])
        )
        return symmetric_kl(scores, torch.from_numpy(labels).to(device), self.params.temperature)

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        for name in PROCESSOR_FILES:
            if (self.folder / name).is_file():
                shutil.copyfile(self.folder / name, folder / name)
