"""Writing the pins: see pins.py."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lowshot.base.errors import LowshotError, unknown
from lowshot.base.hashes import hash_content, hash_value, remembered_hash
from lowshot.base.records import read_record, write_record
from lowshot.base.schema import Section, parse
from lowshot.datasets.descriptions import descriptions_path
from lowshot.encoders.catalog import CATALOG, FILES, Modality
from lowshot.encoders.weights import resolve
from lowshot.extraction.params import PoseParams, VisualParams
from lowshot.finetuning.params import PREFIX, FinetuneParams
from lowshot.splits.lists import find_lists
from lowshot.splits.methods import SplitParams
from lowshot.store.feature_file import load_features
from lowshot.store.foreign import is_foreign, names_features, read_foreign
from lowshot.workspace.local import locate
from lowshot.workspace.params import Params
from lowshot.workspace.pins import NO_TEXT, about, text_entries

Pin = dict[str, Any]


class ReportParams(Section):
    """An optional section, which DVC could not depend on by itself."""

    baseline: str | None = None  # an experiment; by default, prototypes on the same features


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
        if name not in CATALOG | FILES and not locate(name).exists() and asked in self.before:
            return self._keep(name, self.before[asked])
        return None

    def _keep(self, name: str, pin: Pin) -> Pin:
        self.asked[hash_value(name)[:16]] = pin
        return pin

    def model(self, name: str, modality: Modality, key: str) -> Pin:
        with about(key):
            if not name.startswith(PREFIX):
                kept = self._kept(name)
                if kept and "traits" not in kept:  # Version 0.1 did not record how a model is read.
                    with suppress(LowshotError):
                        again = asdict(resolve(name, modality))
                        if again["revision"] == kept["revision"]:
                            kept = self._keep(name, again)
                return kept or self._keep(name, asdict(resolve(name, modality)))
            if (entry := name.removeprefix(PREFIX)) not in self.tuned:
                raise LowshotError(unknown("finetune entry", entry, self.tuned))
            return self.tuned[entry] | {"revision": name}  # until the finetune stage has run

    def file(self, name: str, key: str) -> Pin:
        if kept := self._kept(name):
            return kept
        if not (path := locate(name)).is_file():
            raise LowshotError(f"params.yaml: {key}: there is no file {path}.")
        return self._keep(name, {"file": remembered_hash(path)})

    def features(self, name: str, key: str) -> Pin:
        """An encoder, or a file of features from elsewhere with the recipe that they will get."""
        if not names_features(name):
            return self.model(name, "visual", key)
        if "recipe" not in (pin := self.file(name, key)):
            with about(key):
                path = locate(name)
                recipe = {"model": path.name} if is_foreign(path) else load_features(path).recipe
            pin["recipe"] = {"kind": "visual"} | recipe | {"file": pin["file"]}
        return pin

    def dataset(self, name: str, key: str) -> Pin:
        """Another dataset's feature file."""
        if kept := self._kept(name):
            return kept
        path = Path(name).expanduser()
        with about(key):
            foreign = is_foreign(path)
            labels = (
                [c.label for c in read_foreign(path)[0]] if foreign else load_features(path).label
            )
        pin = {"file": remembered_hash(path), "classes": sorted(set(labels) - {""})}
        return self._keep(name, pin)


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
        name: pinner.features(entry.model, f"features.{name}.model")
        for name, entry in params.entries("features", VisualParams).items()
    }
    pins["pose"] = {
        name: pinner.model(entry.model, "pose", f"pose.{name}.model")
        for name, entry in params.entries("pose", PoseParams).items()
    }
    others = dict[str, set[str]]()
    for section in ("experiments", "classifiers"):
        pins[section] = {}
        for name in params.names(section):
            raw = params.raw[section][name]
            raw = raw if isinstance(raw, dict) else {}  # `check` reports a malformed entry.
            pins[section][name] = entry_pin = dict[str, Any](file="")
            if raw.get("test_on"):
                pin = pinner.dataset(str(raw["test_on"]), f"{section}.{name}.test_on")
                entry_pin["file"] = pin["file"]
                others.setdefault(str(raw.get("text")), set()).update(pin["classes"])
            if raw.get("predictions"):
                entry_pin |= pinner.file(str(raw["predictions"]), f"{section}.{name}.predictions")
            if raw.get("generalised"):
                entry_pin["train"] = params.raw.get("train")
    pins["report"] = parse(
        ReportParams, params.raw.get("report"), "params.yaml: report"
    ).model_dump()
    if (baseline := pins["report"]["baseline"]) and baseline not in pins["experiments"]:
        cause = unknown("experiment", baseline, pins["experiments"])
        raise LowshotError(f"params.yaml: report.baseline: {cause}")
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
