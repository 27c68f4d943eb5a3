"""Small JSON files that one stage leaves for another, and the check of any format's version."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lowshot.base.errors import LowshotError
from lowshot.base.files import read_json, write_json

FORMAT_VERSION = 1


def check_version(path: Path, found: int, known: int) -> None:
    if found > known:
        raise LowshotError(f"{path} was written by a newer lowshot. Upgrade to read it.")


def write_record(path: Path, record: Mapping[str, Any]) -> None:
    write_json(path, {"format_version": FORMAT_VERSION, **record})


def read_record(path: Path) -> dict[str, Any]:
    record = read_json(path)
    check_version(path, record.pop("format_version", 1), FORMAT_VERSION)
    return record
