"""CSV files as spreadsheets save and open them."""

import csv
import difflib
import io
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lowshot.base.console import say
from lowshot.base.errors import LowshotError
from lowshot.base.files import read_text, write_text

SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 200
_MAX_BYTES = 1 << 30
# A spreadsheet runs text that starts like a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")

UNITS_S = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "msecs", "millis", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "usec", "microseconds"), 1e-6),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
}
_NUMBER = r"(?:\d{1,18}(?:\.\d*)?(?:e[+-]?\d\d?)?|\.\d+)"
_CLOCK = re.compile(rf"((?:\d{{1,9}}:){{1,2}}{_NUMBER})\s*s?")
# Only beside another decimal mark is it sure that a comma or a point marks thousands.
_THOUSANDS = re.compile(r"\d{1,3}(?=(\s|,(?=.*\.)|\.(?=.*,)))(?:\1\d{3})+(?:[.,]\d+)?")
_AMOUNT = re.compile(rf"({_NUMBER})\s*({'|'.join(UNITS_S)})(?![a-z])\s*")


def parse_seconds(text: str, unit_s: float = 1.0) -> float | None:
    """A time as 83.5, 83,5, 0:01:23.5 or 1 min 23.5 s, else None. A bare number is in `unit_s`."""
    if match := _THOUSANDS.fullmatch(text):
        text = text.replace(match[1], "")
    text = text.replace(",", ".").lower()
    if re.fullmatch(_NUMBER, text):
        seconds = float(text) * unit_s
    elif match := _CLOCK.fullmatch(text):
        parts = match[1].split(":")
        parts += ["0"] * (unit_s == UNITS_S["h"] and len(parts) == 2)
        seconds = sum(float(part) * 60**place for place, part in enumerate(reversed(parts)))
    elif text and not _AMOUNT.sub("", text):
        seconds = sum(float(number) * UNITS_S[unit] for number, unit in _AMOUNT.findall(text))
    else:
        return None
    return round(seconds, 6)


@dataclass(frozen=True)
class SheetRow:
    where: str  # "FILE, line N"
    cells: dict[str, str]
    separator: str

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def fault(self, cause: str) -> LowshotError:
        return LowshotError(f"{self.where}: {cause}")

    def seconds(self, column: str, unit_s: float = 1.0) -> float | None:
        """None if the cell is empty."""
        text = self[column]
        if not text:
            return None
        # The mark may be a thousands separator or a decimal one.
        marks = ",." if unit_s < 1 else "," if self.separator == "," else ""
        if marks and re.fullmatch(rf"[1-9]\d{{0,2}}[{marks}]\d{{3}}", text):
            raise self.fault(
                f"{column} '{text}' is ambiguous. Write thousands without a separator, and "
                + ("fewer decimals." if unit_s < 1 else "decimals with a point.")
            )
        if (seconds := parse_seconds(text, unit_s)) is None:
            raise self.fault(
                f"{column} is '{text}', but must be a time in seconds from the start of the "
                "video, as in 83.5 or 1:23.5. Frame numbers and dates cannot be read."
            )
        return seconds


@dataclass(frozen=True)
class Sheet:
    path: Path
    titles: list[str]  # the header's cells as they are written
    rows: list[SheetRow]

    @property
    def columns(self) -> list[str]:
        return [column_name(title) for title in self.titles]

    def title(self, column: str) -> str:
        return self.titles[self.columns.index(column)]

    def check_columns(self, used: Collection[str], absent: Sequence[str] = ()) -> None:
        """Name the columns that are not used. Refuse one that may be a misspelt `absent` one."""
        unused = []
        for number, (column, title) in enumerate(zip(self.columns, self.titles, strict=True), 1):
            if column in used:
                if self.columns.count(column) > 1:
                    raise LowshotError(f"{self.path} has the column '{column}' twice.")
                continue
            near = difflib.get_close_matches(column, absent, n=1, cutoff=0.75)
            near += [other for other in absent if other.split("_")[0] in column.split("_")]
            if near:
                raise LowshotError(
                    f"{self.path}: the column '{title}' looks like '{near[0]}'. Rename it to that, "
                    "or to something unlike it to have it ignored."
                )
            if column:
                unused.append(f"'{title}'")
            elif any(row[f"#{number}"] for row in self.rows):
                unused.append(f"'{title}'" if title else f"column {number} (it has no name)")
        if unused:
            say(f"{self.path}: these columns are not used: {', '.join(unused)}.")


