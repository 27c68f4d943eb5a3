"""The `split` section: the ways to choose the meta-sets."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from lowshot.base.errors import LowshotError, some
from lowshot.base.schema import Natural, Section
from lowshot.datasets.clips import Clip
from lowshot.datasets.names import same_name
from lowshot.datasets.params import Embed
from lowshot.datasets.public.classes import standard_splits
from lowshot.splits.folds import fold_clips
from lowshot.splits.leaks import check_official, shared_between_meta_sets
from lowshot.splits.lists import apply_lists, find_lists
from lowshot.splits.meta import Split, by_class, default_sizes, random_classes, with_base_classes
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


def standard_split(labels: Sequence[str]) -> tuple[str, dict[str, str]]:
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


def _official(every: Sequence[Clip]) -> Split:
    clips = [clip for clip in every if clip.split in ("train", "test")]
    sides = {side: {c.label for c in clips if c.split == side} for side in ("train", "test")}
    if lacking := sorted(sides["train"] ^ sides["test"]):
        raise LowshotError(f"the classes {some(lacking)} lack training clips or test clips.")
    note = (
        f"All {len(sides['test'])} classes are tested, with examples from the training clips and "
        "queries from the test clips."
    )
    if unused := len(every) - len(clips):
        note += f" {unused} clips that are neither are left out."
    if lost := sorted({clip.label for clip in every} - sides["test"]):
        note += f" They include all clips of {some(lost)}."
    return Split(clips, ["test"] * len(clips), note)


def _listed(clips: Sequence[Clip], files: dict[str, Path]) -> tuple[list[Clip], str]:
    """The clips that take part, and a sentence on those in no list.

    Without a training list, the classes in no list stay, for training. If the lists name clips of
    every class, the clips in no list are the training clips.
    """
    listed = {clip.clip_id: clip for clip in apply_lists(clips, files)}
    labels = {clip.label for clip in listed.values()}
    others = [clip for clip in clips if clip.clip_id not in listed]
    if "train" not in files:
        tested = {clip.label for clip in listed.values() if clip.split == "test"}
        if others and all(clip.label in tested for clip in clips):
            kept = [listed.get(clip.clip_id) or replace(clip, split="train") for clip in clips]
            return kept, f"The {len(others)} clips in no list are the training clips."
        listed |= {c.clip_id: replace(c, split="") for c in others if c.label not in labels}
        others = [clip for clip in others if clip.label in labels]
    kept = [listed[clip.clip_id] for clip in clips if clip.clip_id in listed]
    note = f"{len(others)} clips are in no list, and are left out" if others else ""
    if lost := sorted({clip.label for clip in others} - labels):
        note += f", and with them the classes {some(lost)}"
    return kept, note and f"{note}."


def _part(clips: Sequence[Clip], params: SplitParams, meanings: Meanings) -> Split:
    labels, method = sorted({clip.label for clip in clips}), params.method
    marked = [clip for clip in clips if clip.split]
    first: dict[str, str] = {}
    shared = sorted({c.label for c in marked if first.setdefault(c.label, c.split) != c.split})
    if method == "auto":
        # A split that parts clips and not classes is followed only where lists were given for it.
        if shared:
            method = "official" if params.lists else "random"
        else:
            method = "column" if marked else "random"
    if method in ("column", "official") and not marked:
        raise LowshotError(
            f"split.method is `{method}`, but no clip has a split. It comes from a list's split "
            "column, from split.lists, or from download.official_split."
        )

    if method == "none":
        return by_class(clips, dict.fromkeys(labels, "test"), "as split.method is none")
    if method == "official":
        return _official(clips)
    if method == "column":
        if shared:
            raise LowshotError(
                f"split.method is `column`, but the classes {some(shared)} are in more than one "
                "split. Few-shot tests need unseen classes: mend the list, or use `official`."
            )
        if "train" in first.values() or len(first) == len(labels):
            return by_class(clips, first, "as listed")
        how = f"as listed, with the other {len(labels) - len(first)} classes as base classes"
        return by_class(clips, with_base_classes(first, labels, params.seed), how)
    if method == "standard":
        dataset, set_of = standard_split(labels)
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


def _column_in_folds(clips: Sequence[Clip], split: Split, folded: Sequence[Clip]) -> str:
    """The all-class tests may follow a split column that the episodes do not follow."""
    train, test = ({c.label for c in clips if c.split == side} for side in ("train", "test"))
    if not train & test or any(clip.split for clip in split.clips):
        return ""
    if lacking := sorted({clip.label for clip in clips} - (train & test)):
        return (
            "The all-class tests cross-validate and do not follow the split column, since the "
            f"classes {some(lacking)} lack training clips or test clips."
        )
    unused = len(clips) - len(folded)
    rest = f", and leave out {unused} clips that are neither train nor test" if unused else ""
    return f"The all-class tests follow the split column{rest}."


def make_split(clips: Sequence[Clip], params: SplitParams, meanings: Meanings) -> Split:
    """`meanings` are by `params.encoder`, and empty without one."""
    listed, unlisted = _listed(clips, find_lists(params.lists)) if params.lists else (clips, "")
    split = _part(listed, params, meanings)
    folded = fold_clips(clips, split)
    notes = [split.note, unlisted, _column_in_folds(clips, split, folded)]
    notes += [check_official(folded), shared_between_meta_sets(split)]
    set_of = {clip.label: name for clip, name in zip(split.clips, split.meta_set, strict=True)}
    return replace(
        split,
        note=" ".join(filter(None, notes)),
        standard=not any(clip.split for clip in split.clips)
        and standard_split(list(set_of))[1] == set_of,
        distances=distance_table(meanings, set_of) if meanings else {},
    )
