"""A user's own split lists: text files that name clips, or whole classes."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, some
from lowshot.base.sheets import SEPARATORS, clean, read_lines
from lowshot.datasets.clips import Clip
from lowshot.datasets.folder import VIDEO_SUFFIXES
from lowshot.datasets.manifest import stem_of
from lowshot.datasets.names import same_name

_NUMBER_AFTER = re.compile(r"[\s,;]+\d+$")  # UCF's training lists give the class's number.
_MAX_COLUMNS = 20


def find_lists(lists: str | Mapping[Any, str]) -> dict[str, Path]:
    """The files by split. In a folder, they are those named train*, val* and test*."""
    if not isinstance(lists, str):
        if "test" not in lists:
            raise LowshotError("split.lists names no test list. Add one, as in {test: FILE}.")
        return {split: Path(path).expanduser() for split, path in lists.items()}
    folder = Path(lists).expanduser()
    if folder.is_file() and folder.name.lower().startswith("test"):
        return {"test": folder}
    if not folder.is_dir():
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


class _Names:
    """A clip is named as CLASS/STEM, FOLDERS/STEM or STEM, and all clips of a class by its name."""

    def __init__(self, clips: Sequence[Clip]) -> None:
        self.files: dict[str, list[Clip]] = {}
        self.classes: dict[str, list[Clip]] = {}
        for clip in clips:
            path, label = clean(clip.path).casefold(), clip.label.casefold()
            stem, folders = stem_of(path), path.rpartition("/")[0]
            for name in {f"{label}/{stem}", f"{folders}/{stem}".lstrip("/"), stem}:
                self.files.setdefault(name, []).append(clip)
            self.classes.setdefault(label, []).append(clip)
        self.spellings = {same_name(same[0].label): same for same in self.classes.values()}

    def _file(self, text: str) -> list[Clip]:
        folders = (text := text.replace("\\", "/").removeprefix("./")).casefold().split("/")[:-1]
        # The list may have been written where the dataset lay in another folder.
        forms = ("/".join([*folders[n:], stem_of(text)]) for n in range(max(len(folders), 1)))
        return next(filter(None, map(self.files.get, forms)), [])

    def _class(self, text: str) -> list[Clip]:
        return self.classes.get(text.casefold()) or self.spellings.get(same_name(text), [])

    def read(self, texts: list[str]) -> tuple[int, list[list[Clip]]]:
        """How many of the texts name a file, and the clips that each one names."""
        classes = list(map(self._class, texts))
        files = [
            [] if whole else self._file(text) or self._file(_NUMBER_AFTER.sub("", text))
            for text, whole in zip(texts, classes, strict=True)
        ]
        # Among clips, "fall 7" is a clip that is missing, and not the class with its number.
        if not (count := sum(map(bool, files))):
            files = [self._class(_NUMBER_AFTER.sub("", text)) for text in texts]
        return count, [whole or file for whole, file in zip(classes, files, strict=True)]


def _readings(lines: list[str]) -> Iterator[list[str]]:
    """The whole lines, and then each column, for a list that was saved from a spreadsheet."""
    yield [line.strip(",;\t").strip("\"'") for line in lines]
    for separator in SEPARATORS:
        if 2 * sum(separator in line for line in lines) > len(lines):
            with suppress(csv.Error):
                rows = [next(csv.reader([line], delimiter=separator)) for line in lines]
                for column in islice(zip_longest(*rows, fillvalue=""), _MAX_COLUMNS):
                    yield [cell.strip() for cell in column]


def _read(path: Path, names: _Names) -> list[tuple[int, str, list[Clip]]]:
    """Each line's number, its text in the column that names the most, and the clips so named."""
    lines = {
        number: line
        for number, line in enumerate(map(clean, read_lines(path)), 1)
        if line.strip(SEPARATORS + "\"' ") and not line.startswith("#")
    }
    best: tuple[tuple[int, ...], list[str], list[list[Clip]]] = (), [], []
    content = "".join(lines.values()).lower()
    has_files = any(suffix in content for suffix in VIDEO_SUFFIXES)
    for column, texts in enumerate(_readings(list(lines.values()))):
        files, named = names.read(texts)
        if column and not files and (has_files or len(set(texts)) < len(texts)):
            continue  # These are the labels of clips, and must not stand for whole classes.
        # A column of row numbers also names clips that are called 1.mp4, 2.mp4 and so on.
        if (fit := (files, sum(map(bool, named)), -sum(map(str.isdigit, texts)))) > best[0]:
            best = fit, texts, named
    return list(zip(lines, *best[1:], strict=True))


def apply_lists(clips: Sequence[Clip], files: dict[str, Path]) -> list[Clip]:
    """The listed clips, each with its list's split."""
    names = _Names(clips)
    lists = {split: _read(path, names) for split, path in files.items()}
    listed = {clip.label for rows in lists.values() for _, _, named in rows for clip in named}
    left_out = {same_name(label): label for label in {clip.label for clip in clips} - listed}
    split_of: dict[str, str] = {}
    for split, path in files.items():
        unmatched = [text for _, text, named in lists[split] if not named]
        if len(unmatched) == len(lists[split]):
            raise LowshotError(
                f"{path} names no clip or class of this dataset: "
                f"{some(unmatched, 3) or 'it is empty'}."
            )
        for number, text, named in lists[split]:
            where = f"{path}, line {number}"
            if not named and (near := get_close_matches(same_name(text), left_out, 1, 0.85)):
                raise LowshotError(
                    f"{where}: there is no class '{text}'. Did you mean '{left_out[near[0]]}', "
                    "which is in no list? If not, remove the line."
                )
            if len({clip.label for clip in named}) > 1:
                raise LowshotError(f"{where}: '{text}' is in several classes. Write CLASS/{text}.")
            for clip in named:
                if (other := split_of.setdefault(clip.clip_id, split)) != split:
                    raise LowshotError(f"{where}: {clip.clip_id} is in the {other} list too.")
        if unmatched:
            say(
                f"{path}: {len(unmatched)} of {len(lists[split])} lines name no clip: "
                f"{some(unmatched, 3)}."
            )
    return [
        replace(clip, split=split_of[clip.clip_id]) for clip in clips if clip.clip_id in split_of
    ]
