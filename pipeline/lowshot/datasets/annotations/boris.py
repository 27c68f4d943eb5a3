"""BORIS's exports of tabular events and of aggregated events, from version 7 and from version 8.

BORIS adds the observation's time offset to each time. It plays the files of one player one after
the other, and its clock runs on from file to file. Both are undone here.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, some
from lowshot.base.sheets import Sheet, SheetRow, column_name, parse_seconds
from lowshot.datasets.annotations.columns import Columns, Entry

_NO_SUBJECT = "no focal subject"
_NO_MEDIA = ("", "NA", "LIVE", "Not found")
_FIRST_PLAYER = re.compile(r"player #1:(.*?)(?:\|?\s*player #\d.*)?", re.IGNORECASE)
_KIND_COLUMNS = ("behavior_type", "status")

Event = tuple[SheetRow, float, float]  # the row that starts it, and its times on BORIS's clock


def is_boris(sheet: Sheet) -> bool:
    columns = set(sheet.columns)
    if not {"behavior", "start_s"} <= columns:
        return {"behavior", "time"} <= columns and not columns.isdisjoint(_KIND_COLUMNS)
    return bool(columns & {"behavior_type", "observation_id"})


def _paired(rows: list[SheetRow], columns: Columns) -> Iterator[Event]:
    """Tabular events have a row for each START and STOP, in the order of time."""
    running: dict[tuple[str, ...], list[tuple[SheetRow, float]]] = {}
    for row in sorted(rows, key=lambda row: row.seconds("time") or 0.0):
        kind = next(filter(None, (row[column].upper() for column in _KIND_COLUMNS)), "")
        if kind not in ("START", "STOP", "POINT") or (time_s := row.seconds("time")) is None:
            raise row.fault("an event needs a time, and one of START, STOP and POINT.")
        observation = row["observation_id"] or columns.cell(row, "path")
        subject, behavior = columns.words(row, "group"), columns.words(row, "label")
        starts = running.setdefault((observation, subject.casefold(), behavior.casefold()), [])
        if kind == "POINT":
            yield row, time_s, time_s
        elif kind == "START":
            starts.append((row, time_s))
        elif not starts:
            raise _unpaired(row, "STOP", "START")
        else:
            # One behaviour can run twice at once, with different modifiers.
            same = (start for start in starts if _modifiers(start[0]) == _modifiers(row))
            starts.remove(start := next(same, starts[0]))
            yield *start, time_s
    for row, _ in (start for starts in running.values() for start in starts):
        raise _unpaired(row, "START", "STOP")


def _unpaired(row: SheetRow, given: str, lacking: str) -> LowshotError:
    return row.fault(
        f"this is half a span: the {given} of '{row['behavior']}' has no {lacking} with the same "
        "subject and behavior."
    )


def _modifiers(row: SheetRow) -> list[str]:
    return [cell for column, cell in row.cells.items() if column.startswith("modifier")]


def _aggregated(rows: list[SheetRow], columns: Columns) -> Iterator[Event]:
    for row in rows:
        point = row["behavior_type"].upper() == "POINT"
        start_s, end_s = (0.0, 0.0) if point else columns.span(row)
        if start_s is None or end_s is None:
            raise row.fault("an event needs a start and a stop.")
        yield row, start_s, end_s


def _offset_s(row: SheetRow, text: str) -> float:
    if (size_s := parse_seconds(text.removeprefix("-"))) is None:
        raise row.fault(f"the time offset is '{text}', but must be in seconds.")
    return -size_s if text.startswith("-") else size_s


def _media(row: SheetRow, columns: Columns) -> list[tuple[str, float]]:
    """The files of the first player, and how long each plays."""
    source = _FIRST_PLAYER.fullmatch(row["source"])
    files = [name.strip() for name in source[1].split(";") if name.strip()] if source else []
    if len(files) < 2:
        if (file := columns.cell(row, "path")) in _NO_MEDIA and files:
            file = files[0]
        if file in _NO_MEDIA and "path" in columns.of_role:
            raise row.fault("the event has no media file. Export only observations of videos.")
        return [(file, math.inf)]
    lengths_s = [parse_seconds(text) for text in row["media_duration_s"].split("|")[0].split(";")]
    if len(lengths_s) != len(files) or None in lengths_s:
        raise _unknown_lengths(row.where, files)
    return list(zip(files, [*(length or 0.0 for length in lengths_s[:-1]), math.inf], strict=True))


def _unknown_lengths(where: str, files: list[str]) -> LowshotError:
    return LowshotError(
        f"{where}: the observation plays several files one after the other ({some(files, 3)}), "
        "and the export does not say how long each is. Export it again with a current BORIS, "
        "which writes the columns Source and Media duration (s)."
    )


def _refuse_playlists(sheet: Sheet, columns: Columns, preamble: list[list[str]]) -> None:
    """Version 7 names each event's file, but not the time at which that file starts."""
    files_of = {"": [cells[1] for cells in preamble if column_name(cells[0]) == "player_1"]}
    for row in sheet.rows:
        # In a sheet without observations, each file has its own clock.
        if row["observation_id"] and not row["source"]:
            files_of.setdefault(row["observation_id"], []).append(columns.cell(row, "path"))
    for files in files_of.values():
        if len(set(files)) > 1:
            raise _unknown_lengths(str(sheet.path), sorted(set(files)))


def read_boris(sheet: Sheet, lines_above: list[str]) -> list[Entry]:
    """Version 7's tabular export describes the observation in the lines above its header."""
    if not sheet.rows:
        return []
    tabular, separator = "start_s" not in sheet.columns, sheet.rows[0].separator
    roles = ["path", "label", "group", *(() if tabular else ("start_s", "end_s"))]
    columns = Columns(sheet, roles)
    used = {"time", "observation_id", "source", "media_duration_s", "time_offset_s", *_KIND_COLUMNS}
    columns.report(used, misspellings=False)
    preamble = [
        [cell.strip().strip('"') for cell in line.split(separator)]
        for line in lines_above
        if separator in line
    ]
    _refuse_playlists(sheet, columns, preamble)
    offset = next((cells[1] for cells in preamble if column_name(cells[0]) == "time_offset_s"), "0")

    entries, points = [], []
    for row, start_s, end_s in (_paired if tabular else _aggregated)(sheet.rows, columns):
        subject = columns.words(row, "group")
        event = Entry(row.where, "", columns.words(row, "label"))
        event = replace(event, group="" if subject.casefold() == _NO_SUBJECT else subject)
        if start_s == end_s:
            points.append(event.label)
            continue
        file_start_s = _offset_s(row, row.cells.get("time_offset_s", offset))
        if end_s <= max(start_s, file_start_s):
            raise row.fault("the event stops before it starts, or before the time offset.")
        for file, length_s in _media(row, columns):
            first_s = round(max(start_s - file_start_s, 0), 6)
            last_s = round(min(end_s - file_start_s, length_s), 6)
            if first_s < last_s:
                entries.append(replace(event, path=file, start_s=first_s, end_s=last_s))
            file_start_s += length_s
    if points:
        message = (
            f"{sheet.path}: {len(points)} point events are left out, because a clip needs a start "
            f"and a stop: {some(sorted(set(points)))}. Code them as state events to use them."
        )
        if not entries:
            raise LowshotError(message)
        say(message)
    return entries
