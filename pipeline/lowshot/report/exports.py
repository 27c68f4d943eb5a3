"""A table as a file of its own."""

import re
from pathlib import Path

from lowshot.base.errors import LowshotError
from lowshot.base.files import check_out, write_text
from lowshot.base.sheets import write_sheet
from lowshot.base.templates import render
from lowshot.report.blocks import Cell, Table
from lowshot.report.latex import as_latex

TEMPLATES = Path(__file__).parent / "templates"


def file_name(slug: str) -> str:
    return re.sub(r"[^\w.-]+", "-", slug)


def _values(cell: Cell) -> dict[str, object]:
    return cell.values or {"": cell.text} | ({"remark": cell.detail} if cell.detail else {})


def _write_csv(table: Table, path: Path) -> None:
    """Each number of a cell gets a column of its own."""
    rows = [[_values(cell) for cell in row] for row in table.rows]
    columns = [
        (number, part)
        for number in range(len(table.header))
        for part in dict.fromkeys(["", *(part for row in rows for part in row[number])])
    ]
    header = [f"{table.header[number]} {part}".strip() for number, part in columns]
    write_sheet(path, header, ([row[n].get(part, "") for n, part in columns] for row in rows))


def as_markdown(table: Table) -> str:
    return render(TEMPLATES / "table.md", {"table": table}).rstrip() + "\n"


def export(table: Table, path: Path) -> None:
    """In the format that the name's ending asks for."""
    if (suffix := path.suffix.lower()) not in (".csv", ".tex", ".md"):
        raise LowshotError(f"{path} must end in .csv, .tex or .md.")
    check_out(path, (suffix,))
    if suffix == ".csv":
        _write_csv(table, path)
    else:
        write_text(path, as_latex(table) if suffix == ".tex" else as_markdown(table))
