"""From a text's token vectors to one vector, as the model's makers do it."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch

from lowshot.base.files import read_json
from lowshot.encoders.loading import read_tensors
from lowshot.encoders.traits import read_settings


def _weighted_mean(tokens: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    return (tokens * weights).sum(1) / weights.sum(1)


def _places(mask: torch.Tensor) -> torch.Tensor:
    """1, 2, 3 and so on, and 0 where the mask is."""
    return torch.ones_like(mask).cumsum(1) * mask


# Each takes (texts, positions, dim) and a (texts, positions, 1) mask. The names and their order,
# in which several are concatenated, are those of sentence-transformers.
_MODES: dict[str, Callable[[torch.Tensor, torch.Tensor], torch.Tensor]] = {
    "cls": lambda tokens, mask: tokens.take_along_dim(mask.argmax(1, True), 1)[:, 0],
    "max": lambda tokens, mask: tokens.masked_fill(mask == 0, -torch.inf).amax(1),
    "mean": _weighted_mean,
    "mean_sqrt_len_tokens": lambda tokens, mask: (tokens * mask).sum(1) / mask.sum(1).sqrt(),
    "weightedmean": lambda tokens, mask: _weighted_mean(tokens, _places(mask)),
    "lasttoken": lambda tokens, mask: tokens.take_along_dim(_places(mask).argmax(1, True), 1)[:, 0],
}
_OLDER_KEYS = (
    "cls_token",
    "max_tokens",
    "mean_tokens",
    "mean_sqrt_len_tokens",
    "weightedmean_tokens",
    "lasttoken",
)


class _UnitLength(torch.nn.Module):
    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.normalize(vectors, dim=-1)


class Pooling(torch.nn.Module):
    """With the settings that decide what a model is given to read."""

    prompt, pools_prompt, lower_case = "", True, False
    max_tokens: int | None = None

    def __init__(self, modes: Sequence[str], layers: Sequence[torch.nn.Module] = ()) -> None:
        super().__init__()
        if unknown := set(modes) - _MODES.keys():
            raise ValueError(f"lowshot does not know its pooling mode '{min(unknown)}'")
        self.modes, self.layers = modes, torch.nn.Sequential(*layers)

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """(texts, 1 + positions, dim): the whole text, and then its tokens in the same space."""
        weights = mask[..., None].float()
        whole = torch.cat([_MODES[mode](tokens, weights) for mode in self.modes], 1)
        return self.layers(torch.cat([whole[:, None], tokens.repeat(1, 1, len(self.modes))], 1))


def _modes(config: dict[str, Any]) -> list[str]:
    if modes := config.get("pooling_mode"):
        return [modes] if isinstance(modes, str) else modes
    older = zip(_MODES, _OLDER_KEYS, strict=True)
    return [mode for mode, key in older if config.get(f"pooling_mode_{key}")] or ["mean"]


def _layer(kind: str, folder: Path) -> torch.nn.Module:
    if kind == "Normalize":
        return _UnitLength()
    if kind not in ("Dense", "LayerNorm"):
        raise ValueError(f"lowshot cannot run its sentence-transformers module {kind}")
    config = read_settings(folder / "config.json")
    safe = folder / "model.safetensors"
    tensors = read_tensors(safe if safe.is_file() else folder / "pytorch_model.bin")
    layer = torch.nn.Sequential()
    if kind == "LayerNorm":
        layer.add_module("norm", torch.nn.LayerNorm(len(tensors["norm.weight"])))
    else:
        # Only PyTorch's own activations are built, so that a model's files cannot name other code.
        activation = config.get("activation_function", "torch.nn.Tanh")
        known = vars(torch.nn.modules.activation) | {"Identity": torch.nn.Identity}
        name = activation.rpartition(".")[2]
        if not activation.startswith("torch.nn.") or name not in known:
            raise ValueError(f"lowshot cannot run its activation {activation}")
        reads = config.get("module_input_name", "sentence_embedding")
        if config.get("use_residual") or reads != "sentence_embedding":
            raise ValueError(f"lowshot cannot run a Dense module like its {folder.name}")
        sizes = config["in_features"], config["out_features"]
        layer.add_module("linear", torch.nn.Linear(*sizes, config.get("bias", True)))
        layer.add_module("activation", known[name]())
    layer.load_state_dict(tensors)
    return layer


def _optional_settings(folder: Path, name: str) -> dict[str, Any]:
    return read_settings(folder / name) if (folder / name).is_file() else {}


def sentence_pooling(folder: Path) -> Pooling | None:
    """That of a sentence-transformers model, whose modules.json lists its steps."""
    if not (folder / "modules.json").is_file():
        return None
    modules = [
        (module["type"].rpartition(".")[2], folder / module["path"])
        for module in read_json(folder / "modules.json")
    ]
    if (kinds := [kind for kind, _ in modules])[:2] != ["Transformer", "Pooling"]:
        raise ValueError(f"its modules are {', '.join(kinds)}, not a Transformer and its Pooling")
    config = read_settings(modules[1][1] / "config.json")
    pooling = Pooling(_modes(config), [_layer(*module) for module in modules[2:]])
    settings = partial(_optional_settings, folder)
    reading, use = map(settings, ("sentence_bert_config.json", "config_sentence_transformers.json"))
    pooling.prompt = (use.get("prompts") or {}).get(use.get("default_prompt_name")) or ""
    pooling.pools_prompt = config.get("include_prompt", True)
    pooling.lower_case = reading.get("do_lower_case", False)
    pooling.max_tokens = reading.get("max_seq_length")
    return pooling.eval()
