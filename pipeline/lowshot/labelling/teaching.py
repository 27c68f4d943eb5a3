"""Making a labeller from examples, from class names, or from both; and opening a saved one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, some
from lowshot.base.sheets import clean
from lowshot.base.threads import ordered_map
from lowshot.datasets.clips import Clip, Key
from lowshot.datasets.descriptions import read_descriptions
from lowshot.datasets.inflection import ing_forms
from lowshot.datasets.names import same_name
from lowshot.datasets.public.classes import standard_splits
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.recipe import model_of, visual_recipe
from lowshot.encoders.weights import check_has_text, resolve
from lowshot.extraction.params import TextParams, VisualParams
from lowshot.extraction.reading import MAX_SKIPPED, judge_skipped
from lowshot.extraction.text import class_texts
from lowshot.heads.lookup import Method, make_head
from lowshot.heads.registry import HEADS
from lowshot.heads.similarity import unit
from lowshot.labelling.clip_reader import FeatureReader, flow_recipe
from lowshot.labelling.labeller import (
    NONE,
    Examples,
    Labeller,
    joined,
    load_labeller,
    method_address,
)
from lowshot.labelling.sources import HERE
from lowshot.labelling.thumbnails import thumbnail
from lowshot.labelling.trimming import trimmed_clips

# Commas and semicolons of Latin, Chinese, Japanese, Arabic and other keyboards, and line breaks.
_SEPARATORS = re.compile("[,;|\t\r\n\uff0c\uff1b\uff5c\u3001\uff64\ufe50\ufe51\u060c\u061b\u1363]")
_SHOWN_WORDINGS = 8  # classes


def class_names(classes: str | Sequence[str]) -> list[str]:
    parts = _SEPARATORS.split(classes) if isinstance(classes, str) else classes
    if not (names := [name for name in map(clean, parts) if name]):
        raise LowshotError('--classes names no class. Write them as "falling, walking".')
    keys = list(map(same_name, names))
    if twice := [name for name, key in zip(names, keys, strict=True) if keys.count(key) > 1]:
        raise LowshotError(f"--classes names one class twice: {some(twice)}.")
    return names


def _spelt(name: str) -> str:
    return NONE if name.casefold() == NONE else name


def _with_text(
    labeller: Labeller, pinned: PinnedModel, descriptions: str | None, known: dict[str, np.ndarray]
) -> Labeller:
    """Encodes the classes that have no text yet."""
    new = [name for name in labeller.classes if name not in known]
    params = TextParams(model=pinned.model, descriptions=descriptions)
    texts = class_texts(new, pinned, params, undescribed=[NONE]) if new else {}
    known = known | {name: text.vectors for name, text in texts.items()}
    wordings = labeller.wordings | {name: text.wordings for name, text in texts.items()}
    background = labeller.background
    if background is None and labeller.taught < len(labeller.classes):
        background = _background(pinned, labeller.classes)
    return replace(
        labeller,
        class_text=[known[name] for name in labeller.classes],
        wordings={name: wordings.get(name, []) for name in labeller.classes},
        background=background,
    )


def _background(pinned: PinnedModel, classes: list[str]) -> np.ndarray:
    """Everyday actions that the user did not ask for: the names of Kinetics-100."""
    names = {name for split in standard_splits()["kinetics100"].values() for name in split}
    asked = {*map(same_name, classes), *map(same_name, ing_forms(classes).values())}
    others = sorted(name for name in names if same_name(name) not in asked)
    params = TextParams(model=pinned.model, templates=["a photo of a person {}."])
    return unit(
        np.stack([text.vectors[0] for text in class_texts(others, pinned, params).values()])
    )


def wording_notes(labeller: Labeller) -> list[str]:
    shown = [
        f'{name} as "{texts[0]}"' + f" and {len(texts) - 1} more" * (len(texts) > 1)
        for name, texts in labeller.wordings.items()
        if texts
    ]
    rest = f"; and {len(shown) - _SHOWN_WORDINGS} more classes" * (len(shown) > _SHOWN_WORDINGS)
    return [f"The classes are worded so: {'; '.join(shown[:_SHOWN_WORDINGS])}{rest}."] * bool(shown)


@dataclass(frozen=True)
class _Example:
    key: Key
    clip_id: str
    label: str
    group: object
    thumbnail: bytes
    timestamps_s: np.ndarray


def _examples_of(labeller: Labeller) -> list[_Example]:
    if not (old := labeller.examples):
        return []
    keys = labeller.example_keys or [("", None, None)] * len(old.label)
    labels = [labeller.classes[number] for number in old.label]
    columns = labeller.example_ids, labels, old.group.tolist(), labeller.thumbnails
    return [_Example(*row) for row in zip(keys, *columns, old.timestamps_s, strict=True)]


def with_examples(
    labeller: Labeller, clips: Sequence[Clip], pinned: PinnedModel, *, trim: bool = False
) -> Labeller:
    """Adds clips that have a `label`. One that is already an example gets the new class.

    The paths are as the current folder sees them. With `trim`, an example that is mostly idle is
    cut down to its action.
    """
    reader = FeatureReader(pinned, labeller.recipe, flow=labeller.flow_recipe is not None)
    parts = trimmed_clips(clips, reader) if trim and reader.flow else list(clips)
    usable, footage, times_s = reader.whole(parts, "Examples")
    judge_skipped(parts, reader.skipped, MAX_SKIPPED, "the number of usable examples")
    if lost := sorted({clip.label for clip in clips} - {clip.label for clip in usable}):
        raise LowshotError(f"the classes {some(lost)} have no usable example.")

    rows = _examples_of(labeller)
    spelling = {same_name(name): name for name in labeller.classes}
    # More of a video that is already an example is of that example's source.
    sources = {row.key[0]: row.group for row in rows}
    keys = [c.key for c, part in zip(clips, parts, strict=True) if part.key not in reader.skipped]
    kept = np.flatnonzero([row.key not in keys for row in rows])
    rows = [rows[number] for number in kept]
    pictures = ordered_map(partial(thumbnail, HERE), usable)
    for key, clip, picture, frame_times_s in zip(keys, usable, pictures, times_s, strict=True):
        label = spelling.get(same_name(clip.label), _spelt(clip.label))
        group = sources.get(clip.sha256, clip.group or clip.sha256)
        rows.append(_Example(key, clip.clip_id, label, group, picture, frame_times_s))
    if labeller.examples:
        footage = joined([labeller.examples.footage[kept], footage])

    taught, labels = np.unique([row.label for row in rows], return_inverse=True)
    groups = np.unique([repr(row.group) for row in rows], return_inverse=True)[1]
    times_s = np.array([row.timestamps_s for row in rows])
    named = [] if labeller.class_text is None else labeller.classes
    grown = replace(
        labeller,
        classes=list(dict.fromkeys([*taught.tolist(), *named])),
        examples=Examples(footage.frames, times_s, labels, groups, footage.flow),
        example_ids=[row.clip_id for row in rows],
        example_keys=[row.key for row in rows],
        thumbnails=[row.thumbnail for row in rows],
    )
    if labeller.class_text is None:
        return grown
    return _with_text(grown, pinned, None, dict(zip(named, labeller.class_text, strict=True)))


def teach(
    clips: Sequence[Clip],
    classes: str | Sequence[str] | None,
    pinned: PinnedModel,
    params: VisualParams,
    *,
    descriptions: str | None = None,
    method: Method | None = None,
    options: Mapping[str, Any] | None = None,
    flow: bool = True,
    trim: bool = False,
) -> Labeller:
    """With class text, every class's name is used, and a class may be without examples."""
    names = [] if classes is None else [_spelt(name) for name in class_names(classes)]
    if not clips and (method or options):
        raise LowshotError("--method and --option say how to learn from examples. Give --examples.")
    head = make_head(
        method or ("fusion" if names or descriptions else "fusion-visual"), options, "--option"
    )
    reads_text = bool(names or descriptions) or (head.text != "none" and head.scope.needs_text)
    if reads_text:
        check_has_text(pinned)
    if len(clips) == 1:
        raise LowshotError(
            f"{clips[0].clip_id} is the only example. Give two or more, of any classes."
        )
    labeller = Labeller(
        visual_recipe(pinned, params.frames, params.crop, params.precision),
        [],
        method=method,
        options=dict(options or {}),
        flow_recipe=flow_recipe() if flow and clips and pinned.family != "flow" else None,
    )
    if descriptions:  # A fault in the file should show before the long run.
        read_descriptions(descriptions, {*names, *(_spelt(c.label) for c in clips)}, [NONE])
    labeller = with_examples(labeller, clips, pinned, trim=trim) if clips else labeller
    taught = set(map(same_name, labeller.classes))
    labeller = replace(
        labeller, classes=labeller.classes + [n for n in names if same_name(n) not in taught]
    )
    return _with_text(labeller, pinned, descriptions, {}) if reads_text else labeller


