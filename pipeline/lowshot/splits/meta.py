"""Meta-splits: which classes are for training, for validation and for testing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from lowshot.base.tables import read_table
from lowshot.datasets.clips import Clip, clips_of, write_clips

META_SETS = ("train", "val", "test")
# Two classes make the smallest episode, in each of the three sets.
MIN_CLASSES_TO_TRAIN = 6


@dataclass(frozen=True)
class Split:
    """The clips that take part in experiments, each in one meta-set.

    A clip keeps its own `split` only under an official split, where "train" clips are the
    examples and "test" clips the queries.
    """

    clips: list[Clip]
    meta_set: list[str]
    note: str  # how the classes were parted
    standard: bool = False  # whether every class is where the literature has it
    distances: dict[str, list[float]] = field(default_factory=dict)  # the first paper's Table 2

    def members(self, name: str) -> list[Clip]:
        pairs = zip(self.clips, self.meta_set, strict=True)
        return [clip for clip, meta_set in pairs if meta_set == name]

    def classes(self, name: str) -> list[str]:
        return sorted({clip.label for clip in self.members(name)})

    def write(self, path: Path) -> None:
        about = {"note": self.note, "standard": self.standard, "distances": self.distances}
        write_clips(path, self.clips, about, meta_set=self.meta_set)


def read_split(path: Path) -> Split:
    columns, about = read_table(path)
    del about["format_version"]
    return Split(clips_of(columns), columns["meta_set"], **about)


def default_sizes(count: int) -> list[int]:
    """The paper's shares of 64, 12 and 24, with 5 test classes as soon as there is room."""
    if count < MIN_CLASSES_TO_TRAIN:
        return [0, 0, count]
    test = max(round(0.24 * count), min(5, count // 3))
    val = max(round(0.12 * count), min(5, count // 5), 2)
    return [count - val - test, val, test]


def random_classes(labels: Sequence[str], sizes: Sequence[int], seed: int) -> dict[str, str]:
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    sets = [name for name, size in zip(META_SETS, sizes, strict=True) for _ in range(size)]
    return {labels[index]: name for index, name in zip(shuffled, sets, strict=False)}


def with_base_classes(
    set_of: Mapping[str, str], labels: Sequence[str], seed: int
) -> dict[str, str]:
    """The other classes become training classes, and some validation classes if there are none."""
    others = [label for label in labels if label not in set_of]
    wanted = "val" not in set_of.values() and len(others) >= 4  # two classes for each
    val = max(round(len(others) * 12 / (64 + 12)), 2) if wanted else 0
    return {**set_of, **random_classes(others, [len(others) - val, val, 0], seed)}


def by_class(clips: Sequence[Clip], set_of: Mapping[str, str], how: str) -> Split:
    kept = [replace(clip, split="") for clip in clips if clip.label in set_of]
    sets = [set_of[label] for label in {clip.label for clip in kept}]
    counts = "{} training, {} validation and {} test classes".format(*map(sets.count, META_SETS))
    unused = len({clip.label for clip in clips}) - len(sets)
    note = f"{counts}, {how}."
    if set(sets) == {"test"} and not unused:
        note = f"All {len(sets)} classes are test classes."
    note += f" {unused} more classes are left out." if unused else ""
    return Split(kept, [set_of[clip.label] for clip in kept], note)
