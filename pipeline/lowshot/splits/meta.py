"""Meta-splits: which classes are for training, for validation and for testing."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from lowshot.base.errors import LowshotError, some
from lowshot.base.schema import Natural, Section
from lowshot.base.tables import read_table
from lowshot.datasets.clips import Clip, clips_of, write_clips

META_SETS = ("train", "val", "test")
# Two classes make the smallest episode, in each of the three sets.
MIN_CLASSES_TO_TRAIN = 6

Sizes = Annotated[list[Natural], Field(min_length=3, max_length=3)]


class SplitParams(Section):
    method: Literal["auto", "random", "column"] = "auto"
    classes: Sizes | None = None
    seed: Natural = 0


@dataclass(frozen=True)
class Split:
    """The clips that take part in experiments, each in one meta-set."""

    clips: list[Clip]
    meta_set: list[str]
    note: str  # how the classes were parted

    def members(self, name: str) -> list[Clip]:
        return [clip for clip, own in zip(self.clips, self.meta_set, strict=True) if own == name]

    def classes(self, name: str) -> list[str]:
        return sorted({clip.label for clip in self.members(name)})

    def write(self, path: Path) -> None:
        write_clips(path, self.clips, {"note": self.note}, meta_set=self.meta_set)


def read_split(path: Path) -> Split:
    columns, about = read_table(path)
    return Split(clips_of(columns), columns["meta_set"], about["note"])


def default_sizes(count: int) -> list[int]:
    """The paper's 64/12/24 shares, with room for 5-way tests as soon as there are classes for it."""
    if count < MIN_CLASSES_TO_TRAIN:
        return [0, 0, count]
    test = max(round(0.24 * count), min(5, count // 3))
    val = max(round(0.12 * count), min(5, count // 5), 2)
    return [count - val - test, val, test]


def sizes_for(params: SplitParams, count: int) -> list[int]:
    sizes = params.classes or default_sizes(count)
    if sum(sizes) > count:
        raise LowshotError(
            f"split.classes asks for {' + '.join(map(str, sizes))} = {sum(sizes)} classes, but "
            f"the dataset has {count}. Use smaller numbers, or null for {default_sizes(count)}."
        )
    return sizes


def random_classes(labels: Sequence[str], sizes: Sequence[int], seed: int) -> dict[str, str]:
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    sets = [name for name, size in zip(META_SETS, sizes, strict=True) for _ in range(size)]
    return {labels[index]: name for index, name in zip(shuffled, sets, strict=False)}


def by_class(clips: Sequence[Clip], set_of: dict[str, str], how: str) -> Split:
    kept = [clip for clip in clips if clip.label in set_of]
    sets = [clip_set for _, clip_set in {(clip.label, set_of[clip.label]) for clip in kept}]
    counts = "{} training, {} validation and {} test classes".format(*map(sets.count, META_SETS))
    unused = len({clip.label for clip in clips}) - len(sets)
    note = f"{counts}, {how}." + (f" {unused} more classes are left out." if unused else "")
    return Split(kept, [set_of[clip.label] for clip in kept], note)


def classes_in_two_sets(clips: Sequence[Clip]) -> list[str]:
    first: dict[str, str] = {}
    return sorted({c.label for c in clips if first.setdefault(c.label, c.split) != c.split})


def make_split(clips: Sequence[Clip], params: SplitParams) -> Split:
    """`auto` follows the list's split column if that parts the classes, and is random otherwise."""
    marked = [clip for clip in clips if clip.split]
    shared = classes_in_two_sets(marked)
    if params.method == "column" or (params.method == "auto" and marked and not shared):
        if not marked:
            raise LowshotError("split.method is `column`, but no clip has a split in its list.")
        if shared:
            raise LowshotError(
                f"split.method is `column`, but the classes {some(shared)} are in more than one "
                "split. Few-shot tests need unseen classes: mend the list, or use `random`."
            )
        set_of = {clip.label: clip.split for clip in marked}
        return by_class(clips, set_of, "from the list's split column")
    labels = sorted({clip.label for clip in clips})
    how = f"drawn at random with seed {params.seed}"
    if shared and params.method == "auto":
        how += " (the split column parts clips, not classes)"
    return by_class(clips, random_classes(labels, sizes_for(params, len(labels)), params.seed), how)
