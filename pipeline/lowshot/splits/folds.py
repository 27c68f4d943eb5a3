"""The all-class protocols: every class at once, with clips split into examples and tests.

With an official split, its test clips are the tests. Otherwise each source group is tested once,
in cross-validation.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from lowshot.base.errors import LowshotError, some
from lowshot.base.schema import Count, Natural, OneOrMore, Section
from lowshot.datasets.clips import Clip
from lowshot.splits.episodes import Episodes, Pool
from lowshot.splits.meta import Split

Shots = int | Literal["all"]
_DEGREES = 4  # of freedom, at least, for the variance between draws of examples
_VALIDATION_SHARE = 0.2
_VALIDATION_SHOTS = 4  # at most, beside k examples: more labels would not be k-shot


def _shots(value: object) -> object:
    if value != "all" and (type(value) is not int or value < 0):
        raise ValueError(f"is {value!r}, but must be a number of examples, or `all`.")
    return value


AnyShots = Annotated[Shots, BeforeValidator(_shots)]


class FoldParams(Section):
    shots: OneOrMore[AnyShots] = Field(default=[0, 1, 5, "all"])
    count: Annotated[Count, Field(ge=2, le=100)] = 5
    seeds: OneOrMore[Natural] = Field(default=[0])


@dataclass(frozen=True)
class Fold:
    """Clips by their position in the pool. Each class's examples are in random order."""

    seed: int
    number: int
    examples: list[np.ndarray]
    test: np.ndarray
    draw: int = 0  # above 0: the same tests again, with other examples at k shots


def fold_clips(usable: Sequence[Clip], split: Split) -> list[Clip]:
    """Clips keep their `split` only if it gives every class both examples and tests."""
    if any(clip.split for clip in split.clips):
        return split.clips
    marked = [clip for clip in usable if clip.split in ("train", "test")]
    sides = [{clip.label for clip in marked if clip.split == side} for side in ("train", "test")]
    official = sides[0] == sides[1] == {clip.label for clip in usable}
    return marked if official else [replace(clip, split="") for clip in usable]


def _deal(pool: Pool, rows: np.ndarray, parts: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's part. Groups stay whole, and go where their classes are rarest so far."""
    order = rows[np.argsort(pool.group[rows], kind="stable")]
    groups = np.split(order, np.flatnonzero(np.diff(pool.group[order])) + 1)
    groups = sorted((groups[i] for i in rng.permutation(len(groups))), key=len, reverse=True)
    held, sizes = np.zeros((len(pool.classes), parts)), np.zeros(parts)
    part = np.zeros(len(pool.label), int)
    for members in groups:
        labels = pool.label[members]
        part[members] = chosen = np.argmin(held[labels].sum(0) + sizes / (len(rows) + 1))
        np.add.at(held, (labels, chosen), 1)
        sizes[chosen] += len(members)
    return part[rows]


def shuffled_by_class(pool: Pool, rows: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    chosen = np.zeros(len(pool.label), bool)
    chosen[rows] = True
    return [rng.permutation(members[chosen[members]]) for members in pool.members]


def _draws(folds: int, seeds: int) -> int:
    """The fewest for each seed that show how much a result depends on the examples drawn.

    One repeat compares its folds, with `folds - 1` degrees of freedom. Several compare each fold
    with itself, with `folds * (repeats - 1)`.
    """
    repeats = 1 if folds > _DEGREES else 1 + ceil(_DEGREES / folds)
    return ceil(repeats / seeds)


def draw_folds(pool: Pool, params: FoldParams) -> Iterator[Fold]:
    rows, seeds = np.arange(len(pool.label)), list(dict.fromkeys(params.seeds))
    generators = [np.random.default_rng(seed) for seed in seeds]
    parts = [
        _deal(pool, rows, params.count, rng) if pool.sides is None else np.where(pool.sides, -1, 0)
        for rng in generators
    ]
    tests = [[part == number for number in np.unique(part[part >= 0])] for part in parts]
    for seed, rng, seed_tests in zip(seeds, generators, tests, strict=True):
        for draw in range(_draws(len(tests[0]), len(seeds))):
            for number, test in enumerate(seed_tests):
                examples = shuffled_by_class(pool, rows[~test], rng)
                yield Fold(seed, number, examples, rows[test], draw)


def usable_shots(
    pool: Pool, folds: Sequence[Fold], wanted: Sequence[Shots]
) -> tuple[list[Shots], str]:
    """Those that every class can give in every fold, and a sentence on the others."""
    fewest = np.min([[len(rows) for rows in fold.examples] for fold in folds], 0)
    if any(wanted) and not fewest.min():
        raise LowshotError(
            f"the classes {some(pool.classes[c] for c in np.flatnonzero(fewest == 0))} have no "
            "examples left when their test clips are held out. Each needs clips from at least 2 "
            "source groups. Add clips, or set `classifiers: {}`."
        )
    asked = sorted(set(wanted), key=lambda shots: np.inf if shots == "all" else shots)
    shots = [k for k in asked if k == "all" or k <= fewest.min()]
    limit = f"The smallest class has {fewest.min()} examples in a fold"
    if not shots:
        raise LowshotError(f"{limit}. Lower folds.shots, which is {asked}.")
    return shots, "" if shots == asked else f"{limit}, so the shots are {shots}, not {asked}."


def as_episode(examples: Sequence[np.ndarray], query: np.ndarray, shot: int = 0) -> Episodes:
    """One episode of all classes. Those with fewer examples are padded."""
    support = np.full((1, len(examples), max(shot, *map(len, examples))), -1)
    for slots, class_rows in zip(support[0], examples, strict=True):
        slots[: len(class_rows)] = class_rows
    return Episodes(np.arange(len(examples))[None], support, np.asarray(query, int)[None])


def examples_of(fold: Fold, shots: Shots) -> list[np.ndarray]:
    return fold.examples if shots == "all" else [rows[:shots] for rows in fold.examples]


def with_validation(pool: Pool, fold: Fold, shots: Shots) -> tuple[list[np.ndarray], np.ndarray]:
    """The clips to train on, and validation clips from other source groups. There may be none."""
    rng, rows = np.random.default_rng([fold.seed, fold.number]), np.concatenate(fold.examples)
    if shots != "all":
        examples = examples_of(fold, shots)
        taken = pool.group[np.concatenate(examples)]
        rest = [members[~np.isin(pool.group[members], taken)] for members in fold.examples]
        return examples, np.concatenate([left[: min(shots, _VALIDATION_SHOTS)] for left in rest])
    held_out = _deal(pool, rows, round(1 / _VALIDATION_SHARE), rng) == 0
    examples = shuffled_by_class(pool, rows[~held_out], rng)
    return (examples, rows[held_out]) if all(map(len, examples)) else (fold.examples, rows[:0])
