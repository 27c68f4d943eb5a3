"""A table with a row for each clip: a user's list, or what `label`, `find` or `search` wrote."""

import os
import re
from dataclasses import replace

from lowshot.base.errors import LowshotError
from lowshot.base.sheets import Sheet
from lowshot.datasets.annotations.columns import Columns, Entry

_OUTPUT_COLUMNS = {"clip", "recording", "confidence", "review", "checked", "score", "note"}
_OUTPUT_COLUMNS |= {"best_class", "nearest_example"}
_SECONDS = r"\d+(?:\.\d+)?(?:e[+-]\d\d)?"
_SPAN_ID = re.compile(rf"(.+)@({_SECONDS})-({_SECONDS})?")


def is_output(sheet: Sheet) -> bool:
    """Whether lowshot wrote the sheet. In a user's own, a column such as `note` is reported."""
    marks = ({"nearest_example"}, {"confidence", "review"}, {"recording", "start_s", "score"})
    return any(columns <= set(sheet.columns) for columns in marks)


def read_plain(sheet: Sheet) -> list[Entry]:
    columns, output = Columns(sheet), is_output(sheet)
    columns.report(_OUTPUT_COLUMNS if output else {"clip"})
    ids_are_paths = columns.of_role.get("path") == "clip"
    entries = []
    for row in sheet.rows:
        entry = columns.entry(row, half_allowed=output)
        if "path" in columns.of_role and not entry.path:
            raise row.fault("the path is empty.")
        # The `clip` column holds ids, with the span after the path.
        match = _SPAN_ID.fullmatch(row["clip"])
        if match and not os.path.exists(sheet.path.parent / row["clip"]):
            entry = replace(entry, path=match[1] if ids_are_paths else entry.path)
            if entry.start_s is None and entry.end_s is None:
                end_s = float(match[3]) if match[3] else None
                entry = replace(entry, start_s=float(match[2]), end_s=end_s)
        entries.append(entry)
    here = (os.path.exists(sheet.path.parent / entry.path) for entry in entries)
    if output and ids_are_paths and entries and not any(here):
        raise LowshotError(
            f"{sheet.path} has no `path` column, and its clips, such as {entries[0].path}, are "
            "not beside it. Move it into the folder that was labelled."
        )
    return entries
