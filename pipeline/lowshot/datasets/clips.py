"""The clip table, in which every source of clips ends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from lowshot.base.tables import read_table, write_table

Key = tuple[str, float | None, float | None]


@dataclass(frozen=True, slots=True)
class Clip:
    clip_id: str  # the relative path, with "@START-END" after it for a span
    path: str  # relative to the dataset's folder, with forward slashes
    label: str = ""
    start_s: float | None = None
    end_s: float | None = None
    sha256: str = ""  # of the whole file; empty if it cannot be read
    group: str = ""  # clips that may share footage
    listed_group: str = ""  # the group as the user's list gave it
    text: str = ""
    split: str = ""  # train, val, test or empty

    @property
    def key(self) -> Key:
        """What decides the clip's pixels. Its name does not."""
        return self.sha256, self.start_s, self.end_s


_COLUMNS = [field.name for field in fields(Clip)]


def write_clips(
    path: Path,
    clips: Sequence[Clip],
    about: Mapping[str, Any] | None = None,
    **extra: Sequence[Any],
) -> None:
    columns = {name: [getattr(clip, name) for clip in clips] for name in _COLUMNS}
    write_table(path, columns | extra, about)


def clips_of(columns: Mapping[str, Sequence[Any]]) -> list[Clip]:
    return [Clip(*row) for row in zip(*(columns[name] for name in _COLUMNS), strict=True)]


def read_clips(path: Path) -> list[Clip]:
    return clips_of(read_table(path)[0])


def read_surveyed(path: Path) -> tuple[list[Clip], list[tuple[Clip, str]]]:
    """From the `sample` stage's table: the usable clips, and the others with their causes."""
    columns, _ = read_table(path)
    rows = list(zip(clips_of(columns), columns["skipped"], strict=True))
    return [clip for clip, cause in rows if not cause], [row for row in rows if row[1]]


def read_usable(path: Path) -> list[Clip]:
    return read_surveyed(path)[0]
