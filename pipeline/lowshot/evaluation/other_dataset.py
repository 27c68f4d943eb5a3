"""Preparing a test on another dataset, from its feature file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lowshot.base.errors import LowshotError
from lowshot.datasets.names import same_name
from lowshot.evaluation.inputs import describe_rows, refuse_seen, with_text
from lowshot.heads.base import Head, Inputs
from lowshot.store.cache import recipe_key
from lowshot.store.feature_file import Features


@dataclass(frozen=True)
class OtherTest:
    inputs: Inputs
    examples: Sequence[np.ndarray]
    rows: np.ndarray  # of the queries in `inputs`
    labels: np.ndarray
    about: dict[str, Any]


def joined_with(
    head: Head,
    own: Inputs,
    classes: list[str],
    examples: Sequence[np.ndarray],
    features: Features,
    other: Features,
    text: Features,
) -> OtherTest:
    """A zero-shot head is tested on all the other's classes; another, on those that both have."""
    if len({recipe_key(file.recipe | {"precision": ""}) for file in (features, other)}) > 1:
        raise LowshotError(
            f"{other.path} was not extracted as {features.path} was. Use the same encoder and "
            "frames."
        )
    ours = {same_name(name): number for number, name in enumerate(classes)}
    theirs = sorted(set(other.label) - {""})
    shared = [name for name in theirs if same_name(name) in ours]
    by_text = head.zero_shot and not head.few_shot
    number = {
        name: n if by_text else ours[same_name(name)]
        for n, name in enumerate(theirs if by_text else shared)
    }
    if by_text:
        refuse_seen(features.trained_on, theirs, "zero-shot classification")
    seen = set(features.sha256)  # A video that is in both datasets is no test.
    rows = np.flatnonzero(
        [
            label in number and sha not in seen
            for label, sha in zip(other.label, other.sha256, strict=True)
        ]
    )
    if not len(rows):
        raise LowshotError(
            f"{other.path} has no clip that is new and of a class that this method can tell."
        )
    there, labels = (
        describe_rows(head, other, rows),
        np.array([number[label] for label in other.label[rows]]),
    )
    about = {
        "name": other.path.name,
        "classes": theirs if by_text else classes,
        "shared": len(shared),
        "labels": labels.tolist(),
        "groups": np.where(other.group == "", other.clip_id, other.group)[rows].tolist(),
    }
    if by_text:
        return OtherTest(
            with_text(there, text, theirs),
            [rows[:0]] * len(theirs),
            np.arange(len(rows)),
            labels,
            about,
        )
    absent = [
        np.zeros(len(part.visual), bool) if part.absent is None else part.absent
        for part in (own, there)
    ]
    both = Inputs(
        np.concatenate([own.visual, there.visual]),
        own.class_text,
        None,
        own.wordings,
        absent=np.concatenate(absent),
    )
    return OtherTest(both, examples, len(own.visual) + np.arange(len(rows)), labels, about)
