"""CSV files as spreadsheets save and open them."""

import csv
import difflib
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lowshot.base.errors import LowshotError
from lowshot.base.files import read_text, write_text

SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 50
_MAX_BYTES = 1 << 30


@dataclass(frozen=True)
class Row:
    where: str  # "FILE, line N"
    cells: dict[str, str]
    separator: str

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def fault(self, cause: str) -> LowshotError:
        return LowshotError(f"{self.where}: {cause}")

    def seconds(self, column: str) -> float | None:
        """A time as 83.5, 83,5 or 0:01:23.5. None if the cell is empty."""
        text = self[column]
        if not text:
            return None
        if self.separator == "," and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise self.fault(f"{column} '{text}' is ambiguous. Use a point for decimals only.")
        match = re.fullmatch(
            r"((?:\d+:){0,2})(\d+\.?\d*(?:e[+-]?\d\d?)?|\.\d+)\s*s?", text.replace(",", ".").lower()
        )
        if not match:
            raise self.fault(f"{column} is '{text}', but must be seconds, as in 83.5 or 1:23.5.")
        minutes = sum(int(part) * 60**i for i, part in enumerate(match[1].split(":")[-2::-1]))
        return round(60 * minutes + float(match[2]), 6)


def clean(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip()


def _column(cell: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", cell.lower()))


def _find_header(path: Path, lines: list[str], required: Sequence[str]) -> tuple[int, str]:
    for number, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        for separator in SEPARATORS:
            if {_column(cell) for cell in line.split(separator)} >= set(required):
                return number, separator
    first = next((line.strip()[:80] for line in lines if line.strip()), "")
    raise LowshotError(
        f"{path} has no header row with the columns {', '.join(required)}. "
        + (f"It starts with: {first}" if first else "It is empty.")
    )


def _check_header(path: Path, header: list[str], known: Sequence[str]) -> None:
    absent = [name for name in known if name not in header]
    for name in header:
        if name in known and header.count(name) > 1:
            raise LowshotError(f"{path} has the column '{name}' twice.")
        # Ignoring a misspelt column would silently change the result.
        near = difflib.get_close_matches(name, absent, n=1, cutoff=0.75)
        near += [other for other in absent if other.split("_")[0] in name.split("_")]
        if name not in known and near:
            raise LowshotError(
                f"{path}: the column '{name}' looks like '{near[0]}'. Rename it to that, or to "
                "something unlike it to have it ignored."
            )


def read_lines(path: Path) -> list[str]:
    if path.stat().st_size > _MAX_BYTES:
        raise LowshotError(f"{path} is larger than the limit of 1 GB for a list.")
    return io.StringIO(read_text(path)).readlines()


def read_sheet(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The rows under the header, in any separator and letter case. Other columns are ignored."""
    lines = read_lines(path)
    skipped, separator = _find_header(path, lines, required)
    reader = csv.reader(lines[skipped:], delimiter=separator, skipinitialspace=True, strict=True)
    rows = []
    try:
        header = [_column(cell) for cell in next(reader)]
        _check_header(path, header, [*required, *optional])
        for cells in reader:
            where = f"{path}, line {skipped + reader.line_num}"
            cells = [cell.strip() for cell in cells]
            if any("\0" in cell for cell in cells):
                raise LowshotError(f"{where} holds a NUL character. Save the file as CSV (UTF-8).")
            if any(cells[len(header) :]):
                raise LowshotError(
                    f"{where}: {len(cells)} cells, but the header has {len(header)}. "
                    f"Put quotes around a cell that holds {separator!r}."
                )
            # Joined exports repeat their header.
            if any(cells) and (_column(cells[0]) != header[0] or [*map(_column, cells)] != header):
                rows.append(Row(where, dict(zip(header, cells, strict=False)), separator))
    except csv.Error as error:
        raise LowshotError(f"{path}, line {skipped + reader.line_num}: {error}.") from None
    return rows


def _inert(cell: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    starts_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if starts_formula else cell


def write_sheet(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in [header, *rows])
    # Without the byte-order mark, Excel reads other characters than ASCII wrongly.
    write_text(path, "\ufeff" * (not text.getvalue().isascii()) + text.getvalue())
