"""Turning a figure into PNG and PDF, unless the last report holds the very same figure.

Rendering is most of a report's time, and an edit of one head changes few of its figures.
"""

import hashlib
import io
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.figure import Figure

from lowshot.base.errors import LowshotError
from lowshot.base.files import read_json, write_json
from lowshot.base.hashes import hash_content

_INDEX = ".rendered.json"
_DPI = 160


class Rendered(NamedTuple):
    png: bytes = b""
    pdf: bytes = b""
    inches: float = 0.0  # its width


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()


def _render(figure: Figure) -> Rendered:
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=_DPI, metadata={"Software": None})
    figure.set_layout_engine("none")  # It is laid out now.
    figure.savefig(pdf, format="pdf", dpi=_DPI, metadata={"CreationDate": None})
    return Rendered(png.getvalue(), pdf.getvalue(), figure.get_figwidth())


class Renderer:
    def __init__(self, earlier: Path) -> None:
        self._earlier, self._before, self._index = earlier, {}, dict[str, Any]()
        with suppress(OSError, LowshotError):
            self._before = read_json(earlier / _INDEX)
        self._code = [hash_content(path) for path in sorted(Path(__file__).parent.rglob("*.py"))]

    def figure(self, name: str, draw: partial[Figure]) -> Rendered:
        style = [(key, repr(mpl.rcParams[key])) for key in mpl.rcParams if key != "backend"]
        return self.kept(name, [draw, mpl.__version__, style], lambda: _render(draw()))

    def kept(self, name: str, made_from: object, make: Callable[[], Rendered]) -> Rendered:
        """`make()`, or the last report's picture that was made from the same."""
        key = _digest(pickle.dumps([made_from, self._code]))  # The pickle is not stored.
        found = self._stored(key) or make()
        files = _digest(found.png, found.pdf)
        self._index[key] = {"name": name, "files": files, "inches": found.inches}
        return found

    def _stored(self, key: str) -> Rendered | None:
        with suppress(OSError, KeyError):
            about = self._before[key]
            paths = (self._earlier / f"{about['name']}.{kind}" for kind in ("png", "pdf"))
            png, pdf = (path.read_bytes() if path.exists() else b"" for path in paths)
            if png and about["files"] == _digest(png, pdf):
                return Rendered(png, pdf, about["inches"])
        return None

    def write_index(self, folder: Path) -> None:
        """Beside this report's figures, for the next one."""
        write_json(folder / _INDEX, self._index)
