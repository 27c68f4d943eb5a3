"""Making a labeller from a folder of examples, from class names, or from both."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lowshot.base.errors import LowshotError, some
from lowshot.base.sheets import clean
from lowshot.datasets.clips import Clip
from lowshot.datasets.folder import class_folders
from lowshot.datasets.names import same_name
from lowshot.datasets.public.classes import standard_splits
from lowshot.datasets.sources import read_source, root_of
from lowshot.encoders.catalog import Weights
from lowshot.encoders.recipe import visual_recipe
from lowshot.encoders.weights import check_has_text
from lowshot.evaluation.texts import texts_of_vectors
from lowshot.extraction.params import TextParams, VisualParams
from lowshot.extraction.reading import MAX_SKIPPED
from lowshot.extraction.text import class_texts
from lowshot.extraction.visual import extract_features
from lowshot.labelling.labeller import NONE, Examples, Labeller
from lowshot.labelling.thumbnails import thumbnail
from lowshot.store.feature_file import load_features


def _example_clips(folder: Path, group_pattern: str | None) -> list[Clip]:
    clips = read_source(folder, group_pattern)
    if loose := [clip.clip_id for clip in clips if not clip.label]:
        raise LowshotError(
            f"{folder}: the examples {some(loose, 3)} have no class. Put each into a subfolder "
            "named after its class."
        )
    labels = {clip.label.casefold() for clip in clips}
    if empty := [name for name in class_folders(folder) if name.casefold() not in labels]:
        raise LowshotError(
            f"{folder}: the class folders {some(empty)} hold no video. Add examples, or remove "
            "them."
        )
    # Of a clip that is there twice, one copy would vouch for the other.
    first: dict[object, Clip] = {}
    for clip in clips:
        if clip.sha256 and first.setdefault(clip.key, clip).label != clip.label:
            raise LowshotError(
                f"{folder}: {first[clip.key].clip_id} and {clip.clip_id} are the same video, in "
                "two classes."
            )
    return [clip for clip in clips if first.get(clip.key, clip) is clip]


def _class_names(classes: str | Sequence[str]) -> list[str]:
    names = [clean(name) for name in (classes.split(",") if isinstance(classes, str) else classes)]
    names = [name for name in names if name]
    if not names:
        raise LowshotError('--classes names no class. Write them as "falling, walking".')
    keys = list(map(same_name, names))
    if twice := [name for name, key in zip(names, keys, strict=True) if keys.count(key) > 1]:
        raise LowshotError(f"--classes names one class twice: {some(twice)}.")
    return names


def class_vectors(
    weights: Weights, classes: list[str], templates: list[str] | None = None
) -> np.ndarray:
    texts = class_texts(classes, weights, TextParams(model=weights.model, templates=templates))
    return texts_of_vectors({c: text.vectors for c, text in texts.items()}).class_vectors(classes)


def _background(weights: Weights, classes: list[str]) -> np.ndarray:
    """Everyday actions that the user did not ask for: the names of Kinetics-100."""
    names = {name for own in standard_splits()["kinetics100"].values() for name in own}
    others = sorted(name for name in names if same_name(name) not in map(same_name, classes))
    return class_vectors(weights, others, ["a photo of a person {}."])


def teach(
    examples: Path | None,
    classes: str | Sequence[str] | None,
    weights: Weights,
    params: VisualParams,
    group_pattern: str | None,
) -> Labeller:
    """With `classes`, every class's name is used, and a class may be without examples."""
    names = None if classes is None else _class_names(classes)
    if names:
        check_has_text(weights)
    clips = _example_clips(examples, group_pattern) if examples else []
    labels, taught, ids, pictures = sorted({clip.label for clip in clips}), None, [], []
    if examples:
        if len(clips) == 1:
            raise LowshotError(
                f"{examples} holds one example. Give at least two, of one class or of several."
            )
        with tempfile.TemporaryDirectory() as folder:
            extract_features(
                clips,
                root_of(examples),
                weights,
                params,
                out := Path(folder, "examples.h5"),
                MAX_SKIPPED,
            )
            file = load_features(out)
            frames = file.features
        if lost := sorted(set(labels) - set(file.label)):
            raise LowshotError(f"{examples}: the classes {some(lost)} have no usable example.")
        label, group = (np.unique(own, return_inverse=True)[1] for own in (file.label, file.group))
        taught, ids = Examples(frames, file.timestamps_s, label, group), file.clip_id.tolist()
        by_id = {clip.clip_id: clip for clip in clips}
        pictures = [thumbnail(root_of(examples), by_id[clip_id]) for clip_id in ids]
    extra = [name for name in names or () if same_name(name) not in map(same_name, labels)]
    every = labels + extra
    return Labeller(
        visual_recipe(weights, params.frames, params.crop, params.precision),
        [NONE if name.casefold() == NONE else name for name in every],
        taught,
        ids,
        pictures,
        class_vectors(weights, every) if names else None,
        _background(weights, every) if extra else None,
    )
