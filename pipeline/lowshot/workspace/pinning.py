"""Writing the pins: see pins.py."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lowshot.base.errors import LowshotError
from lowshot.base.files import read_json, write_json
from lowshot.base.hashes import hash_content, hash_value
from lowshot.encoders.catalog import CATALOG, FILES, Modality
from lowshot.encoders.weights import resolve
from lowshot.extraction.params import VisualParams
from lowshot.splits.lists import find_lists
from lowshot.splits.methods import SplitParams
from lowshot.workspace.params import Params
from lowshot.workspace.pins import NO_TEXT, about, text_entries


def write_pins(params: Params, path: Path) -> None:
    before = []
    with suppress(OSError, LowshotError):
        before = [pin for section in read_json(path).values() for pin in section.values()]

    def pin(name: str, modality: Modality, key: str) -> dict[str, str]:
        """A hub id, or a colleague's folder that is not here, keeps the pin that it has."""
        asked = hash_value(name)[:16]  # The name may be a path of this machine.
        if name not in CATALOG | FILES and not Path(name).expanduser().exists():
            for old in (old for old in before if old.get("asked") == asked):
                return old
        with about(key):
            return {"asked": asked, **asdict(resolve(name, modality))}

    pins: dict[str, Any] = {"features": {}, "text": {NO_TEXT: {"model": NO_TEXT}}}
    for name, visual in params.entries("features", VisualParams).items():
        pins["features"][name] = pin(visual.model, "visual", f"features.{name}.model")
    for name, text in text_entries(params).items():
        pins["text"][name] = pin(text.model, "text", f"text.{name}.model")
    split = params.section("split", SplitParams)
    lists = find_lists(split.lists) if split.lists else {}
    pins["split"] = {
        "encoder": pin(split.encoder, "text", "split.encoder") if split.encoder else {},
        "lists": {name: hash_content(file) for name, file in lists.items()},
    }
    write_json(path, pins)
