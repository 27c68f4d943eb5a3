"""Clips from a CSV list: path and label, and optionally group, text, split, start_s and end_s."""

import os
import posixpath
import unicodedata
from pathlib import Path

from lowshot.base.errors import unknown
from lowshot.base.sheets import Row, clean, read_sheet
from lowshot.datasets.clips import Clip
from lowshot.datasets.folder import VIDEO_SUFFIXES

LIST_SUFFIXES = (".csv", ".tsv", ".txt")
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
    "": "",
}


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class _Finder:
    """Finds a listed file whose name was typed in another case or Unicode form."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._names: dict[Path, dict[str, list[str]]] = {}

    def _entries(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._names:
            self._names[folder] = {}
            for name in os.listdir(folder) if os.path.isdir(folder) else ():
                self._names[folder].setdefault(_fold(name), []).append(name)
        return self._names[folder]

    def __call__(self, listed: str) -> str:
        path = listed.replace("\\", "/")
        if os.path.isabs(path):  # Shared tables hold no absolute path.
            path = Path(os.path.relpath(os.path.realpath(path), self.root.resolve())).as_posix()
        path = posixpath.normpath(path)
        if os.path.exists(os.path.join(self.root, path)):
            return path
        parts: list[str] = []
        for part in path.split("/"):
            matches = self._entries(self.root.joinpath(*parts)).get(_fold(part), [])
            parts.append(matches[0] if len(matches) == 1 else part)
        return "/".join(parts)


def span_id(path: str, start_s: float | None, end_s: float | None) -> str:
    if start_s is None and end_s is None:
        return clean(path)
    return f"{clean(path)}@{start_s or 0:.12g}-" + ("" if end_s is None else f"{end_s:.12g}")


def _clip(row: Row, find: _Finder) -> Clip:
    if not row["path"]:
        raise row.fault("the path is empty.")
    start_s, end_s = row.seconds("start_s") or None, row.seconds("end_s")
    if end_s is not None and end_s <= (start_s or 0):
        raise row.fault(f"end_s ({end_s:g}) must be after start_s ({start_s or 0:g}).")
    if (split := _SPLITS.get(row["split"].lower())) is None:
        raise row.fault(unknown("split", row["split"], ("train", "val", "test")))
    path = find(row["path"])
    named = row["label"] or path.lower().endswith(VIDEO_SUFFIXES)
    if not (named or os.path.exists(os.path.join(find.root, path))):
        raise row.fault(f"'{row['path']}' is no video. If it is a total or a note, remove the row.")
    return Clip(
        span_id(path, start_s, end_s),
        path,
        clean(row["label"]),
        start_s,
        end_s,
        listed_group=clean(row["group"]),
        text=clean(row["text"]),
        split=split,
    )


def read_list(path: Path) -> list[Clip]:
    """Paths are relative to the list's own folder. An exact repeat of a row is dropped."""
    find = _Finder(path.parent)
    clips: dict[str, Clip] = {}
    for row in read_sheet(path, ["path"], ["label", "group", "text", "split", "start_s", "end_s"]):
        clip = _clip(row, find)
        if clips.setdefault(clip.clip_id, clip) != clip:
            raise row.fault(
                f"{clip.clip_id} is listed before, with another label, group, text or split. "
                "Keep one row for each clip."
            )
    return list(clips.values())
