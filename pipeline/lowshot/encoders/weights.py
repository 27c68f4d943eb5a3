"""From an encoder's name to one exact set of weights, and to the folder that holds them."""

import difflib
import os
import re
from pathlib import Path

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, first_line, unknown
from lowshot.base.files import cache_root, read_json, read_text, write_text
from lowshot.base.hashes import remembered_hash
from lowshot.base.records import read_record
from lowshot.encoders.catalog import ALIASES, CATALOG, FILES, LOCAL, Family, Modality, Weights

# In a fine-tuned encoder's folder: what it was trained on.
TUNING_RECORD = "lowshot.json"
_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_SMALL_FILES = ["*.json", "*.txt", "*.model"]


def _bookmark(revision: str) -> Path:
    """Holds where local weights were last seen, so that shared files need no path to them."""
    return cache_root() / "models" / "local" / revision.removeprefix(LOCAL)


def remember_place(weights: Weights, path: Path) -> None:
    write_text(_bookmark(weights.revision), str(path))


def local_path(weights: Weights) -> Path:
    bookmark = _bookmark(weights.revision)
    path = Path(read_text(bookmark)) if bookmark.exists() else None
    if path is None or not path.exists() or LOCAL + remembered_hash(path) != weights.revision:
        raise LowshotError(f"the local model '{weights.model}' is not here, or has changed.")
    return path


def elmo_files(folder: Path) -> list[Path]:
    """The options and the weights, as AllenNLP names them. Fewer if it is no ELMo folder."""
    return [p for name in ("*options.json", "*weights.hdf5") for p in sorted(folder.glob(name))[:1]]


def _family(config: Path) -> Family:
    return "joint" if {"text_config", "vision_config"} <= set(read_json(config)) else "plain"


def _local_weights(path: Path, modality: Modality) -> Weights:
    family: Family
    if modality == "pose" and path.is_dir():
        family = "pose"
    elif modality == "pose":
        raise LowshotError(f"{path} is no folder of OpenPose's JSON files.")
    elif (path / "config.json").is_file():
        family = _family(path / "config.json")
    elif modality == "visual" and path.suffix in (".pth", ".safetensors") and "r3d" in path.name:
        family = "motion"
    elif modality == "text" and (path.is_file() or len(elmo_files(path)) == 2):
        family = "vectors" if path.is_file() else "elmo"
    else:
        raise LowshotError(f"{path} is no model folder: it has no config.json.")
    record = path / TUNING_RECORD
    tuning = read_record(record)["tuning"] if record.is_file() else None
    weights = Weights(path.name, LOCAL + remembered_hash(path), family, tuning)
    remember_place(weights, path)
    return weights


def _check_name(name: str, modality: Modality) -> None:
    """Refuse, without the network, a name that cannot be right."""
    names = [key for key, entry in CATALOG.items() if modality in entry.modalities]
    names += [key for key, files in FILES.items() if files.modality == modality]
    names += ALIASES if modality != "pose" else ()
    short = name in CATALOG | FILES | ALIASES
    if name in names or (not short and Path(name).expanduser().exists()):
        return
    if short:
        raise LowshotError(f"'{name}' is no {modality} encoder. Choose from: {', '.join(names)}.")
    if modality == "pose":
        raise LowshotError(
            f"there is no folder {name}, and it is an {unknown('pose model', name, names)}"
        )
    if not _HUB_ID.fullmatch(name) or name.endswith((".bin", ".vec", ".txt", ".gz")):
        raise LowshotError(f"the encoder '{name}' is neither a folder or file here nor a model id.")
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


def resolve(name: str, modality: Modality) -> Weights:
    """Pin a short name, a hub id, a timm name or a path."""
    _check_name(name, modality)
    if name in FILES:
        return Weights(name, FILES[name].revision, FILES[name].family)
    if name in ALIASES:
        name = ALIASES[name]
    elif name not in CATALOG:
        if (path := Path(name).expanduser()).exists():
            return _local_weights(path.resolve(), modality)
        if "/" not in name and modality == "visual":
            name = _timm_repo(name) or name
    for short, entry in CATALOG.items():
        if name in (short, entry.repo):
            return Weights(entry.repo, entry.revision, entry.family)
    config = hub_file(name, "main", "config.json")
    return Weights(name, config.parent.name, _family(config))


def _unreachable(repo: str, error: Exception) -> LowshotError:
    return LowshotError(
        f"cannot get the model '{repo}' from the Hugging Face hub: {first_line(error)}\n"
        "Check the name and the network, or give a local folder."
    )


def hub_file(repo: str, revision: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repo, name, revision=revision), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repo, name, revision=revision))
    except Exception as error:  # The hub's errors share no base class with its HTTP client's.
        raise _unreachable(repo, error) from None


def check_has_text(weights: Weights) -> None:
    if weights.family != "joint":
        joint = ", ".join(
            [*(name for name, entry in CATALOG.items() if entry.family == "joint"), *ALIASES]
        )
        raise LowshotError(
            f"{weights.model} has no text encoder in the space of its visual features, so they "
            f"cannot be compared with class names. Extract with one that has, such as: {joint}."
        )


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
    if weights.is_local:
        return local_path(weights)
    folder = hub_file(weights.model, weights.revision, "config.json").parent
    if _complete(folder, modality):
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
