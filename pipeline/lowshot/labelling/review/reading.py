"""The rows of a file that `label`, `find` or `search` wrote."""

from contextlib import suppress
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from typing import Literal

from lowshot.base import sheets
from lowshot.base.errors import LowshotError
from lowshot.datasets.annotations.columns import header_fit
from lowshot.datasets.annotations.plain import read_plain
from lowshot.datasets.listed_paths import Finder
from lowshot.datasets.listing import LIST_SUFFIXES, span_id
from lowshot.labelling.decisions import real_path
from lowshot.labelling.results import Event, LabelledClip, Record, load_record

AnyRow = LabelledClip | Event
Kind = Literal["clips", "events", "hits"]


@dataclass(frozen=True)
class Listing:
    path: Path
    kind: Kind
    rows: list[AnyRow]  # with real paths. Hits are events without a label.
    videos: list[str]  # also the recordings in which nothing was found
    record: Record | None


def _confidence(row: sheets.SheetRow) -> float:
    text = row["confidence"] or row["score"] or "0"
    with suppress(ValueError):
        if isfinite(value := float(text.replace(",", "."))):
            return value
    raise row.fault(f"the confidence or score is '{text}', but must be a number.")


def _sheet(path: Path) -> sheets.Sheet:
    if path.suffix.lower() not in ("", *LIST_SUFFIXES):
        raise LowshotError(f"{path} is no CSV file. Give one from label, find or search.")
    lines = sheets.read_lines(path)
    if not (header := sheets.find_header(lines, header_fit)):
        raise sheets.no_header(path, lines, ["path or recording"])
    return sheets.parse_sheet(path, lines, *header)


def read_listing(path: Path) -> Listing:
    sheet, find, record = _sheet(path), Finder(path.parent), load_record(path)
    kind: Kind = "clips"
    if "recording" in sheet.columns and "start_s" in sheet.columns:
        kind = "hits" if "score" in sheet.columns else "events"
    rows: list[AnyRow] = []
    for row, entry in zip(sheet.rows, read_plain(sheet), strict=True):
        if not entry.path:
            raise LowshotError(f"{path} does not name its videos. Add a column `recording`.")
        video, confidence = real_path(path.parent / find(entry.path)), _confidence(row)
        start_s, end_s = entry.start_s or None, entry.end_s
        flagged, nearest = row["review"].lower() != "no", row["nearest_example"]
        if (end_s is None and kind != "clips") or (end_s is not None and end_s <= (start_s or 0)):
            raise row.fault("end_s must be after start_s.")
        if kind == "clips":
            name = row["clip"] or span_id(entry.path, start_s, end_s)
            verdict = entry.label, confidence, flagged, row["best_class"], nearest, row["note"]
            rows.append(LabelledClip(name, *verdict, video, start_s, end_s))
        else:
            span_s = start_s or 0.0, end_s or 0.0
            rows.append(Event(entry.label, *span_s, confidence, flagged, nearest, video))
    videos = [row.recording if isinstance(row, Event) else row.path for row in rows]
    searched = [real_path(path.parent / name) for name in (record.recordings if record else ())]
    return Listing(path, kind, rows, list(dict.fromkeys(searched + videos)), record)
