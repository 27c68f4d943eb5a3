"""What fusion takes from the features of a clip's frames."""

from functools import cache

import numpy as np

from lowshot.heads.fusion.vocabulary import Vocabulary, vocabulary_of
from lowshot.heads.inputs import Inputs
from lowshot.heads.similarity import softmax, unit

_MAX_RANK = 15
_MAX_CHANGE_DIM = 256
# A change of less than this variance a frame is rounding, as in a clip of one repeated frame.
_STILL = 1e-5
_TEXT_SCALE = 100.0  # from cosines to logits, as in CLIP
_USUAL_LENGTH = 0.5  # of a unit text vector, less the vocabulary's mean
_BEST_FRAMES = 4.0  # 0 would take the mean frame's logit, and infinity the best frame's.
_BLOCK = 256


@cache
def _random_basis(dim: int) -> np.ndarray:
    """RandomState, because NumPy promises that its numbers never change."""
    directions = np.random.RandomState(0).standard_normal((dim, _MAX_CHANGE_DIM))
    return np.linalg.qr(directions)[0].astype(np.float32)


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(-1, keepdims=True)) / (values.std(-1, keepdims=True) + 1e-9)


def _actions(frames: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """Which of the vocabulary's actions stand out in the clip, and the mean text of the best."""
    matches = _standard(frames @ vocabulary.actions.T)
    at_best = _standard(matches.mean(1) + 2 * matches.std(1))
    caption = softmax(2 * _standard(frames @ vocabulary.distinct.T)).mean(1) @ vocabulary.actions
    return np.hstack([unit(np.square((at_best - 0.5).clip(0))), unit(caption)]) / 2**0.5


def _change(deviations: np.ndarray) -> np.ndarray:
    """(clips, rank, dim) factors Z, where Z'Z is the frames' covariance to the power 0.4."""
    count = deviations.shape[1]
    variances, mixes = np.linalg.eigh(deviations @ deviations.swapaxes(1, 2) / count)
    rank = min(count - 1, _MAX_RANK)
    variances, mixes = variances[:, -rank:, None].clip(0), mixes[..., -rank:]
    axes = unit(mixes.swapaxes(1, 2) @ deviations)
    powers = (variances + _STILL) ** 0.4 - _STILL**0.4
    length = np.sqrt(np.square(powers).sum(1, keepdims=True) + _STILL**0.8)
    return axes * np.sqrt(powers.clip(0) / length)


def _time(deviations: np.ndarray) -> np.ndarray:
    """The first two cosine components: from start to end, and from the ends to the middle."""
    count = deviations.shape[1]
    waves = np.cos(np.pi * np.outer([1, 2], (np.arange(count) + 0.5) / count), dtype=np.float32)
    components = (waves @ deviations / count).reshape(len(deviations), -1)
    return components / np.sqrt(np.square(components).sum(1, keepdims=True) + _STILL)


def frame_cues(frames: np.ndarray, text_space: str) -> dict[str, np.ndarray]:
    """(clips, frames, dim) -> each cue's values. One frame has no change and no time."""
    frames = unit(frames)
    mean = frames.mean(1)
    cues, deviations = {"mean": unit(mean)}, frames - mean[:, None]
    if vocabulary := vocabulary_of(text_space, frames.shape[2]):
        cues["actions"] = _actions(frames, vocabulary)
        deviations = deviations @ vocabulary.basis
    elif frames.shape[2] > _MAX_CHANGE_DIM:
        deviations = deviations @ _random_basis(frames.shape[2])
    if frames.shape[1] > 1:
        cues |= {"change": _change(deviations), "time": _time(deviations)}
    return cues


class TextLogits:
    """How well clips match the classes' text, mostly by the frames that match best."""

    def __init__(self, inputs: Inputs, *, zero_shot: bool) -> None:
        assert inputs.class_text is not None
        texts = unit(inputs.class_text.astype(np.float32))
        if vocabulary := vocabulary_of(inputs.aligned.text_space, texts.shape[1]):
            texts = texts - vocabulary.mean
            # A vague text is near that mean and hardly moves any score. Stretching it helps, but
            # also shifts its class's scores, which only examples can correct.
            if not zero_shot:
                lengths = np.linalg.norm(texts, axis=1, keepdims=True).clip(1e-6)
                texts *= np.sqrt(_USUAL_LENGTH / lengths)
        self.frames, self.texts = inputs.aligned.values["frames"], _TEXT_SCALE * texts

    def __call__(self, rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """(episodes, m) and (episodes, way) indices -> (episodes, m, way)"""
        (all_rows, row_at), (all_classes, class_at) = (
            np.unique(indices.ravel(), return_inverse=True) for indices in (rows, classes)
        )
        texts = _BEST_FRAMES * self.texts[all_classes].T
        table = np.empty((len(all_rows), len(all_classes)), np.float32)
        for start in range(0, len(all_rows), _BLOCK):
            logits = self.frames[all_rows[start : start + _BLOCK]].astype(np.float32) @ texts
            best = logits.max(1)
            table[start : start + _BLOCK] = best + np.log(np.exp(logits - best[:, None]).mean(1))
        at = row_at.reshape(*rows.shape, 1), class_at.reshape(len(rows), 1, -1)
        return table[at] / _BEST_FRAMES
