"""Parquet tables of records, with a format version and a few facts about the whole."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lowshot.base.errors import LowshotError, first_line
from lowshot.base.files import atomic
from lowshot.base.records import check_version

FORMAT_VERSION = 1


def write_table(
    path: Path, columns: Mapping[str, Sequence[Any]], about: Mapping[str, Any] | None = None
) -> None:
    metadata = json.dumps({"format_version": FORMAT_VERSION, **(about or {})}, sort_keys=True)
    with atomic(path) as partial:
        table = pa.table(dict(columns), metadata={"lowshot": metadata})
        pq.write_table(table, partial.absolute(), write_page_checksum=True)


def read_table(path: Path) -> tuple[dict[str, list[Any]], dict[str, Any]]:
    path.open("rb").close()  # A missing or forbidden file is not a damaged one.
    try:
        # Given a Python file, Arrow's threads may need the interpreter while it exits, and abort.
        with pq.ParquetFile(path.absolute(), page_checksum_verification=True) as file:
            table = file.read(use_threads=False)
        about = json.loads((table.schema.metadata or {})[b"lowshot"])
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise LowshotError(
            f"{path} is damaged ({first_line(error)}). Restore it with `dvc checkout --force`, "
            "or delete it and run `dvc repro`."
        ) from None
    check_version(path, about["format_version"], FORMAT_VERSION)
    return table.to_pydict(), about
