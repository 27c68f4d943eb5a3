"""Transformers text encoders: BERT's class token, or the text tower of a CLIP or SigLIP model."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from lowshot.base.threads import batched
from lowshot.encoders.devices import choose_device
from lowshot.encoders.loading import load_transformer, loading
from lowshot.encoders.weights import Weights, fetch

_BATCH = 32


class TextEncoder:
    runtime = "torch-fp32"

    def __init__(self, weights: Weights) -> None:
        from transformers import AutoTokenizer

        folder = fetch(weights, "text")
        self.device = choose_device()
        with loading(weights.model):
            self.model, _ = load_transformer(folder)
            self.joint = hasattr(self.model, "get_text_features")
            if not self.joint and self.model.main_input_name != "input_ids":
                raise ValueError("it does not take text")
            self.tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            if hasattr(self.model, "vision_model"):
                del self.model.vision_model
            self.model.to(self.device)
            self._encode(["a"])

    @torch.inference_mode()
    def _encode(self, texts: list[str]) -> np.ndarray:
        config = self.model.config.get_text_config()
        # SigLIP was trained on lower-case text, padded to full length and with no mask. It reads
        # the last position, so other padding changes its output without any error.
        siglip = config.model_type.startswith("siglip")
        tokens = self.tokenizer(
            [text.lower() for text in texts] if siglip else texts,
            padding="max_length" if siglip else True,
            truncation=True,
            max_length=min(
                self.tokenizer.model_max_length, getattr(config, "max_position_embeddings", 512)
            ),
            return_attention_mask=not siglip,
            return_token_type_ids=False,
            return_tensors="pt",
        ).to(self.device)
        if self.joint:
            return self.model.get_text_features(**tokens).pooler_output[:, None].cpu().numpy()
        return self.model(**tokens).last_hidden_state[:, :1].cpu().numpy()

    def encode(self, texts: Sequence[str]) -> Iterator[np.ndarray]:
        """One (1, dim) array for each text, in order."""
        for batch in batched(texts, _BATCH):
            yield from self._encode(batch)
