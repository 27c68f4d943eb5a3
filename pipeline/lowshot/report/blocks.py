"""The parts of a report, which the page, the Markdown and the CSV files all render."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""  # in small print under the text
    tone: str = ""  # "up" or "down" where the detail is a difference that its interval supports
    best: bool = False


@dataclass(frozen=True)
class Table:
    slug: str  # the CSV file's name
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


@dataclass(frozen=True)
class Chapter:
    title: str
    paragraphs: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
