"""Writing the pins: see pins.py."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lowshot.base.errors import LowshotError, unknown
from lowshot.base.hashes import hash_content, hash_value, remembered_hash
from lowshot.base.records import read_record, write_record
from lowshot.datasets.descriptions import descriptions_path
from lowshot.encoders.catalog import CATALOG, FILES, Modality
from lowshot.encoders.weights import resolve
from lowshot.extraction.params import PoseParams, VisualParams
from lowshot.finetuning.params import PREFIX, FinetuneParams
from lowshot.splits.lists import find_lists
from lowshot.splits.methods import SplitParams
from lowshot.workspace.params import Params
from lowshot.workspace.pins import NO_TEXT, about, text_entries

Pin = dict[str, Any]


class _Pinner:
    """A hub id, or a colleague's file that is not here, keeps the pin that it has."""

    def __init__(self, path: Path) -> None:
        self.before: dict[str, Pin] = {}
        with suppress(OSError, LowshotError, KeyError):
            self.before = read_record(path)["asked"]
        self.asked: dict[str, Pin] = {}
        self.tuned: dict[str, Pin] = {}

    def _kept(self, name: str) -> Pin | None:
        asked = hash_value(name)[:16]  # The name may be a path of this machine.
        if (
            name not in CATALOG | FILES
            and not Path(name).expanduser().exists()
            and asked in self.before
        ):
            return self._keep(name, self.before[asked])
        return None

    def _keep(self, name: str, pin: Pin) -> Pin:
        self.asked[hash_value(name)[:16]] = pin
        return pin

    def model(self, name: str, modality: Modality, key: str) -> Pin:
        with about(key):
            if not name.startswith(PREFIX):
                return self._kept(name) or self._keep(name, asdict(resolve(name, modality)))
            if (entry := name.removeprefix(PREFIX)) not in self.tuned:
                raise LowshotError(unknown("finetune entry", entry, self.tuned))
            return self.tuned[entry] | {"revision": name}  # until the finetune stage has run

    def dataset(self, name: str, key: str) -> Pin:
        """Another dataset's feature file."""
        from lowshot.store.feature_file import load_features

        if kept := self._kept(name):
            return kept
        with about(key):
            other = load_features(Path(name).expanduser())
        return self._keep(
            name, {"file": remembered_hash(other.path), "classes": sorted(set(other.label) - {""})}
        )


def _hashes(key: str, **files: Path | None) -> dict[str, str]:
    for name, path in files.items():
        if path and not path.is_file():
            raise LowshotError(f"params.yaml: {key}.{name}: there is no file {path}.")
    return {name: remembered_hash(path) for name, path in files.items() if path}


def write_pins(params: Params, path: Path) -> None:
    pinner, pins = _Pinner(path), dict[str, dict[str, Any]]()
    pins["finetune"] = pinner.tuned = {
        name: pinner.model(entry.model, "visual", f"finetune.{name}.model")
        for name, entry in params.entries("finetune", FinetuneParams).items()
    }
    pins["features"] = {
        name: pinner.model(entry.model, "visual", f"features.{name}.model")
        for name, entry in params.entries("features", VisualParams).items()
    }
    pins["pose"] = {
        name: pinner.model(entry.model, "pose", f"pose.{name}.model")
        for name, entry in params.entries("pose", PoseParams).items()
    }
    pins["classifiers"], others = {}, dict[str, set[str]]()
    for name in params.names("classifiers"):
        raw = params.raw["classifiers"][name]  # `check` reports a malformed entry.
        pins["classifiers"][name] = {"file": ""}
        if isinstance(raw, dict) and raw.get("test_on"):
            pin = pinner.dataset(str(raw["test_on"]), f"classifiers.{name}.test_on")
            pins["classifiers"][name] = {"file": pin["file"]}
            others.setdefault(str(raw.get("text")), set()).update(pin["classes"])
    pins["text"] = {NO_TEXT: {"model": NO_TEXT}}
    for name, text in text_entries(params).items():
        files = _hashes(
            f"text.{name}",
            descriptions=descriptions_path(text.descriptions) if text.descriptions else None,
            corpus=Path(text.corpus).expanduser() if text.corpus else None,
        )
        pin = pinner.model(text.model, "text", f"text.{name}.model")
        pins["text"][name] = pin | files | {"other_classes": sorted(others.get(name, ()))}
    split = params.section("split", SplitParams)
    lists = find_lists(split.lists) if split.lists else {}
    pins["split"] = {
        "encoder": pinner.model(split.encoder, "text", "split.encoder") if split.encoder else {},
        "lists": {name: hash_content(file) for name, file in lists.items()},
    }
    write_record(path, pins | {"asked": pinner.asked})
