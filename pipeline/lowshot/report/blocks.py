"""The parts of a report, which the page and the Markdown, LaTeX and CSV files all render."""

import math
from dataclasses import dataclass, field, replace

from lowshot.evaluation.intervals import Estimate

DELTA_NOTE = "Δ is the paired difference from {}, and * marks one that is significant."
_MOST_ROWS = 500


@dataclass(frozen=True)
class Cell:
    text: str = ""
    detail: str = ""  # in small print under the text
    tone: str = ""  # "up" or "down" where the detail is a significant difference
    best: bool = False
    values: dict[str, object] | None = None  # for CSV, by what follows the column's name
    entry: str = ""  # whose colour marks the cell


@dataclass(frozen=True)
class Table:
    slug: str  # the name of its files
    title: str
    header: list[str]
    rows: list[list[Cell]]
    note: str = ""
    text_columns: int = 1  # the others hold numbers
    folded: bool = False

    def parts(self, columns: int) -> list[Table]:
        """For a page: tables of at most so many columns, which all repeat the text columns."""
        left, rows, note = self.text_columns, self.rows[:_MOST_ROWS], self.note
        if len(rows) < len(self.rows):
            note += f" These are the first {len(rows)} rows. The CSV file has all {len(self.rows)}."
        numbers = len(self.header) - left
        step = math.ceil(numbers / math.ceil(numbers / max(columns - left, 1))) if numbers else 1
        return [
            replace(
                self,
                header=self.header[:left] + self.header[start : start + step],
                rows=[row[:left] + row[start : start + step] for row in rows],
                note=note.strip(),
            )
            for start in range(left, left + max(numbers, 1), step)
        ]


@dataclass(frozen=True)
class Picture:
    slug: str
    title: str
    png: bytes
    note: str = ""
    pdf: bytes | None = None
    inches: float = 0  # its width


@dataclass(frozen=True)
class Chapter:
    title: str
    paragraphs: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    points: list[str] = field(default_factory=list)  # a list, after the paragraphs
    closing: str = ""  # after the tables


def number_cell(value: float | None, form: str = ".1f") -> Cell:
    if value is None or math.isnan(value):
        return Cell()
    return Cell(format(value, form), values={"": round(value, 3)})


def with_interval(estimate: Estimate, sign: str = "") -> str:
    """As 61.0 ± 4.2, or with both bounds where the interval is not symmetric."""
    mean, low, high = estimate.mean, estimate.low, estimate.high
    if abs(low + high - 2 * mean) > 0.05:
        return f"{mean:{sign}z.1f} [{low:z.1f}, {high:z.1f}]"
    return f"{mean:{sign}z.1f} ± {max(estimate.ci95, 0.1):.1f}"


def score_cell(
    accuracy: Estimate, difference: Estimate | None = None, *, best: bool = False
) -> Cell:
    numbers = {"": accuracy.mean, "ci95": accuracy.ci95, "low": accuracy.low, "high": accuracy.high}
    detail = tone = ""
    if difference:
        numbers |= {"difference": difference.mean, "difference ci95": difference.ci95}
        tone = ("up" if difference.mean > 0 else "down") * difference.excludes_zero
        detail = f"Δ {with_interval(difference, '+')}" + "*" * difference.excludes_zero
    values: dict[str, object] = {name: round(value, 2) for name, value in numbers.items()}
    values |= {"significant": difference.excludes_zero} if difference else {}
    return Cell(with_interval(accuracy), detail, tone, best, values)
