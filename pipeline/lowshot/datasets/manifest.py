"""What a public or generated dataset says about its clips, beyond their files."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from posixpath import basename

from lowshot.base.errors import LowshotError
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
    made_from: str = ""  # a hash of the settings
    # With label, and any group, text and split. A span here is of the video that it is cut from.
    clips: list[Clip] = field(default_factory=list)
    expected: dict[str, int] = field(default_factory=dict)  # clips a class in the whole dataset
    # Whether the dataset is just the first `expected` listed clips of each class that can be had.
    listed_only: bool = False
    distances: dict[str, list[float]] = field(default_factory=dict)  # HVU-LD's Table 2

    def locate(self, found: Sequence[Clip]) -> dict[str, Clip]:
        """Each listed clip's file, by the listed id. A copy may name a file by its source alone."""
        # Kinetics ships mended clips in a folder beside the corrupt ones.
        files = {stem_of(c.path): c for c in sorted(found, key=lambda c: "replacement" in c.path)}
        sources = Counter(row.listed_group for row in self.clips)
        located = {}
        for row in self.clips:
            only = row.listed_group if sources[row.listed_group] == 1 else ""
            if file := files.get(stem_of(row.path)) or files.get(only.casefold()):
                located[row.clip_id] = file
        return located

    def annotate(self, found: Sequence[Clip]) -> list[Clip]:
        """The dataset's clips among the videos of a folder, in whatever layout it has."""
        if self.dataset == "none":
            return list(found)
        clips, located = {}, self.locate(found)
        room = Counter(self.expected)
        for row in self.clips:
            if (file := located.get(row.clip_id)) and not (
                self.listed_only and room[row.label] <= 0
            ):
                room[row.label] -= 1
                given = {
                    key: getattr(row, key) for key in ("label", "listed_group", "text", "split")
                }
                clips[file.clip_id] = replace(file, **given)
        classes = {name.casefold(): name for name in self.expected}
        for file in () if self.listed_only else found:
            known = [classes[part] for part in file.path.casefold().split("/") if part in classes]
            if file.clip_id not in clips and (known or not classes):
                clips[file.clip_id] = replace(file, label=known[-1]) if known else file
        return sorted(clips.values(), key=lambda clip: clip.clip_id)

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


def is_current(path: Path, made_from: str) -> bool:
    with suppress(OSError, LowshotError):
        return read_manifest(path).made_from == made_from
    return False
