"""`lowshot compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def compare(
    folders: Annotated[
        list[Path], Argument(metavar="DIR...", help="Workspaces, or their reports folders.")
    ],
    out: Annotated[Path | None, Option(help="Also write a .csv, .tex or .md file.")] = None,
) -> None:
    """Print one table over several datasets' results."""
    from lowshot.report import compare, exports

    table = compare.compare(folders)
    if out:
        exports.export(table, out)
    print(exports.as_markdown(table), end="")
