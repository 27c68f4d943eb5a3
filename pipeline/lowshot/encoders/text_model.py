"""Transformers text encoders: a language model and its pooling, or a joint model's text tower."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lowshot.base.threads import batched
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.devices import cuda_or_cpu
from lowshot.encoders.encoded import Encoded, with_tokens
from lowshot.encoders.loading import load_transformer
from lowshot.encoders.pooling import Pooling, sentence_pooling
from lowshot.encoders.probes import check_repeatable, cosines
from lowshot.encoders.traits import read_settings
from lowshot.encoders.weights import fetch, loading

_BATCH = 32
_PROBES = ("a", "a person is running")
# Their encoder is often saved without the decoder.
_T5_MODELS = ("t5", "mt5", "umt5")


def _token_ends(tokenizer: Any, text: str, ids: list[int]) -> Iterator[int]:
    """For tokenizers that give no offsets, such as SigLIP 1's: find each piece in the text."""
    end = 0
    for token in tokenizer.convert_ids_to_tokens(ids):
        if token in tokenizer.all_special_tokens:
            yield 0
            continue
        piece = token.removeprefix("##").removesuffix("</w>").lstrip("▁Ġ").lower()
        if (start := text.lower().find(piece, end)) >= 0:
            end = start + len(piece)
        yield end


def _tokenize(
    model: Any, tokenizer: Any, texts: list[str], max_tokens: int | None = None
) -> tuple[Any, np.ndarray]:
    """The model's inputs, and where each position's token ends: 0 if it is no part of the text."""
    config = model.config.get_text_config()
    # SigLIP was trained on lower-case text, padded to full length and with no mask. It reads the
    # last position, so other padding changes its output without any error.
    siglip = config.model_type.startswith("siglip")
    positions = getattr(config, "max_position_embeddings", 0)
    tokens = tokenizer(
        [text.lower() for text in texts] if siglip else texts,
        padding="max_length" if siglip else True,
        truncation=True,
        max_length=min(max_tokens or tokenizer.model_max_length, max(positions, 0) or 512),
        return_attention_mask=not siglip,
        return_token_type_ids=False,
        return_offsets_mapping=tokenizer.is_fast,
        return_tensors="pt",
    )
    if (offsets := tokens.pop("offset_mapping", None)) is not None:
        ends = offsets[..., 1].numpy()
    else:
        pairs = zip(texts, tokens.input_ids.tolist(), strict=True)
        ends = np.array([list(_token_ends(tokenizer, *pair)) for pair in pairs])
    return tokens.to(model.device), ends


def embed_texts(model: Any, tokenizer: Any, texts: list[str]) -> tuple[torch.Tensor, np.ndarray]:
    """A joint model's (texts, 1 + positions, dim), the whole text first, and the tokens' ends."""
    tokens, ends = _tokenize(model, tokenizer, texts)
    output = model.get_text_features(**tokens)
    whole = output.pooler_output[:, None]
    siglip = model.config.model_type.startswith("siglip")
    project = model.text_model.head if siglip else getattr(model, "text_projection", None)
    if project is None:
        return whole, ends[:, :0]
    return torch.cat([whole, project(output.last_hidden_state)], 1), ends


def load_tokenizer(folder: Path) -> Any:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    # Without its files, transformers builds a tokenizer to which every word is unknown.
    if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
        raise ValueError("it has no tokenizer; save its tokenizer beside it")
    return tokenizer


@torch.inference_mode()
def _plain_pooling(model: Any, tokenizer: Any) -> Pooling:
    """The last token of a causal model, the class token of one like BERT, and else the mean."""
    ids = tokenizer(_PROBES[1], return_tensors="pt").input_ids.repeat(2, 1)
    ids[1, 1:] = (ids[1, 1:] + 1) % len(tokenizer)
    first, other = model(input_ids=ids).last_hidden_state[:, 0]
    if torch.allclose(first, other, 1e-5, 1e-6):  # The first token does not see the others.
        return Pooling(["lasttoken"])
    return Pooling(["cls" if ids[0, 0] == tokenizer.cls_token_id else "mean"])


class TextEncoder:
    runtime = "torch-fp32"

    def __init__(self, pinned: PinnedModel) -> None:
        folder, device = fetch(pinned, "text"), cuda_or_cpu()
        self.batch, self.pooling = _BATCH, None
        with loading(pinned.model):
            is_t5 = read_settings(folder / "config.json").get("model_type") in _T5_MODELS
            model, _ = load_transformer(
                folder, "AutoModelForTextEncoding" if is_t5 else "AutoModel"
            )
            joint = hasattr(model, "get_text_features")
            if not joint and model.main_input_name != "input_ids":
                raise ValueError("it does not take text")
            self.model = model.get_encoder() if model.config.is_encoder_decoder else model
            self.tokenizer = load_tokenizer(folder)
            if hasattr(model, "vision_model"):
                del model.vision_model
            if not joint:
                self.tokenizer.padding_side = "right"  # so that no token's position changes
                if self.tokenizer.pad_token is None:  # It is masked, so any token will do.
                    self.tokenizer.pad_token = self.tokenizer.convert_ids_to_tokens(0)
                pooling = sentence_pooling(folder) or _plain_pooling(self.model, self.tokenizer)
                self.pooling = pooling.to(device)
            self.model.to(device)
            self._check()

    def _check(self) -> None:
        (short, long), (again, _), (alone,) = (
            [encoded.vectors[0] for encoded in self.encode(texts)]
            for texts in (_PROBES, _PROBES, _PROBES[:1])
        )
        check_repeatable(short, again)
        if np.allclose(short, long, 1e-6, 0):
            raise ValueError("it gives different texts the same vector")
        if cosines(short, alone) < 1 - 1e-6:  # It reads its padding, so give it none.
            self.batch = 1

    def _embed(self, texts: list[str]) -> tuple[torch.Tensor, np.ndarray]:
        if (pooling := self.pooling) is None:
            return embed_texts(self.model, self.tokenizer, texts)
        texts = [pooling.prompt + text for text in texts]
        texts = [text.lower() for text in texts] if pooling.lower_case else texts
        tokens, ends = _tokenize(self.model, self.tokenizer, texts, pooling.max_tokens)
        hidden, ends = self.model(**tokens).last_hidden_state, ends - len(pooling.prompt)
        mask = tokens.attention_mask
        if pooling.prompt and not pooling.pools_prompt:
            mask = mask * torch.from_numpy(np.maximum.accumulate(ends, 1) > 0).to(mask.device)
        return pooling(hidden, mask), ends

    def encode(self, texts: Sequence[str]) -> Iterator[Encoded]:
        for batch in batched(texts, self.batch):
            with torch.inference_mode():
                vectors, ends = self._embed(batch)
            yield from map(with_tokens, vectors.cpu().numpy(), ends, strict=True)
