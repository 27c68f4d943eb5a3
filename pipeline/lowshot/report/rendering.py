"""Turning a figure into PNG and PDF, unless the last report holds the very same figure.

Rendering is most of a report's time, and an edit of one head changes few of its figures.
"""

import hashlib
import io
import pickle
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from lowshot.base.errors import LowshotError
from lowshot.base.files import read_json, write_json
from lowshot.base.hashes import hash_content

_INDEX = ".rendered.json"
_DPI = 160


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()


def _render(figure: Figure) -> tuple[bytes, bytes, float]:
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=_DPI, metadata={"Software": None})
    figure.set_layout_engine("none")  # It is laid out now.
    figure.savefig(pdf, format="pdf", dpi=_DPI, metadata={"CreationDate": None})
    return png.getvalue(), pdf.getvalue(), figure.get_figwidth()


class Renderer:
    def __init__(self, earlier: Path) -> None:
        self._earlier, self._before, self._index = earlier, {}, dict[str, Any]()
        with suppress(OSError, LowshotError):
            self._before = read_json(earlier / _INDEX)
        self._code = [hash_content(path) for path in sorted(Path(__file__).parent.rglob("*.py"))]

    def __call__(self, name: str, draw: partial[Figure]) -> tuple[bytes, bytes, float]:
        """The PNG, the PDF and the width in inches."""
        style = [(name, repr(mpl.rcParams[name])) for name in mpl.rcParams if name != "backend"]
        key = _digest(pickle.dumps([draw, self._code, mpl.__version__, style]))  # It is not stored.
        png, pdf, inches = self._stored(name, key) or _render(draw())
        self._index[name] = {"key": key, "files": _digest(png, pdf), "inches": inches}
        return png, pdf, inches

    def _stored(self, name: str, key: str) -> tuple[bytes, bytes, float] | None:
        with suppress(OSError, KeyError):
            about = self._before[name]
            png, pdf = ((self._earlier / f"{name}.{kind}").read_bytes() for kind in ("png", "pdf"))
            if (about["key"], about["files"]) == (key, _digest(png, pdf)):
                return png, pdf, about["inches"]
        return None

    def write_index(self, folder: Path) -> None:
        """Beside this report's figures, for the next one."""
        write_json(folder / _INDEX, self._index)
