"""The encoded texts of classes, from a file or from memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lowshot.base.errors import LowshotError, some
from lowshot.heads.inputs import Wordings
from lowshot.heads.similarity import unit
from lowshot.store.feature_file import Features


@dataclass(frozen=True)
class Texts:
    recipe: dict[str, Any]
    by_class: Mapping[str, tuple[np.ndarray, np.ndarray]]  # the wordings' tokens, and their mask
    of_clips: Features | None = None  # a file that also holds each clip's own text

    @property
    def dim(self) -> int:
        return next(iter(self.by_class.values()))[0].shape[2]

    def wordings(self, classes: Sequence[str]) -> Wordings:
        if absent := [name for name in classes if name not in self.by_class]:
            raise LowshotError(f"there is no text for the classes {some(absent)}.")
        tokens, masks = zip(*(self.by_class[name] for name in classes), strict=True)
        label = np.repeat(np.arange(len(classes)), [len(mask) for mask in masks])
        return Wordings(np.concatenate(tokens), np.concatenate(masks), label)

    def class_vectors(self, classes: Sequence[str]) -> np.ndarray:
        """A class's vector is the mean direction of its wordings, at their mean length."""
        wholes = (self.by_class[name][0][:, 0].astype(np.float32) for name in classes)
        return np.stack([unit(unit(w).mean(0)) * np.linalg.norm(w, axis=1).mean() for w in wholes])

    def clip_vectors(self, clip_ids: Sequence[str]) -> np.ndarray | None:
        if self.of_clips is None:
            return None
        blocks = self.of_clips.blocks(self.of_clips.rows_of(clip_ids))
        return np.concatenate([block[:, 0] for block in blocks]).astype(np.float32)


def texts_in(file: Features) -> Texts | None:
    """None for the empty file that stands for no text."""
    rows = np.flatnonzero(file.clip_id == "")
    if not len(rows):
        return None
    tokens, labels, mask = np.concatenate([*file.blocks(rows)]), file.label[rows], file.mask[rows]
    by_class = {name: (tokens[labels == name], mask[labels == name]) for name in set(labels)}
    return Texts(file.recipe, by_class, file if len(rows) < len(file) else None)


def texts_of_vectors(class_text: Mapping[Any, Any]) -> Texts:
    """From a (dim,) or (wordings, dim) array for each class."""
    if not (isinstance(class_text, Mapping) and class_text):
        raise LowshotError("class_text must map each class to a (dim,) or (wordings, dim) array.")
    arrays = {str(name): np.atleast_2d(np.asarray(v, np.float32)) for name, v in class_text.items()}
    dim = next(iter(arrays.values())).shape[1:]
    for name, vectors in arrays.items():
        if vectors.ndim != 2 or vectors.shape[1:] != dim or not np.isfinite(vectors).all():
            raise LowshotError(
                f"class_text of '{name}' has the shape {vectors.shape}, but must be finite, and "
                f"(dim,) or (wordings, dim) with the same dim for all classes."
            )
    return Texts({}, {n: (v[:, None], np.ones((len(v), 1), bool)) for n, v in arrays.items()})