def clean(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip()


def column_name(title: str) -> str:
    """`Start (s)` -> "start_s"."""
    return "_".join(re.findall(r"[^\W_]+", title.lower()))


def read_lines(path: Path) -> list[str]:
    if path.stat().st_size > _MAX_BYTES:
        raise LowshotError(f"{path} is larger than the limit of 1 GB for a list.")
    return io.StringIO(read_text(path)).readlines()


def find_header(lines: list[str], fit: Callable[[list[str]], int]) -> tuple[int, str] | None:
    """The index and the separator of the first line whose cells fit best. A fit of 0 is none."""
    candidates = [
        (index, separator)
        for index, line in enumerate(lines[:HEADER_WITHIN_LINES])
        for separator in SEPARATORS
        if separator in line or separator == ","
    ]
    # With the wrong separator, a line is one cell.
    fits = [(fit(cells := lines[i].split(mark)), -i, len(cells)) for i, mark in candidates]
    return candidates[fits.index(max(fits))] if fits and max(fits)[0] else None


def no_header(path: Path, lines: list[str], columns: Sequence[str]) -> LowshotError:
    first = next((line.strip()[:80] for line in lines if line.strip()), "")
    return LowshotError(
        f"{path} has no header row with the columns {', '.join(columns)}. "
        + (f"It starts with: {first}" if first else "It is empty.")
    )


def make_row(where: str, columns: Sequence[str], cells: Sequence[str], separator: str) -> SheetRow:
    """A column without a name is kept as "#N"."""
    cells = [cell.strip() for cell in cells]
    if any("\0" in cell for cell in cells):
        raise LowshotError(f"{where} holds a NUL character. Save the file as CSV (UTF-8).")
    if any(cells[len(columns) :]):
        raise LowshotError(
            f"{where}: {len(cells)} cells, but the header has {len(columns)}. "
            f"Put quotes around a cell that holds {separator!r}."
        )
    named = {
        column or f"#{number}": cell.removeprefix("'") if _FORMULA.match(cell) else cell
        for number, (column, cell) in enumerate(zip(columns, cells, strict=False), 1)
    }
    return SheetRow(where, named, separator)


def parse_sheet(path: Path, lines: list[str], header_index: int, separator: str) -> Sheet:
    reader = csv.reader(
        lines[header_index:], delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        sheet = Sheet(path, [title.strip() for title in next(reader)], [])
        columns = sheet.columns
        for cells in reader:
            # Joined exports repeat their header.
            if (
                cells
                and column_name(cells[0]) == columns[0]
                and [*map(column_name, cells)] == columns
            ):
                continue
            if any(map(str.strip, cells)):
                where = f"{path}, line {header_index + reader.line_num}"
                sheet.rows.append(make_row(where, columns, cells, separator))
    except csv.Error as error:
        raise LowshotError(f"{path}, line {header_index + reader.line_num}: {error}.") from None
    return sheet


def read_sheet(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[SheetRow]:
    """The rows under the header, in any separator and letter case. Other columns are named."""
    lines = read_lines(path)
    header = find_header(lines, lambda titles: set(map(column_name, titles)) >= set(required))
    if header is None:
        raise no_header(path, lines, required)
    sheet = parse_sheet(path, lines, *header)
    absent = [column for column in optional if column not in sheet.columns]
    sheet.check_columns({*required, *optional}, absent)
    return sheet.rows


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_sheet(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that starts like a formula gets an apostrophe, which reading takes off again."""
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in [header, *rows])
    # Without the byte-order mark, Excel reads other characters than ASCII wrongly.
    write_text(path, "\ufeff" * (not text.getvalue().isascii()) + text.getvalue())
