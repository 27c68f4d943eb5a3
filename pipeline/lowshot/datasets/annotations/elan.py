"""ELAN's export as tab-delimited text (or CSV), of one file or of several.

By default it has no header. A row is then the tier, the participant, the begin time, the end time
and the duration (each in up to four formats), the annotation, and the annotation file. Most of
these can be switched off. With "Separate column for each tier" there is a header.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product, zip_longest
from pathlib import Path
from urllib.parse import unquote

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, some
from lowshot.base.sheets import Sheet, clean, column_name, make_row, parse_seconds
from lowshot.datasets.annotations.columns import Columns, Entry, meaning_of
from lowshot.datasets.folder import VIDEO_SUFFIXES

ANNOTATION_FILE = ".eaf"
# In the order of ELAN's columns, by their names in its header.
_FORMATS = {
    "hh:mm:ss.ms": re.compile(r"(\d+:){1,2}\d\d([.,]\d+)?"),
    "ss.msec": re.compile(r"\d+([.,]\d+)?([eE][+-]?\d+)?"),  # or "msec"
    "PAL": re.compile(r"\d+:\d\d:\d\d[:;]\d\d"),
}
_FIELDS = ("Begin Time", "End Time", "Duration")
_TIME_TITLE = re.compile(
    r"(.+?)[ .-]{3}(hh.mm.ss.ms|ss.msec|msec|PAL|PAL.50|NTSC|format \d)", re.IGNORECASE
)
_MEDIA_LINE = re.compile(r"#(?:file:(?://)?)?(?:/(?=\w:))?(.+?) -- offset: (-?\d{1,12})")
_ANNOTATION_ID = re.compile(r"\s*\[a(?:nn)?\d+\]$")
_LAYOUT_ROWS = 1000
_ROUNDING_S = 0.2  # A spreadsheet saves a clock time with one decimal.
_SHORTEST_S = 0.1

Lines = dict[int, list[str]]  # cells by line number


def _cells(lines: list[str], separator: str) -> Lines:
    """Line by line, because ELAN does not quote an annotation that holds a quotation mark."""
    found = {}
    with suppress(csv.Error):
        for number, line in enumerate(lines, 1):
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
            if any(cells):
                found[number] = cells
        return found
    return {}


def _is_remark(cells: list[str]) -> bool:
    """A line that names a media file or an annotation file, or a title."""
    return not any(cells[1:]) or bool(_MEDIA_LINE.match(cells[0]))


def _mostly(truths: Iterable[object]) -> bool:
    """A few bad rows must be refused by their line, and not change how the others are read."""
    values = list(map(bool, truths))
    return 2 * sum(values) > len(values)


def _format_of(cells: tuple[str, ...]) -> str:
    return next(
        (name for name, form in _FORMATS.items() if _mostly(map(form.fullmatch, cells))), ""
    )


def _layouts(columns: list[tuple[str, ...]]) -> Iterator[tuple[int, list[str]]]:
    """The position of the first time column, and titles for the time columns. Likeliest first."""
    found = list(map(_format_of, columns))
    for fields, count, first in product((3, 2), (4, 3, 2, 1), (2, 1, 0)):
        formats, stop = found[first : first + count], first + fields * count
        if stop >= len(columns) or not all(formats) or found[first:stop] != formats * fields:
            continue
        if count > 1 and formats[0] == formats[1] != "ss.msec":
            continue
        cells = columns[first:stop:count]
        times = zip(*([parse_seconds(c) or 0.0 for c in column] for column in cells), strict=True)
        if formats[0] != "PAL" and not _mostly(
            begin <= end and all(abs(end - begin - d) < _ROUNDING_S for d in duration)
            for begin, end, *duration in times
        ):
            continue
        # Only the first format is read. ELAN writes seconds with decimals, even whole ones.
        whole = all(cell.isdigit() for column in cells for cell in column)
        if whole and formats[:2].count("ss.msec") == 1:
            formats[0] = "msec"
        names = [formats[0], *(f"format {n + 1}" for n in range(1, count))]
        yield first, [f"{field} - {name}" for field, name in product(_FIELDS[:fields], names)]


def _made_up_titles(rows: list[list[str]]) -> list[str] | None:
    """The header that an export without one would have. None if the rows are no such export."""
    columns = list(zip_longest(*rows[:_LAYOUT_ROWS], fillvalue=""))
    if (layout := next(_layouts(columns), None)) is None:
        return None
    first, time_titles = layout
    if any(cell.lower().endswith(VIDEO_SUFFIXES) for cell in rows[0][:first]):
        return None  # A list of clips that lacks its header.
    titles = [*["tier", "participant"][:first], *time_titles, "annotation"]
    file_titles = ["file", "file path"]
    for cells in columns[len(titles) :]:
        is_file = file_titles and cells[0].lower().endswith(ANNOTATION_FILE)
        titles.append(file_titles.pop(0) if is_file else "")
    return titles


def _in_english(titles: list[str]) -> list[str]:
    """ELAN writes its header in the language of its menus, with the fields in one order."""
    matches = list(map(_TIME_TITLE.fullmatch, titles))
    fields = dict.fromkeys(match[1] for match in matches if match)
    if all(map(meaning_of, fields)) or len(fields) > len(_FIELDS):
        return titles
    english = dict(zip(fields, _FIELDS, strict=False))
    return [f"{english[m[1]]} - {m[2]}" if m else t for m, t in zip(matches, titles, strict=True)]


def _video(where: str, remarks: list[str]) -> tuple[str, float]:
    """What the lines above some rows say: their video, and its time at ELAN's time 0."""
    media = [match for match in map(_MEDIA_LINE.match, remarks) if match]
    if media and int(media[0][2]):
        raise LowshotError(
            f"{where}: the master media has an offset of {media[0][2]} ms, and the export does not "
            'say whether its times include that. Export with "Add master media time offset to '
            'annotation times" and without the header lines, and name the file after its video.'
        )
    for match in media:
        if match[1].lower().endswith(VIDEO_SUFFIXES):
            return unquote(match[1]), int(match[2]) / 1000
    files = [text.removeprefix("#") for text in remarks if text.lower().endswith(ANNOTATION_FILE)]
    return files[-1] if files else "", 0.0


