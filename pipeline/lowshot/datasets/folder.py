"""Clips from a folder with a subfolder for each class."""

import os
from collections.abc import Iterator
from pathlib import Path

from lowshot.base.errors import LowshotError
from lowshot.base.sheets import clean
from lowshot.datasets.clips import Clip

VIDEO_SUFFIXES = (
    *(".3g2", ".3gp", ".asf", ".avi", ".dav", ".divx", ".dv", ".f4v", ".flv", ".gif", ".h264"),
    *(".264", ".h265", ".265", ".hevc", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4"),
    *(".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".qt", ".ts", ".vob", ".webm", ".wmv", ".y4m"),
)
# Left by archivers, network drives and Windows, often with copies of the videos' names.
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "#recycle", "System Volume Information"}


def _walk(folder: str, prefix: str, ancestors: frozenset[str]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in ancestors:  # A link to a folder above itself.
        return
    for entry in os.scandir(folder):
        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
            continue
        if entry.is_dir():
            yield from _walk(entry.path, f"{prefix}{entry.name}/", ancestors | {real})
        elif entry.name.lower().endswith(VIDEO_SUFFIXES):
            yield prefix + entry.name


def scan_folder(root: Path) -> list[Clip]:
    """A clip's label is its first folder under `root`. Videos directly in `root` have none."""
    clips = []
    for path in _walk(str(root), "", frozenset()):
        if not path.isascii() and path != (shown := path.encode(errors="replace").decode()):
            raise LowshotError(f"{root}: the name '{shown}' is not valid UTF-8. Rename the file.")
        label = path.partition("/")[0] if "/" in path else ""
        clips.append(Clip(clean(path), path, clean(label)))
    return clips
