"""A table in LaTeX, for any engine. It needs only the package booktabs."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

from lowshot.report.blocks import Cell, Table

_CHARACTERS, _LINES = 82, 46  # that fit across and down a page of an article
_LONG_HEADER = 12  # characters, from which it is set in several lines
_SYMBOLS = {
    **{character: f"\\{character}" for character in "#$%&{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # After \\ they would be arguments.
    **{character: f"${character}$" for character in "<>|"},
    **{character: f"{character}\\allowbreak{{}}" for character in "/-"},
    "_": r"\_\allowbreak{}",
    "\\": r"$\backslash$",
    "~": r"$\sim$",
    "^": r"\^{}",
    '"': "''",
    "±": r"$\pm$",
    "Δ": r"$\Delta$",
}
# What pdfLaTeX can set in its default font.
_LATIN = re.compile("[ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿĆćČčĚěĞğİıŁłŃńŐőŒœŘřŚśŞşŠšŰűŹźŻżŽž“”…]")
_OTHER = (
    "% pdfLaTeX prints other scripts as codes. XeLaTeX and LuaLaTeX need a font that has them.\n"
    r"\providecommand{\lowshotchar}[2]{\ifdefined\Umathchar #2\else{\tiny[U+#1]}\allowbreak\fi}"
)


def _escape(text: str) -> str:
    text = unicodedata.normalize("NFC", re.sub(r"\s+", " ", text))
    return "".join(
        _SYMBOLS.get(c, c)
        if c in _SYMBOLS or _LATIN.match(c)
        else rf"\lowshotchar{{{ord(c):04X}}}{{{c if c.isprintable() else ''}}}"
        for c in text
    )


def _box(text: str, longest: int, *, right: bool = False) -> str:
    if len(text) <= longest:
        return _escape(text)
    broken = r"\allowbreak{}".join(map(_escape, re.findall(r".*?\w{10}(?=\w{3})|.+", text, re.S)))
    position, side = ("b", "left") if right else ("t", "right")
    return rf"\parbox[{position}]{{{longest / 2}em}}{{\ragged{side} {broken}\strut}}"


def _number(text: str) -> str:
    return _escape(text).replace(_SYMBOLS["-"], "$-$").replace("{*}", "$^*$")


def _texts(row: list[Cell]) -> list[list[str]]:
    """Differences and remarks get a line under their row. A method's set-up is left out."""
    details = [str(c.values.get("remark", "")) if c.entry and c.values else c.detail for c in row]
    return [[cell.text for cell in row], *[details] * any(details)]


def _width(table: Table) -> int:
    """Roughly, in characters."""
    lines, total = [line for row in table.rows for line in _texts(row)], 0
    for number, name in enumerate(table.header):
        widest = max((len(line[number]) for line in lines), default=0)
        widest = min(widest, _longest(table)) if number < table.text_columns else widest
        total += max(widest, min(len(name), _LONG_HEADER)) + 2
    return total


def _longest(table: Table) -> int:
    """The characters from which a text is set in several lines."""
    return {1: 32, 2: 24}.get(table.text_columns, 16)


def _pages(table: Table) -> Iterator[Table]:
    rows: list[list[Cell]] = []
    used = 0
    for row in table.rows:
        lines = sum(1 + int(1.2 * max(map(len, line)) / _longest(table)) for line in _texts(row))
        if rows and used + lines > _LINES:
            yield replace(table, rows=rows)
            rows, used = [], 0
        rows.append(row)
        used += lines
    yield replace(table, rows=rows)


def _lines(table: Table, row: list[Cell]) -> Iterator[str]:
    for is_detail, line in enumerate(_texts(row)):
        cells = []
        for number, (text, cell) in enumerate(zip(line, row, strict=True)):
            text = _box(text, _longest(table)) if number < table.text_columns else _number(text)
            style = r"\scriptsize" if is_detail else r"\bfseries" * cell.best
            cells.append(f"{{{style} {text}}}" if style and text else text)
        yield " & ".join(cells) + r" \\"


def _float(table: Table, label: str) -> str:
    left, title = table.text_columns, re.sub(r"^Tables? [\d to]+: ", "", table.title)
    header = [_box(name, _LONG_HEADER, right=n >= left) for n, name in enumerate(table.header)]
    caption = f"{title}. {table.note}" if label else f"{title} (continued)."
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{_escape(caption.strip())}}}"
        + rf"\label{{tab:{label}}}" * bool(label)
        + r"\smallskip",
        rf"\begin{{tabular}}{{{'l' * left}{'r' * (len(header) - left)}}}",
        r"\toprule",
        " & ".join(header) + r" \\",
        r"\midrule",
        *(line for row in table.rows for line in _lines(table, row)),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def as_latex(table: Table) -> str:
    """A table that is too wide or too long for a page becomes several."""
    label = re.sub(r"[^a-zA-Z0-9-]+", "-", table.slug)
    splits = (table.parts(columns) for columns in range(min(len(table.header), 12), 0, -1))
    parts = next((s for s in splits if max(map(_width, s)) <= _CHARACTERS), table.parts(1))
    pages = [page for part in parts for page in _pages(part)]
    floats = [_float(page, label * (not number)) for number, page in enumerate(pages)]
    # LaTeX can hold back only a few floats at a time.
    text = ("\\clearpage\n" if len(floats) > 3 else "").join(floats)
    return "% Needs \\usepackage{booktabs}.\n" + f"{_OTHER}\n" * ("\\lowshotchar" in text) + text
