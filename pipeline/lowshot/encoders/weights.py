"""From an encoder's name to one exact set of weights, and to the folder that holds them."""

import difflib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, first_line, unknown
from lowshot.base.files import cache_root, read_json, read_text, write_text
from lowshot.base.hashes import remembered_hash
from lowshot.encoders.catalog import CATALOG, Modality

_LOCAL = "sha256:"
_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_SMALL_FILES = ["*.json", "*.txt", "*.model"]


@dataclass(frozen=True)
class Weights:
    """`revision` is a hub commit, or "sha256:..." of local weights, whose `model` is only a name."""

    model: str
    revision: str

    @property
    def is_local(self) -> bool:
        return self.revision.startswith(_LOCAL)


def _bookmark(revision: str) -> Path:
    """Holds where local weights were last seen, so that shared files need no path of this machine."""
    return cache_root() / "models" / "local" / revision.removeprefix(_LOCAL)


def _local_weights(path: Path) -> Weights:
    weights = Weights(path.name, _LOCAL + remembered_hash(path))
    write_text(_bookmark(weights.revision), str(path))
    return weights


def _check_name(name: str, modality: Modality) -> None:
    """Refuse, without the network, a name that cannot be right."""
    names = [key for key, entry in CATALOG.items() if modality in entry.modalities]
    if name in names or (name not in CATALOG and Path(name).expanduser().exists()):
        return
    if name in CATALOG:
        raise LowshotError(f"'{name}' is no {modality} encoder. Choose from: {', '.join(names)}.")
    if not _HUB_ID.fullmatch(name):
        raise LowshotError(f"the encoder '{name}' is neither a folder nor a model id.")
    misspelt = "/" not in name and difflib.get_close_matches(name.lower(), names, cutoff=0.75)
    if misspelt and not (modality == "visual" and _timm_repo(name)):
        raise LowshotError(unknown("encoder", name, names))


def _timm_repo(name: str) -> str | None:
    import timm

    if not timm.is_model(name):
        return None
    try:
        config = timm.get_pretrained_cfg(name)
    except RuntimeError:  # A tag that this architecture does not have.
        return None
    return config and config.hf_hub_id


def resolve(name: str, modality: Modality, *, known: Weights | None = None) -> Weights:
    """Pin a short name, hub id, timm name or folder. A hub id keeps the revision of `known`."""
    _check_name(name, modality)
    if name in CATALOG:
        return Weights(CATALOG[name].repo, CATALOG[name].revision)
    if (path := Path(name).expanduser()).exists():
        return _local_weights(path.resolve())
    if "/" not in name and modality == "visual":
        name = _timm_repo(name) or name
    for entry in CATALOG.values():
        if entry.repo == name:
            return Weights(name, entry.revision)
    if known and known.model == name:
        return known
    return Weights(name, hub_file(name, "main", "config.json").parent.name)


def _unreachable(repo: str, error: Exception) -> LowshotError:
    return LowshotError(
        f"cannot get the model '{repo}' from the Hugging Face hub: {first_line(error)}\n"
        f"Check the name and the network, or give a local folder. Short names: {', '.join(CATALOG)}."
    )


def hub_file(repo: str, revision: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repo, name, revision=revision), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repo, name, revision=revision))
    except Exception as error:  # The hub's errors share no base class with its HTTP client's.
        raise _unreachable(repo, error) from None


def _config_path(weights: Weights) -> Path:
    if not weights.is_local:
        return hub_file(weights.model, weights.revision, "config.json")
    bookmark = _bookmark(weights.revision)
    path = Path(read_text(bookmark)) if bookmark.exists() else None
    if path is None or not path.exists() or _LOCAL + remembered_hash(path) != weights.revision:
        raise LowshotError(f"the local model '{weights.model}' is not here, or has changed.")
    if not (path / "config.json").is_file():
        raise LowshotError(f"{path} has no config.json, so it is no timm or transformers model.")
    return path / "config.json"


def check_has_text(weights: Weights) -> None:
    """Refuse a visual encoder that has no text tower in the same space."""
    known = [entry for entry in CATALOG.values() if entry.revision == weights.revision]
    if not ("text" in known[0].modalities if known else "text_config" in _config(weights)):
        joint = ", ".join(name for name, entry in CATALOG.items() if len(entry.modalities) > 1)
        raise LowshotError(
            f"{weights.model} has no text encoder in the space of its visual features, so they "
            f"cannot be compared with class names. Extract with one that has, such as: {joint}."
        )


def _config(weights: Weights) -> dict:
    return read_json(_config_path(weights))


def _complete(folder: Path, modality: Modality) -> bool:
    """Whether a snapshot will load. Other tools, and interrupted downloads, leave partial ones."""
    files = set(os.listdir(folder))
    has_weights = bool(files & {"model.safetensors", "pytorch_model.bin"})
    for index in folder.glob("*.index.json"):
        has_weights |= files >= set(read_json(index)["weight_map"].values())
    if modality == "text":
        return has_weights and any(name.startswith(("tokenizer.", "vocab")) for name in files)
    is_timm = "architecture" in read_json(folder / "config.json")
    return has_weights and (is_timm or "preprocessor_config.json" in files)


def fetch(weights: Weights, modality: Modality) -> Path:
    """The model's folder. The network is used only for what the hub's cache lacks."""
    folder = _config_path(weights).parent
    if weights.is_local or _complete(folder, modality):
        return folder
    from huggingface_hub import snapshot_download

    say(f"Downloading {weights.model} from the Hugging Face hub.")
    # Older models have only .bin files, which are loaded as plain tensors, without running code.
    for patterns in (_SMALL_FILES, ["model*.safetensors"], ["pytorch_model*.bin"]):
        try:
            snapshot_download(weights.model, revision=weights.revision, allow_patterns=patterns)
        except Exception as error:
            raise _unreachable(weights.model, error) from None
        if _complete(folder, modality):
            return folder
    raise LowshotError(f"'{weights.model}' lacks the files of a {modality} encoder.")
