"""Clips from a folder with a subfolder for each class."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, some
from lowshot.base.sheets import clean
from lowshot.datasets.clips import Clip
from lowshot.pose.openpose_json import SUFFIX as KEYPOINTS

VIDEO_SUFFIXES = (
    *(".3g2", ".3gp", ".asf", ".avi", ".dav", ".divx", ".dv", ".f4v", ".flv", ".gif", ".h264"),
    *(".264", ".h265", ".265", ".hevc", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4"),
    *(".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".qt", ".ts", ".vob", ".webm", ".wmv", ".y4m"),
)
_PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp")
# Left by archivers, network drives and Windows, often with copies of the videos' names.
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "#recycle", "System Volume Information"}


def frames_in(names: Iterable[str]) -> list[str]:
    """The pictures among these names, by their numbers. Optical flow is often kept beside them."""
    pictures = (
        n
        for n in names
        if n.lower().endswith(_PICTURE_SUFFIXES) and not n.startswith((".", "flow"))
    )
    return sorted(pictures, key=lambda name: ([int(n) for n in re.findall(r"\d+", name)], name))


def _walk(folder: str, prefix: str, ancestors: frozenset[str]) -> Iterator[tuple[str, bool]]:
    """Each video, and each folder of pictures or keypoints, with whether it is a video."""
    real = os.path.realpath(folder)
    if real in ancestors:  # A link to a folder above itself.
        return
    pictures = 0
    for entry in os.scandir(folder):
        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
            continue
        if entry.is_dir():
            yield from _walk(entry.path, f"{prefix}{entry.name}/", ancestors | {real})
        elif entry.name.lower().endswith(VIDEO_SUFFIXES):
            yield prefix + entry.name, True
        else:
            pictures += entry.name.lower().endswith((*_PICTURE_SUFFIXES, KEYPOINTS))
    if prefix and pictures > 1:
        yield prefix[:-1], False


def class_folders(root: Path) -> list[str]:
    folders = (path.name for path in root.iterdir() if path.is_dir()) if root.is_dir() else ()
    return sorted(clean(n) for n in folders if not n.startswith(".") and n not in _SYSTEM_FOLDERS)


def scan_folder(root: Path) -> list[Clip]:
    """A clip's label is its first folder under `root`. Clips directly in `root` have none.

    Folders of frames or of keypoints are clips only where there is no video.
    """
    found = dict(_walk(str(root), "", frozenset()))
    filled = {clean(path.partition("/")[0]) for path in found}
    if found and (empty := [name for name in class_folders(root) if name not in filled]):
        say(f"{root}: no video of a known format is in the folders {some(empty)}.")
    clips = []
    for path in [path for path, is_video in found.items() if is_video] or found:
        if not path.isascii() and path != (shown := path.encode(errors="replace").decode()):
            raise LowshotError(f"{root}: the name '{shown}' is not valid UTF-8. Rename the file.")
        label = path.partition("/")[0] if "/" in path else ""
        clips.append(Clip(clean(path), path, clean(label)))
    return clips
