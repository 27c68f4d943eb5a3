"""From an encoder's name to one exact set of weights, and to the folder that holds them."""

import difflib
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from lowshot.base.errors import LowshotError, first_line, unknown
from lowshot.base.files import cache_path, read_text, writable_cache_path, write_text
from lowshot.base.hashes import remembered_hash
from lowshot.base.records import read_record
from lowshot.encoders.catalog import (
    ALIASES,
    CATALOG,
    FILES,
    LOCAL,
    PINNED_REVISIONS,
    R3D_TRAITS,
    Family,
    Modality,
    PinnedModel,
    Traits,
)
from lowshot.encoders.hub import model_folder, settings_folder
from lowshot.encoders.traits import read_settings, read_traits

# In a fine-tuned encoder's folder: what it was trained on.
TUNING_RECORD = "lowshot.json"
_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def _bookmark(revision: str) -> tuple[str, ...]:
    """Holds where local weights were last seen, so that shared files need no path to them."""
    return "models", "local", revision.removeprefix(LOCAL)


def remember_place(pinned: PinnedModel, path: Path) -> None:
    write_text(writable_cache_path(*_bookmark(pinned.revision)), str(path))


def local_path(pinned: PinnedModel) -> Path:
    bookmark = cache_path(*_bookmark(pinned.revision))
    path = Path(read_text(bookmark)) if bookmark.exists() else None
    if path is None or not path.exists() or LOCAL + remembered_hash(path) != pinned.revision:
        raise LowshotError(f"the local model '{pinned.model}' is not here, or has changed.")
    return path


def elmo_files(folder: Path) -> list[Path]:
    """The options and the weights, as AllenNLP names them. Fewer if it is no ELMo folder."""
    return [p for name in ("*options.json", "*weights.hdf5") for p in sorted(folder.glob(name))[:1]]


def _family(config: Path) -> Family:
    return "joint" if {"text_config", "vision_config"} <= set(read_settings(config)) else "plain"


def _local_model(path: Path, modality: Modality) -> PinnedModel:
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
    pinned = PinnedModel(path.name, LOCAL + remembered_hash(path), family, tuning)
    remember_place(pinned, path)
    return pinned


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


def _hub_model(name: str, modality: Modality) -> PinnedModel:
    # timm's *_quickgelu_* names have no repository of their own, and share a GELU model's.
    name = name.removeprefix("timm/") if "_quickgelu_" in name else name
    repo = (_timm_repo(name) if "/" not in name and modality == "visual" else None) or name
    for short, entry in CATALOG.items():
        if repo in (short, entry.repo):
            return PinnedModel(entry.repo, entry.revision, entry.family)
    folder = settings_folder(repo, "main")
    traits = read_traits(folder, repo)
    architecture = read_settings(folder / "config.json").get("architecture")
    if repo != name and name.partition(".")[0] != architecture:
        traits["timm_name"] = name
    return PinnedModel(repo, folder.name, _family(folder / "config.json"), traits=traits)


def resolve(name: str, modality: Modality) -> PinnedModel:
    """Pin a short name, a hub id, a timm name or a path."""
    _check_name(name, modality)
    if name in FILES:
        pinned = PinnedModel(name, FILES[name].revision, FILES[name].family)
    elif name in CATALOG:
        pinned = PinnedModel(CATALOG[name].repo, CATALOG[name].revision, CATALOG[name].family)
    elif name not in ALIASES and (path := Path(name).expanduser()).exists():
        pinned = _local_model(path.resolve(), modality)
    else:
        pinned = _hub_model(ALIASES.get(name, name), modality)
    return replace(pinned, traits=traits_of(pinned))


def traits_of(pinned: PinnedModel) -> Traits:
    """A model that comes from a stored file may not carry them, and then they are read again."""
    if pinned.traits is not None:
        return pinned.traits
    if pinned.family == "motion":
        return R3D_TRAITS
    if pinned.family not in ("plain", "joint") or pinned.revision in PINNED_REVISIONS:
        return {}
    try:
        if pinned.is_local:
            folder = local_path(pinned)
        else:
            folder = settings_folder(pinned.model, pinned.revision)
    except LowshotError:  # Nothing can be encoded without the model, but stored rows can be used.
        return {}
    return read_traits(folder, pinned.model)


def trained_videos(pinned: PinnedModel) -> list[str]:
    """The hashes of the videos that a fine-tuned encoder has seen, as far as its folder is here."""
    with suppress(LowshotError):
        if pinned.tuning and pinned.is_local:
            return read_record(local_path(pinned) / TUNING_RECORD)["videos"]
    return []


def check_has_text(pinned: PinnedModel) -> None:
    if pinned.family != "joint":
        joint = ", ".join(
            [*(name for name, entry in CATALOG.items() if entry.family == "joint"), *ALIASES]
        )
        raise LowshotError(
            f"{pinned.model} has no text encoder in the space of its visual features, so they "
            f"cannot be compared with class names. Extract with one that has, such as: {joint}."
        )


@contextmanager
def loading(name: str) -> Iterator[None]:
    """A model folder is the user's input, and the libraries fail on a bad one in many ways."""
    try:
        yield
    except LowshotError:
        raise
    except Exception as error:
        raise LowshotError(f"cannot load the encoder '{name}': {first_line(error)}") from None


def fetch(pinned: PinnedModel, modality: Modality) -> Path:
    """The model's folder, or its one file. It is downloaded if it is not cached."""
    if pinned.is_local:
        return local_path(pinned)
    if pinned.model in FILES:
        from lowshot.base.web import fetch_cached

        return fetch_cached(*FILES[pinned.model].urls)
    return model_folder(pinned.model, pinned.revision, modality)
