"""A table as a file of its own."""

import re
from pathlib import Path

from lowshot.base.sheets import write_sheet
from lowshot.report.blocks import Cell, Table

TEMPLATES = Path(__file__).parent / "templates"


def file_name(slug: str) -> str:
    return re.sub(r"[^\w.-]+", "-", slug)


def _values(cell: Cell) -> dict[str, object]:
    return cell.values or {"": cell.text} | ({"remark": cell.detail} if cell.detail else {})


def write_csv(table: Table, path: Path) -> None:
    """Each number of a cell gets a column of its own."""
    rows = [[_values(cell) for cell in row] for row in table.rows]
    columns = [
        (number, part)
        for number in range(len(table.header))
        for part in dict.fromkeys(["", *(part for row in rows for part in row[number])])
    ]
    header = [f"{table.header[number]} {part}".strip() for number, part in columns]
    write_sheet(path, header, ([row[n].get(part, "") for n, part in columns] for row in rows))
