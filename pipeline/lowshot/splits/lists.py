"""A user's own split lists: text files that name clips, or whole classes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, some
from lowshot.base.files import read_text
from lowshot.base.sheets import clean
from lowshot.datasets.clips import Clip
from lowshot.datasets.manifest import stem_of

_NUMBER_AFTER = re.compile(r"[\s,;]+\d+$")  # UCF's training lists give the class's number.


def find_lists(lists: str | Mapping[Any, str]) -> dict[str, Path]:
    """The files by split. In a folder, they are those named train*, val* and test*."""
    if not isinstance(lists, str):
        return {split: Path(path).expanduser() for split, path in lists.items()}
    if not (folder := Path(lists).expanduser()).is_dir():
        raise LowshotError(
            f"split.lists: {folder} is no folder. Give one, or {{train: FILE, test: FILE}}."
        )
    found = {}
    for split in ("train", "val", "test"):
        files = sorted(
            p for p in folder.iterdir() if p.name.lower().startswith(split) and p.is_file()
        )
        if len(files) > 1:
            raise LowshotError(
                f"split.lists: {folder} has several {split} lists ({some(p.name for p in files)}). "
                "Name each file, as in {train: FILE, test: FILE}."
            )
        if files:
            found[split] = files[0]
    if "test" not in found:
        raise LowshotError(f"split.lists: {folder} has no file whose name starts with `test`.")
    return found


def _index(clips: Sequence[Clip]) -> dict[str, list[Clip]]:
    """Clips by each way to name them: class/stem, folders/stem, the stem, or the class."""
    by_file: dict[str, list[Clip]] = {}
    by_class: dict[str, list[Clip]] = {}
    for clip in clips:
        path, label = clean(clip.path).casefold(), clip.label.casefold()
        stem, folders = stem_of(path), path.rpartition("/")[0]
        for name in {f"{label}/{stem}", f"{folders}/{stem}".lstrip("/"), stem}:
            by_file.setdefault(name, []).append(clip)
        by_class.setdefault(label, []).append(clip)
    return by_file | by_class


def apply_lists(clips: Sequence[Clip], files: dict[str, Path]) -> list[Clip]:
    """The listed clips, each with its list's split."""
    index = _index(clips)
    split_of: dict[str, str] = {}
    for split, path in files.items():
        unmatched, lines = [], 0
        for number, line in enumerate(read_text(path).splitlines(), 1):
            if not (text := clean(line).strip(",;\t").strip("\"'")) or text.startswith("#"):
                continue
            lines += 1
            names = []
            for form in (text, _NUMBER_AFTER.sub("", text)):
                folders = (form := form.replace("\\", "/").removeprefix("./")).rpartition("/")[0]
                names.append(f"{folders.casefold()}/{stem_of(form)}".lstrip("/"))
            if not (named := index.get(names[0]) or index.get(names[1])):
                unmatched.append(text)
            elif len({clip.label for clip in named}) > 1:
                raise LowshotError(
                    f"{path}, line {number}: '{text}' is in several classes. Write CLASS/{text}."
                )
            for clip in named or ():
                if split_of.setdefault(clip.clip_id, split) != split:
                    raise LowshotError(
                        f"{path}, line {number}: {clip.clip_id} is in the "
                        f"{split_of[clip.clip_id]} list too."
                    )
        if len(unmatched) == lines:
            raise LowshotError(
                f"{path} names no clip or class of this dataset: "
                f"{some(unmatched, 3) or 'it is empty'}."
            )
        if unmatched:
            say(f"{path}: {len(unmatched)} of {lines} lines name no clip: {some(unmatched, 3)}.")
    return [
        replace(clip, split=split_of[clip.clip_id]) for clip in clips if clip.clip_id in split_of
    ]
