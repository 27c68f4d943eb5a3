"""Joining clips to their rows in feature files."""

from collections.abc import Sequence

import numpy as np

from lowshot.base.errors import LowshotError, some
from lowshot.datasets.clips import Clip
from lowshot.heads.base import Head, Inputs
from lowshot.heads.similarity import unit
from lowshot.store.feature_file import Features


def describe_rows(head: Head, features: Features, rows: np.ndarray) -> np.ndarray:
    """Block by block, so that only what the head keeps of the clips is ever in memory."""
    described, start = np.empty(0), 0
    for block in features.blocks(rows):
        part = head.describe(block.astype(np.float32))
        if not start:
            described = np.empty((len(rows), *part.shape[1:]), part.dtype)
        described[start : (start := start + len(part))] = part
    return described


def _sentences(text: Features, rows: np.ndarray) -> np.ndarray:
    return np.concatenate([block[:, 0] for block in text.blocks(rows)]).astype(np.float32)


def class_vectors(text: Features, classes: Sequence[str]) -> np.ndarray:
    """The mean direction of each class's wordings, at their mean length."""
    rows = np.flatnonzero(text.clip_id == "")
    labels = text.label[rows]
    if absent := sorted(set(classes) - set(labels)):
        raise LowshotError(f"{text.path} has no text for the classes {some(absent)}.")
    vectors = _sentences(text, rows)
    wordings = (vectors[labels == name] for name in classes)
    return np.stack([unit(unit(w).mean(0)) * np.linalg.norm(w, axis=1).mean() for w in wordings])


def load_inputs(head: Head, clips: Sequence[Clip], features: Features, text: Features) -> Inputs:
    clip_ids = [clip.clip_id for clip in clips]
    visual = describe_rows(head, features, features.rows_of(clip_ids))
    if head.text == "none":
        return Inputs(visual)
    per_clip = _sentences(text, text.rows_of(clip_ids)) if any(text.clip_id) else None
    return Inputs(visual, class_vectors(text, sorted({clip.label for clip in clips})), per_clip)
