"""Transformers text encoders: BERT's class token, or the text tower of a CLIP or SigLIP model."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from lowshot.base.threads import batched
from lowshot.encoders.catalog import Weights
from lowshot.encoders.devices import choose_device
from lowshot.encoders.loading import load_transformer, loading
from lowshot.encoders.text import Encoded
from lowshot.encoders.weights import fetch

_BATCH = 32


def embed_texts(model: Any, tokenizer: Any, texts: list[str]) -> tuple[torch.Tensor, np.ndarray]:
    """(texts, 1 + positions, dim), the whole text first, and where each position's token ends.

    Padding and special tokens end at 0.
    """
    config = model.config.get_text_config()
    # SigLIP was trained on lower-case text, padded to full length and with no mask. It reads the
    # last position, so other padding changes its output without any error.
    siglip = config.model_type.startswith("siglip")
    tokens = tokenizer(
        [text.lower() for text in texts] if siglip else texts,
        padding="max_length" if siglip else True,
        truncation=True,
        max_length=min(tokenizer.model_max_length, getattr(config, "max_position_embeddings", 512)),
        return_attention_mask=not siglip,
        return_token_type_ids=False,
        return_offsets_mapping=tokenizer.is_fast,
        return_tensors="pt",
    )
    offsets = tokens.pop("offset_mapping", None)
    ends = np.zeros((len(texts), 0), int) if offsets is None else offsets[..., 1].numpy()
    if not hasattr(model, "get_text_features"):
        hidden = model(**tokens.to(model.device)).last_hidden_state
        return torch.cat([hidden[:, :1], hidden], 1), ends
    output = model.get_text_features(**tokens.to(model.device))
    whole = output.pooler_output[:, None]
    project = model.text_model.head if siglip else getattr(model, "text_projection", None)
    if project is None:
        return whole, ends[:, :0]
    return torch.cat([whole, project(output.last_hidden_state)], 1), ends


class TextEncoder:
    runtime = "torch-fp32"

    def __init__(self, weights: Weights) -> None:
        from transformers import AutoTokenizer

        folder = fetch(weights, "text")
        with loading(weights.model):
            self.model, _ = load_transformer(folder)
            if (
                not hasattr(self.model, "get_text_features")
                and self.model.main_input_name != "input_ids"
            ):
                raise ValueError("it does not take text")
            self.tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            if hasattr(self.model, "vision_model"):
                del self.model.vision_model
            self.model.to(choose_device())
            next(self.encode(["a"]))

    def encode(self, texts: Sequence[str]) -> Iterator[Encoded]:
        for batch in batched(texts, _BATCH):
            with torch.inference_mode():
                vectors, ends = embed_texts(self.model, self.tokenizer, batch)
            for own, own_ends in zip(vectors.cpu().numpy(), ends, strict=True):
                words = np.flatnonzero(own_ends)
                yield Encoded(own[[0, *words + 1]], [0, *own_ends[words]])