def _annotations(sheet: Sheet, videos: list[tuple[str, float]]) -> Iterator[tuple[str, Entry]]:
    """Each annotation, with its tier. Without a label column, every other column is a tier."""
    columns = Columns(sheet)
    repeated = [
        column_name(title)
        for title in sheet.titles
        if _TIME_TITLE.fullmatch(title) or column_name(title) in ("tier", "file", "file_path")
    ]
    tiers = [
        title
        for title in sheet.titles * ("label" not in columns.of_role)
        if column_name(title) not in ("", *repeated, *columns.of_role.values())
    ]
    columns.report([*repeated, *map(column_name, tiers), "annotation"], misspellings=False)
    for row, (video, offset_s) in zip(sheet.rows, videos, strict=True):
        entry = columns.entry(row)
        if entry.start_s is None or entry.end_s is None:
            raise row.fault("an annotation needs a begin time and an end time.")
        start_s, end_s = (round(max(s + offset_s, 0), 6) for s in (entry.start_s, entry.end_s))
        entry = replace(entry, path=video or entry.path, start_s=start_s, end_s=end_s)
        labels = [(tier, text) for tier in tiers if (text := clean(row[column_name(tier)]))]
        for tier, label in labels or [(row["tier"] or "".join(tiers[:1]), entry.label)]:
            yield tier, replace(entry, label=_ANNOTATION_ID.sub("", label))


def _read(path: Path, lines: Lines, titles: list[str], separator: str) -> list[Entry]:
    sheet, videos = Sheet(path, _in_english(titles), []), []
    columns, remarks, video = sheet.columns, list[str](), ("", 0.0)
    for number, cells in lines.items():
        where = f"{path}, line {number}"
        if _is_remark(cells):
            remarks.append(cells[0])
        elif cells != titles:
            video, remarks = _video(where, remarks) if remarks else video, []
            sheet.rows.append(make_row(where, columns, cells, separator))
            videos.append(video)
    annotations = list(_annotations(sheet, videos))
    lengths_s = [(entry.end_s or 0) - (entry.start_s or 0) for _, entry in annotations]
    if "begin_time_msec" in columns and lengths_s and round(max(lengths_s), 3) < _SHORTEST_S:
        raise LowshotError(
            f"{path}: ELAN's whole numbers are milliseconds, which makes every span shorter than "
            f"{_SHORTEST_S} s. If they are seconds, add a header with start_s, end_s and label."
        )
    tiers = some(dict.fromkeys(tier for tier, _ in annotations), 20)
    if "tier" in columns and not any(entry.label for _, entry in annotations):
        say(f"{path}: the annotations are empty, so the tiers are the classes: {tiers}.")
        return [replace(entry, label=clean(tier)) for tier, entry in annotations]
    if len({tier for tier, _ in annotations}) > 1:
        say(f"{path}: the annotations of all these tiers are read as classes: {tiers}.")
    return [entry for _, entry in annotations]


def has_elan_header(titles: list[str]) -> bool:
    return sum(bool(_TIME_TITLE.fullmatch(title.strip().strip('"'))) for title in titles) > 1


def read_elan(path: Path, lines: list[str], header: tuple[int, str] | None) -> list[Entry] | None:
    """None if the file has no header, and its rows are not ELAN's either."""
    for separator in header[1] if header else "\t,;":
        cells = _cells(lines, separator)
        rows = [row for row in cells.values() if not _is_remark(row)]
        if titles := cells.get(header[0] + 1) if header else rows and _made_up_titles(rows):
            if not header and "Begin Time - msec" in titles:
                say(f"{path} has no header. Reading it as ELAN's, with times in milliseconds.")
            return _read(path, cells, titles, separator)
    return None
