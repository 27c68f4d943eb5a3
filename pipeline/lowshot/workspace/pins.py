"""Pinning what params only name, so that DVC sees a change in a local model or a list.

DVC cannot depend on a path that a param may or may not hold. So `ingest` writes each entry's
revision to a file, and each stage depends on its own key in that file.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lowshot.base.errors import LowshotError
from lowshot.base.records import read_record
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.weights import remember_place
from lowshot.extraction.params import TextParams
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
            "params.yaml: text needs the entry `none: {}`, which stands for no text."
        )
    names = [name for name in params.names("text") if name != NO_TEXT]
    return {name: params.entry("text", name, TextParams) for name in names}


def read_pin(path: Path, section: str, name: str) -> PinnedModel:
    pin = read_record(path)[section][name]
    pinned = PinnedModel(
        pin["model"], pin["revision"], pin["family"], pin["tuning"], pin.get("traits")
    )
    if "folder" in pin:  # A fine-tuned encoder may have been pulled, not trained here.
        remember_place(pinned, Path(pin["folder"]).resolve())
    return pinned
