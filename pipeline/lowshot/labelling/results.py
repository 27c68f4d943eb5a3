"""What `label` and `find` return, and how it is written."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Generic, TypeVar

from lowshot.base.sheets import write_sheet
from lowshot.labelling.calibration import Trust
from lowshot.labelling.clips import LabelledClip
from lowshot.labelling.events import Event
from lowshot.labelling.labeller import Labeller

Row = TypeVar("Row", LabelledClip, Event)


@dataclass(frozen=True)
class Result(Generic[Row]):
    """Iterating over it gives its rows."""

    rows: list[Row]
    trust: Trust
    notes: list[str]
    labeller: Labeller

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, number: int) -> Row:
        return self.rows[number]


def write_rows(path: Path, kind: type[Row], rows: list[Row]) -> None:
    cells = (
        [("yes" if own else "no") if isinstance(own, bool) else own for own in astuple(row)]
        for row in rows
    )
    write_sheet(path, [field.name for field in fields(kind)], cells)
