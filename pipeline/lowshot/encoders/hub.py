"""A model's files from the Hugging Face hub. The network is used only for what is not cached."""

import os
import re
from pathlib import Path

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, first_line
from lowshot.base.files import read_json, read_memo, write_memo
from lowshot.encoders.catalog import PINNED_REVISIONS, Modality
from lowshot.encoders.traits import processor_settings, read_settings

_SMALL_FILES = ["*.json", "*.txt", "*.model"]
# Optional files that change a model's output: its processor, and sentence-transformers' modules.
_SETTINGS = re.compile(
    r"\w*processor_config\.json|(modules|sentence_\w+_config|config_sentence_transformers)\.json"
    r"|[1-9]\d*_\w+/(config\.json|model\.safetensors|pytorch_model\.bin)"
)
_TOKENIZERS = ("tokenizer.", "vocab", "spiece.", "sentencepiece.", "spm.")


def _unreachable(repo: str, error: Exception) -> LowshotError:
    return LowshotError(
        f"cannot get the model '{repo}' from the Hugging Face hub: {first_line(error)}\n"
        "Check the name and the network, or give a local folder."
    )


def _file(repo: str, revision: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repo, name, revision=revision), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repo, name, revision=revision))
    except Exception as error:  # The hub's errors share no base class with its HTTP client's.
        raise _unreachable(repo, error) from None


def _settings_files(repo: str, snapshot: Path) -> list[str]:
    """Other tools download only part of a model, so the hub is asked, once, what it holds."""
    from huggingface_hub import list_repo_files

    listing = ("models", "listings", f"{snapshot.name}.json")
    if known := read_memo(*listing):
        return known["settings"]
    try:
        names = list(filter(_SETTINGS.fullmatch, list_repo_files(repo, revision=snapshot.name)))
    except Exception as error:
        if repo.startswith("sentence-transformers/") and not (snapshot / "modules.json").is_file():
            raise _unreachable(repo, error) from None
        return []  # Offline, the files at hand are the model, as they are for transformers.
    write_memo({"settings": names}, *listing)
    return names


def settings_folder(repo: str, revision: str) -> Path:
    """The snapshot, which is named after its commit, with every file that `read_traits` reads."""
    snapshot = _file(repo, revision, "config.json").parent
    if snapshot.name not in PINNED_REVISIONS:
        for name in _settings_files(repo, snapshot):
            _file(repo, snapshot.name, name)
    return snapshot


def _complete(folder: Path, modality: Modality) -> bool:
    """Whether a snapshot will load. Other tools, and interrupted downloads, leave partial ones."""
    files = set(os.listdir(folder))
    has_weights = bool(files & {"model.safetensors", "pytorch_model.bin"})
    for index in folder.glob("*.index.json"):
        has_weights |= files >= set(read_json(index)["weight_map"].values())
    if modality == "text":
        return has_weights and any(name.startswith(_TOKENIZERS) for name in files)
    is_timm = "architecture" in read_settings(folder / "config.json")
    return has_weights and (is_timm or bool(processor_settings(folder)[1]))


def model_folder(repo: str, revision: str, modality: Modality) -> Path:
    folder = settings_folder(repo, revision)
    if _complete(folder, modality):
        return folder
    from huggingface_hub import snapshot_download

    say(f"Downloading {repo} from the Hugging Face hub.")
    # Older models have only .bin files, which are loaded as plain tensors, without running code.
    for patterns in (_SMALL_FILES, ["model*.safetensors"], ["pytorch_model*.bin"]):
        try:
            snapshot_download(repo, revision=revision, allow_patterns=patterns)
        except Exception as error:
            raise _unreachable(repo, error) from None
        if _complete(folder, modality):
            return folder
    raise LowshotError(f"'{repo}' lacks the files of a {modality} encoder.")