def opened(path: Path, method: Method | None = None) -> Labeller:
    """A saved labeller. It may come from anyone, so code that it names is never imported."""
    labeller = load_labeller(path)
    if method is None and labeller.method is not None and labeller.method not in HEADS:
        raise LowshotError(
            f"{path} was made with the method {labeller.method}, which is code from outside "
            f"lowshot. If you trust that code, give --method {labeller.method} too."
        )
    return with_method(labeller, method)


def with_method(labeller: Labeller, method: Method | None) -> Labeller:
    """Another method does not get the options of the one before."""
    if method is None:
        return labeller
    same = labeller.method is not None and method_address(labeller.method) == method_address(method)
    keeps_options = same and isinstance(method, str | type)
    return replace(labeller, method=method, options=labeller.options if keeps_options else {})


def model_for(labeller: Labeller, encoder: str | Path | None = None) -> PinnedModel:
    """`encoder` says where a local model is now."""
    made_with, recipe = model_of(labeller.recipe), labeller.recipe
    assert made_with is not None
    pinned = resolve(str(encoder), "visual") if encoder else made_with
    if pinned.revision != made_with.revision:
        raise LowshotError(
            f"the labeller was made with {made_with.model}, not with {pinned.model}."
        )
    now = visual_recipe(pinned, recipe["frames"], recipe["crop"], recipe["precision"])
    if now["version"] != recipe["version"] or labeller.flow_recipe not in (None, flow_recipe()):
        raise LowshotError(
            "the labeller's features were computed in a way that this release has replaced. "
            "Teach it again from the examples."
        )
    if now["sampler_version"] != recipe["sampler_version"]:
        say("Warning: the labeller's features are from another release. Make it again if you can.")
    return pinned
