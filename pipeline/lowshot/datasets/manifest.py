"""What a public or generated dataset says about its clips, beyond their files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from posixpath import basename
from typing import Any

from lowshot.base.tables import read_table
from lowshot.datasets.clips import Clip, clips_of, write_clips
from lowshot.datasets.folder import VIDEO_SUFFIXES


def stem_of(path: str) -> str:
    """What names a clip in lists and in copies of a dataset, whatever its folder and format."""
    name = basename(path).casefold()
    return name.rpartition(".")[0] if name.endswith(VIDEO_SUFFIXES) else name


@dataclass(frozen=True)
class Manifest:
    dataset: str = "none"
    params: dict[str, Any] = field(default_factory=dict)  # those that it was made with
    clips: list[Clip] = field(default_factory=list)  # with label, and any group, text and split
    expected: dict[str, int] = field(default_factory=dict)  # clips a class in the whole dataset
    listed_only: bool = False  # whether other videos in the folder are no part of the dataset

    def annotate(self, found: Sequence[Clip]) -> list[Clip]:
        listed = {stem_of(clip.path): clip for clip in self.clips}
        clips = []
        for clip in found:
            if row := listed.get(stem_of(clip.path)):
                given = {"listed_group": row.listed_group, "text": row.text, "split": row.split}
                clips.append(replace(clip, label=row.label, **given))
            elif not self.listed_only:
                clips.append(clip)
        return clips

    def missing(self, clips: Sequence[Clip]) -> dict[str, list[int]]:
        """The clips present and expected, for each class that lacks some."""
        present = Counter(clip.label for clip in clips)
        return {c: [present[c], n] for c, n in sorted(self.expected.items()) if present[c] < n}

    def write(self, path: Path) -> None:
        write_clips(path, self.clips, {k: v for k, v in vars(self).items() if k != "clips"})


def read_manifest(path: Path) -> Manifest:
    columns, about = read_table(path)
    del about["format_version"]
    return Manifest(clips=clips_of(columns), **about)
