"""Finding the file that a list means, although the list was written on another machine."""

import os
import posixpath
import re
import unicodedata
from pathlib import Path

from lowshot.base.errors import LowshotError
from lowshot.datasets.annotations.elan import ANNOTATION_FILE
from lowshot.datasets.folder import VIDEO_SUFFIXES

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class Finder:
    """Gives paths from the list's folder, with forward slashes."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.moved: dict[str, str] = {}  # files found under `root`, and their listed paths
        self._names: dict[Path, dict[str, list[str]]] = {}
        self._found: dict[str, str] = {}

    def exists(self, path: str) -> bool:
        return os.path.exists(os.path.join(self.root, path))

    def _entries(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._names:
            self._names[folder] = {}
            for name in os.listdir(folder) if os.path.isdir(folder) else ():
                self._names[folder].setdefault(_fold(name), []).append(name)
        return self._names[folder]

    def relative(self, path: str | Path) -> str:
        """Tables are shared with colleagues, and so hold no absolute path."""
        return Path(os.path.relpath(os.path.realpath(path), self.root.resolve())).as_posix()

    def _spelt(self, path: str) -> str:
        """A name may be typed in another letter case or Unicode form."""
        if self.exists(path):
            return path
        parts: list[str] = []
        for part in path.split("/"):
            matches = self._entries(self.root.joinpath(*parts)).get(_fold(part), [])
            parts.append(matches[0] if len(matches) == 1 else part)
        return "/".join(parts)

    def video_named_like(self, path: str) -> str:
        """The one video beside a file that has the same name but for the suffix, or ""."""
        folder, name = posixpath.split(path)
        entries, stem = self._entries(self.root / folder), _fold(posixpath.splitext(name)[0])
        names = [name for suffix in VIDEO_SUFFIXES for name in entries.get(stem + suffix, ())]
        return posixpath.join(folder, names[0]) if len(names) == 1 else ""

    def _video(self, path: str) -> str:
        if path.lower().endswith(ANNOTATION_FILE):
            return self.video_named_like(self._spelt(path))
        path = self._spelt(path)
        return path if self.exists(path) else ""

    def _search(self, listed: str) -> str:
        path = posixpath.normpath(listed.replace("\\", "/"))
        here = self._spelt(self.relative(path) if os.path.isabs(path) else path)
        if (found := self._video(here)) or not _ABSOLUTE.match(path):
            return found or here
        # The folder was copied from elsewhere: the end of the path may still be right.
        parts = path.lstrip("/").split("/")
        tails = ("/".join(parts[first:]) for first in range(len(parts)))
        if not (found := next(filter(None, map(self._video, tails)), "")):
            return here
        if _fold(other := self.moved.setdefault(found, path)) != _fold(path):
            raise LowshotError(
                f"neither {other} nor {path} exists, and {found} could be either. Write the "
                "paths from the list's folder."
            )
        return found

    def __call__(self, listed: str) -> str:
        if listed not in self._found:
            self._found[listed] = self._search(listed)
        return self._found[listed]
