"""The parts of a report, which the page and the Markdown, LaTeX and CSV files all render."""

import math
from dataclasses import dataclass, field

from lowshot.evaluation.intervals import Estimate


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


@dataclass(frozen=True)
class Picture:
    slug: str
    title: str
    png: bytes
    note: str = ""
    pdf: bytes | None = None


@dataclass(frozen=True)
class Chapter:
    title: str
    paragraphs: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)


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
        detail = f"Δ {with_interval(difference, '+')}" + " *" * difference.excludes_zero
    values: dict[str, object] = {name: round(value, 2) for name, value in numbers.items()}
    values |= {"significant": difference.excludes_zero} if difference else {}
    return Cell(with_interval(accuracy), detail, tone, best, values)
