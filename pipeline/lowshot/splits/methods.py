"""The `split` section: the ways to choose the meta-sets."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from lowshot.base.errors import LowshotError, some
from lowshot.base.schema import Natural, Section
from lowshot.datasets.clips import Clip
from lowshot.datasets.names import same_name
from lowshot.datasets.params import Embed
from lowshot.datasets.public.classes import standard_splits
from lowshot.splits.lists import apply_lists, find_lists
from lowshot.splits.meta import Split, by_class, default_sizes, random_classes
from lowshot.splits.semantic import Meanings, distance_table, semantic_classes


class SplitParams(Section):
    method: Literal["auto", "random", "column", "standard", "semantic", "official", "none"] = "auto"
    classes: Annotated[list[Natural], Field(min_length=3, max_length=3)] | None = None
    seed: Annotated[Natural, Field(lt=2**32)] = 0
    lists: str | dict[Literal["train", "val", "test"], str] | None = None
    encoder: str | None = None
    embed: Embed = "names"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.method == "semantic" and not self.encoder:
            raise ValueError("the semantic method needs `encoder`, such as fasttext or bert.")
        if self.lists and self.method not in ("auto", "column", "official"):
            raise ValueError(f"`lists` would be ignored by the {self.method} method. Use auto.")
        return self


def _sizes(params: SplitParams, count: int) -> list[int]:
    sizes = params.classes or default_sizes(count)
    if sum(sizes) > count:
        raise LowshotError(
            f"split.classes asks for {' + '.join(map(str, sizes))} = {sum(sizes)} classes, but "
            f"the dataset has {count}. Use smaller numbers, or null for {default_sizes(count)}."
        )
    return sizes


def _standard(labels: Sequence[str]) -> tuple[str, dict[str, str]]:
    """The published split that knows the most of these classes."""
    found = {}
    for dataset, sets in standard_splits().items():
        known = {
            same_name(name): meta_set for meta_set, classes in sets.items() for name in classes
        }
        found[dataset] = {
            label: known[same_name(label)] for label in labels if same_name(label) in known
        }
    best = max(found, key=lambda dataset: len(found[dataset]))
    return best, found[best]


def _official(marked: list[Clip]) -> Split:
    clips = [clip for clip in marked if clip.split != "val"]
    sides = {side: {c.label for c in clips if c.split == side} for side in ("train", "test")}
    if lacking := sorted(sides["train"] ^ sides["test"]):
        raise LowshotError(f"the classes {some(lacking)} lack training clips or test clips.")
    note = (
        f"All {len(sides['test'])} classes are tested, with examples from the training clips and "
        "queries from the test clips."
    )
    return Split(clips, ["test"] * len(clips), note)


def _part(clips: Sequence[Clip], params: SplitParams, meanings: Meanings) -> Split:
    labels, method = sorted({clip.label for clip in clips}), params.method
    if params.lists:
        clips = apply_lists(clips, find_lists(params.lists))
    marked = [clip for clip in clips if clip.split]
    first: dict[str, str] = {}
    shared = sorted({c.label for c in marked if first.setdefault(c.label, c.split) != c.split})
    if method == "auto":
        # A split that parts clips and not classes is followed only where lists were given for it.
        method = (
            "official"
            if shared and params.lists
            else "column"
            if marked and not shared
            else "random"
        )
    if method in ("column", "official") and not marked:
        raise LowshotError(
            f"split.method is `{method}`, but no clip has a split. It comes from a list's split "
            "column, from split.lists, or from download.official_split."
        )

    if method == "none":
        return by_class(clips, dict.fromkeys(labels, "test"), "as split.method is none")
    if method == "official":
        return _official(marked)
    if method == "column":
        if shared:
            raise LowshotError(
                f"split.method is `column`, but the classes {some(shared)} are in more than one "
                "split. Few-shot tests need unseen classes: mend the list, or use `official`."
            )
        return by_class(clips, first, "as listed")
    if method == "standard":
        dataset, set_of = _standard(labels)
        if len(set_of) < min(len(labels), 20):
            raise LowshotError(
                "split.method is `standard`, but these are not the classes of HMDB-51, UCF-101 or "
                f"Kinetics-100: {some(label for label in labels if label not in set_of)}."
            )
        return by_class(clips, set_of, f"by the standard split of {dataset}")
    sizes = _sizes(params, len(labels))
    if method == "semantic":
        set_of = semantic_classes(meanings, sizes, params.seed)
        return by_class(clips, set_of, f"from three clusters of their {params.embed}")
    how = f"drawn at random with seed {params.seed}"
    if shared and params.method == "auto":
        how += " (the split column parts clips, not classes)"
    return by_class(clips, random_classes(labels, sizes, params.seed), how)


def make_split(clips: Sequence[Clip], params: SplitParams, meanings: Meanings) -> Split:
    """`meanings` are by `params.encoder`, and empty without one."""
    split = _part(clips, params, meanings)
    set_of = {clip.label: own for clip, own in zip(split.clips, split.meta_set, strict=True)}
    return replace(
        split,
        standard=not any(clip.split for clip in split.clips)
        and _standard(list(set_of))[1] == set_of,
        distances=distance_table(meanings, set_of) if meanings else {},
    )
