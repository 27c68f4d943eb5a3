"""Pinning what params only name, so that DVC sees a change of a local model's files.

DVC cannot depend on a path that a param may or may not hold. So `ingest` writes each entry's
revision to a file, and each stage depends on its own key in that file.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lowshot.base.errors import LowshotError
from lowshot.base.files import read_json, write_json
from lowshot.base.hashes import hash_value
from lowshot.encoders.catalog import CATALOG, Modality
from lowshot.encoders.weights import Weights, resolve
from lowshot.extraction.params import TextParams, VisualParams
from lowshot.workspace.params import Params

NO_TEXT = "none"


@contextmanager
def about(key: str) -> Iterator[None]:
    try:
        yield
    except LowshotError as error:
        named = str(error).startswith("params.yaml")
        raise LowshotError(error if named else f"params.yaml: {key}: {error}") from None


def text_entries(params: Params) -> dict[str, TextParams]:
    if params.names("text") and params.raw["text"].get(NO_TEXT, "absent") not in (None, {}):
        raise LowshotError(
            "params.yaml: text needs the entry `none: {}`, for experiments without text."
        )
    names = [name for name in params.names("text") if name != NO_TEXT]
    return {name: params.entry("text", name, TextParams) for name in names}


def _pin(name: str, modality: Modality, before: dict[str, Any]) -> dict[str, str]:
    """A name that is neither short nor a path here keeps its pin: a hub id, or a colleague's folder."""
    asked = hash_value(name)[:16]
    if name not in CATALOG and not Path(name).expanduser().exists():
        for pin in [
            pin for section in ("features", "text") for pin in before.get(section, {}).values()
        ]:
            if pin.get("asked") == asked:
                return pin
    return {"asked": asked, **asdict(resolve(name, modality))}


def write_pins(params: Params, path: Path) -> None:
    before = {}
    with suppress(OSError, LowshotError):
        before = read_json(path)
    pins: dict[str, Any] = {"features": {}, "text": {NO_TEXT: {"model": NO_TEXT}}}
    for name, visual in params.entries("features", VisualParams).items():
        with about(f"features.{name}.model"):
            pins["features"][name] = _pin(visual.model, "visual", before)
    for name, text in text_entries(params).items():
        with about(f"text.{name}.model"):
            pins["text"][name] = _pin(text.model, "text", before)
    write_json(path, pins)


def pinned(path: Path, section: str, name: str) -> Weights:
    pin = read_json(path)[section][name]
    return Weights(pin["model"], pin["revision"])
