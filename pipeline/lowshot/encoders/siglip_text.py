"""SigLIP2's text tower on OpenVINO, in int8 where that stays within a cosine of 0.999.

The graph is written out from the tower's weights, so neither PyTorch nor the visual tower is
loaded. Every text is padded to 64 tokens. That cannot be shortened, because the model uses the
padding as working memory: with a quarter of it, the cosine falls to about 0.9.
"""

from collections.abc import Iterator, Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov
import openvino.opset13 as ops
from safetensors import safe_open
from tokenizers import Tokenizer

from lowshot.base.threads import ordered_map
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.encoded import Encoded, with_tokens
from lowshot.encoders.graph import simplify_gelu
from lowshot.encoders.int8 import INT8_IS_FAST, quantize_linear_layers
from lowshot.encoders.openvino_runtime import OpenVinoRuntime, open_converted
from lowshot.encoders.probes import cosines
from lowshot.encoders.traits import read_settings
from lowshot.encoders.weights import fetch, loading

MIN_COSINE = 0.999
_HEAD_SIZE, _EPSILON = 64, 1e-6
_PROBES = (
    "run",
    "a photo of a person catching a ball.",
    "射箭",
    "someone falls, and lies still " * 6,
)


class _Tower:
    def __init__(self, folder: Path) -> None:
        self.file: Any = safe_open(folder / "model.safetensors", "numpy")
        self.positions = self.file.get_tensor("text_model.embeddings.position_embedding.weight")
        # Of its 256,000 rows, only those that a text uses are read.
        self.words = self.file.get_slice("text_model.embeddings.token_embedding.weight")
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.enable_truncation(len(self.positions))
        self.tokenizer.enable_padding(length=len(self.positions))

    def embed(self, text: str) -> tuple[np.ndarray, np.ndarray]:
        """The graph's (positions, dim) input, and where each position's token ends in the text."""
        tokens = self.tokenizer.encode(text.lower())
        rows = {number: self.words[number : number + 1][0] for number in set(tokens.ids)}
        words = np.stack([rows[number] for number in tokens.ids])
        return words + self.positions, np.array(tokens.offsets)[:, 1]

    def graph(self) -> ov.Model:
        """From `embed`'s output to a vector for each position. The last is the whole text's."""

        def stored(name: str) -> ov.Node:
            return ops.constant(self.file.get_tensor(f"text_model.{name}"))

        def linear(x: ov.Node, name: str) -> ov.Node:
            product = ops.matmul(x, stored(f"{name}.weight"), False, True)
            return ops.add(product, stored(f"{name}.bias"))

        def norm(x: ov.Node, name: str) -> ov.Node:
            standard = ops.mvn(x, [2], True, _EPSILON, "inside_sqrt")
            return ops.add(ops.multiply(standard, stored(f"{name}.weight")), stored(f"{name}.bias"))

        def attention(x: ov.Node, name: str) -> ov.Node:
            split, swap = [*shape[:2], -1, _HEAD_SIZE], [0, 2, 1, 3]
            heads = [ops.reshape(linear(x, f"{name}.{part}_proj"), split, False) for part in "qkv"]
            mixed = ops.scaled_dot_product_attention(*(ops.transpose(h, swap) for h in heads))
            return linear(ops.reshape(ops.transpose(mixed, swap), shape, False), f"{name}.out_proj")

        shape, names = [1, *self.positions.shape], set(self.file.keys())
        layers = (f"encoder.layers.{number}" for number in count())
        x = embedded = ops.parameter(shape, np.float32)
        for layer in takewhile(lambda name: f"text_model.{name}.mlp.fc1.bias" in names, layers):
            x = ops.add(x, attention(norm(x, f"{layer}.layer_norm1"), f"{layer}.self_attn"))
            wide = linear(norm(x, f"{layer}.layer_norm2"), f"{layer}.mlp.fc1")
            x = ops.add(x, linear(ops.gelu(wide, "tanh"), f"{layer}.mlp.fc2"))
        model = ov.Model(linear(norm(x, "final_layer_norm"), "head"), [embedded])
        simplify_gelu(model)
        return model


class _TextConverter:
    gflops = 0.0

    def __init__(self, tower: _Tower) -> None:
        self.model, self.probes = tower.graph(), [tower.embed(text)[0] for text in _PROBES]
        self.exact = self._features(OpenVinoRuntime(self.model, "openvino-fp32"))

    def _features(self, runtime: OpenVinoRuntime) -> np.ndarray:
        return np.stack(list(runtime.encode(self.probes)))[:, -1]

    def candidates(self) -> Iterator[tuple[str, ov.Model]]:
        if INT8_IS_FAST and quantize_linear_layers(quantized := self.model.clone()):
            yield "openvino-int8", quantized
        yield "openvino-fp32", self.model

    def accepts(self, runtime: OpenVinoRuntime) -> bool:
        return bool(cosines(self._features(runtime), self.exact).min() >= MIN_COSINE)


class SiglipText:
    def __init__(self, tower: _Tower, converted: OpenVinoRuntime) -> None:
        self.tower, self.converted, self.runtime = tower, converted, converted.name

    def _encode(self, text: str) -> Encoded:
        embedded, ends = self.tower.embed(text)
        vectors = self.converted.infer(embedded)
        return with_tokens(np.concatenate([vectors[-1:], vectors]), ends)

    def encode(self, texts: Sequence[str]) -> Iterator[Encoded]:
        return ordered_map(self._encode, texts, self.converted.streams)


def _is_written_out(config: dict[str, Any]) -> bool:
    """Whether `_Tower.graph` is this architecture. The defaults are those of transformers."""
    text = config.get("text_config") or {}
    return (
        config.get("model_type") == "siglip"
        and text.get("hidden_size", 768) == _HEAD_SIZE * text.get("num_attention_heads", 12)
        and text.get("hidden_act", "gelu_pytorch_tanh") == "gelu_pytorch_tanh"
        and text.get("layer_norm_eps", _EPSILON) == _EPSILON
    )


def open_siglip_text(pinned: PinnedModel) -> SiglipText | None:
    """None if it is another architecture, or OpenVINO cannot run it on this processor."""
    folder = fetch(pinned, "text")
    if not _is_written_out(read_settings(folder / "config.json")):
        return None
    with loading(pinned.model):
        tower = _Tower(folder)
    converted = open_converted(pinned, lambda: _TextConverter(tower), "text")
    return SiglipText(tower, converted) if converted else None
