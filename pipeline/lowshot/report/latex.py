"""A table in LaTeX, for any engine. It needs only the package booktabs."""

import re
import unicodedata

from lowshot.report.blocks import Cell, Table

_COLUMNS, _ROWS = 5, 22  # that fit on a page of an article
_LONG_TEXT, _LONG_HEADER = 20, 12  # characters, from which they are set in several lines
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
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    return "".join(
        _SYMBOLS.get(c, c)
        if c in _SYMBOLS or _LATIN.match(c)
        else rf"\lowshotchar{{{ord(c):04X}}}{{{c if c.isprintable() else ''}}}"
        for c in text
    )


def _box(text: str, longest: int, *, right: bool = False) -> str:
    if len(text) <= longest:
        return _escape(text)
    position, side = ("b", "left") if right else ("t", "right")
    return rf"\parbox[{position}]{{{longest / 2}em}}{{\ragged{side} {_escape(text)}\strut}}"


def _number(text: str) -> str:
    return _escape(text).replace(_SYMBOLS["-"], "$-$").replace("{*}", "$^*$")


def _lines(row: list[Cell], text_columns: int) -> list[str]:
    """Differences and remarks get a line of small print under their row."""
    longest = _LONG_TEXT if text_columns < 3 else _LONG_HEADER
    texts, details = (
        [_box(text, longest) if n < text_columns else _number(text) for n, text in enumerate(line)]
        for line in ([cell.text for cell in row], [cell.detail for cell in row])
    )
    texts = [rf"\textbf{{{t}}}" if cell.best else t for t, cell in zip(texts, row, strict=True)]
    details = [detail and rf"{{\scriptsize {detail}}}" for detail in details]
    return [" & ".join(line) + r" \\" for line in (texts, details) if any(line)]


def _float(table: Table, rows: list[list[Cell]], label: str) -> str:
    left = table.text_columns
    header = [_box(name, _LONG_HEADER, right=n >= left) for n, name in enumerate(table.header)]
    caption = f"{table.title}. {table.note}" if label else f"{table.title} (continued)."
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{_escape(caption)}}}" + rf"\label{{tab:{label}}}" * bool(label),
        rf"\begin{{tabular}}{{{'l' * left}{'r' * (len(header) - left)}}}",
        r"\toprule",
        " & ".join(header) + r" \\",
        r"\midrule",
        *(line for row in rows for line in _lines(row, left)),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def as_latex(table: Table) -> str:
    """A table that is too wide or too long for a page becomes several."""
    label = re.sub(r"[^a-zA-Z0-9-]+", "-", table.slug)
    pieces = [
        (part, part.rows[start : start + _ROWS])
        for part in table.parts(_COLUMNS)
        for start in range(0, len(part.rows) or 1, _ROWS)
    ]
    floats = [_float(*piece, label * (not number)) for number, piece in enumerate(pieces)]
    # LaTeX can hold back only a few floats at a time.
    text = ("\\clearpage\n" if len(floats) > 3 else "").join(floats)
    return "% Needs \\usepackage{booktabs}.\n" + f"{_OTHER}\n" * ("\\lowshotchar" in text) + text
