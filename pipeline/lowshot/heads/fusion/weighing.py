"""How much each cue and the text count in a task. docs/fusion.md gives the formulas."""

import numpy as np
from scipy.special import log_softmax

from lowshot.heads.fusion.examples import add_to_diagonal
from lowshot.heads.similarity import softmax

_ROUNDS = 4
_MIN_NOISE = 0.01
# The factors that are tried on the examples' scale and on the text's, and their log priors.
_SCALES = 2 ** np.arange(-2, 2.1, 0.5, dtype=np.float32)
_SCALE_PRIOR = -0.5 * np.square(np.log(_SCALES) / 0.35)
_TEXT_SCALES = np.array([0, 0.25, 0.5, 1, 1.5], np.float32)
_TEXT_PRIOR = np.log([0.1, 0.02, 0.1, 0.7, 0.08])


def covariance(kernel: np.ndarray, present: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Adds each example's noise, and a constant for each class's offset, in place."""
    kernel += present[:, :, None] & present[:, None]
    add_to_diagonal(kernel, noise[:, None] + _MIN_NOISE)
    return kernel


def cue_weights(
    kernels: np.ndarray,
    targets: np.ndarray,
    present: np.ndarray,
    prior: np.ndarray,
    firmness: np.ndarray,
) -> np.ndarray:
    """(episodes, cues + 1): the most probable weights of the kernels and, last, of the noise.

    `kernels` is (episodes, cues, examples, examples). Each round compares how much of the labels
    a cue explains with how much it would explain by chance (MacKay's update of the evidence).
    """
    count, cues, size, _ = kernels.shape
    noise = np.eye(size, dtype=np.float32) * present[:, None]
    centred = (
        noise - (present[:, :, None] & present[:, None]) / present.sum(1).clip(1)[:, None, None]
    )
    flat = np.concatenate([kernels, centred[:, None]], 1, dtype=np.float32)
    flat = flat.reshape(count, cues + 1, -1)
    weights = np.tile(prior, (count, 1))
    for _ in range(_ROUNDS):
        kernel = (weights[:, None, :-1] @ flat[:, :-1]).reshape(count, size, size)
        inverse = np.linalg.inv(covariance(kernel, present, weights[:, -1]))
        solved = inverse @ targets
        variance = (solved * targets).sum((1, 2)) / (present.sum(1) - 1).clip(1)
        outer = solved @ solved.swapaxes(1, 2) / variance.clip(1e-9)[:, None, None]
        explained, by_chance = (
            weights * (flat @ matrix.reshape(count, -1, 1))[..., 0].clip(0)
            for matrix in (outer, inverse)
        )
        weights = (weights * explained + firmness * prior) / (by_chance + firmness)
    return weights


def scales(
    by_examples: np.ndarray, by_text: np.ndarray | None, one_hot: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(episodes, 1, 1) factors on both kinds of logit: their means, given the left-out examples."""
    text_scales = _TEXT_SCALES if by_text is not None else _TEXT_SCALES[:1]
    # The classes come first: NumPy is slow to reduce over a short last axis.
    first, second, truth = (
        np.ascontiguousarray(np.moveaxis(values, 2, 0))
        for values in (by_examples, by_examples if by_text is None else by_text, one_hot)
    )
    evidence = np.empty((len(one_hot), len(_SCALES), len(text_scales)))
    for i, j in np.ndindex(evidence.shape[1:]):
        logits = log_softmax(_SCALES[i] * first + text_scales[j] * second, 0)
        evidence[:, i, j] = (
            np.einsum("wen,wen->e", logits, truth) + _SCALE_PRIOR[i] + _TEXT_PRIOR[j]
        )
    posterior = softmax(evidence.reshape(len(one_hot), -1)).reshape(evidence.shape)
    means = posterior.sum(2) @ _SCALES, posterior.sum(1) @ text_scales
    return means[0].astype(np.float32)[:, None, None], means[1].astype(np.float32)[:, None, None]
