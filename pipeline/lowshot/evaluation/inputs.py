"""Joining clips to their rows in feature files."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lowshot.base.errors import LowshotError, some
from lowshot.datasets.clips import Clip
from lowshot.datasets.names import same_name
from lowshot.heads.base import Head, Inputs, Wordings
from lowshot.heads.similarity import unit
from lowshot.pose.body25 import as_tracks
from lowshot.pose.descriptors import has_pose
from lowshot.store.feature_file import Features


def describe_rows(head: Head, features: Features, rows: np.ndarray) -> Inputs:
    """Block by block, so that only what the head keeps of the clips is ever in memory."""
    described, absent, start = np.empty(0), np.zeros(len(rows), bool), 0
    for block in features.blocks(rows):
        values, span = block.astype(np.float32), slice(start, start + len(block))
        if features.kind == "pose":
            absent[span], part = ~has_pose(as_tracks(values)), head.describe_pose(as_tracks(values))
        else:
            absent[span], part = (
                features.kind == "joined" and ~block.any((1, 2)),
                head.describe(values),
            )
        if not start:
            described = np.empty((len(rows), *part.shape[1:]), part.dtype)
        described[span], start = part, span.stop
    return Inputs(described, absent=absent if absent.any() else None)


def wording_rows(text: Features, classes: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The rows that word these classes, and each one's class."""
    number = {name: index for index, name in enumerate(classes)}
    rows = np.array(
        [row for row in np.flatnonzero(text.clip_id == "") if text.label[row] in number], int
    )
    if absent := sorted(number.keys() - set(text.label[rows])):
        raise LowshotError(f"{text.path} has no text for the classes {some(absent)}.")
    return rows, np.array([number[label] for label in text.label[rows]])


def with_text(inputs: Inputs, text: Features, classes: Sequence[str]) -> Inputs:
    """A class's own vector is the mean direction of its wordings, at their mean length."""
    rows, label = wording_rows(text, classes)
    tokens = np.concatenate(list(text.blocks(rows)))
    own = (tokens[label == number, 0].astype(np.float32) for number in range(len(classes)))
    vectors = np.stack([unit(unit(w).mean(0)) * np.linalg.norm(w, axis=1).mean() for w in own])
    return replace(inputs, class_text=vectors, wordings=Wordings(tokens, text.mask[rows], label))


def load_inputs(
    head: Head, clips: Sequence[Clip], features: Features, text: Features, *, training: bool = False
) -> Inputs:
    clip_ids = [clip.clip_id for clip in clips]
    inputs = describe_rows(head, features, rows := features.rows_of(clip_ids))
    if training and head.reads_views:
        views = (features.view(1 + number) for number in range(features.views))
        inputs = replace(inputs, views=[describe_rows(head, view, rows).visual for view in views])
    if head.text == "none":
        return inputs
    if head.text == "any" and any(text.clip_id):
        sentences = [block[:, 0] for block in text.blocks(text.rows_of(clip_ids))]
        inputs = replace(inputs, clip_text=np.concatenate(sentences).astype(np.float32))
    return with_text(inputs, text, sorted({clip.label for clip in clips}))


def refuse_seen(trained_on: Sequence[str], classes: Sequence[str], test: str) -> None:
    known = set(map(same_name, trained_on))
    if seen := [name for name in classes if same_name(name) in known]:
        raise LowshotError(
            f"the encoder was fine-tuned on the classes {some(seen)}, so {test} on them would be "
            "no fair test. Use a frozen encoder, or one tuned on other classes."
        )
