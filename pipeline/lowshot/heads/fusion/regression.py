"""Gaussian process regression on the examples' labels, for a batch of episodes at once.

The closed form for left-out examples is Eq. 5.12 of Rasmussen and Williams 2006, for whole groups.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from lowshot.heads.fusion.examples import Examples, add_to_diagonal

# The least noise, and its least share of the largest variance. They are well above the rounding
# errors, so the covariance has an inverse whatever the weights.
_MIN_NOISE, _MIN_NOISE_SHARE = 0.01, 0.001
# This share of what the text says of similar examples is taken for its bias, and removed.
_TEXT_BIAS = 0.3
# Predictions become logits by _SCALE if those for wrong classes have the usual standard deviation.
# It is measured for each task, and the usual one counts as so many measured values.
_SCALE, _USUAL_SPREAD, _USUAL_COUNT = 24.0, 0.055, 15


@dataclass(frozen=True)
class Solution:
    """Each array is (episodes, examples, way). Without text, the text's arrays are 0."""

    coefficients: np.ndarray
    text_bias: np.ndarray  # coefficients too
    by_examples: np.ndarray  # each example's logits, from the examples of other source groups
    by_text: np.ndarray  # the same from the text


def _inverse(matrices: np.ndarray) -> np.ndarray:
    """A single matrix may be large, so it is inverted in place and in single precision."""
    if len(matrices) > 1:
        return np.linalg.inv(matrices)
    factor, failed = lapack.spotrf(matrices[0].T, overwrite_a=True)
    if failed:
        raise FloatingPointError("the examples' covariance is not positive definite")
    inverse = lapack.spotri(factor, overwrite_c=True)[0].T
    inverse += np.tril(inverse, -1).T
    return inverse[None]


class Regression:
    """What stays the same while other weights of the cues are tried."""

    def __init__(self, examples: Examples, scale: float, text: np.ndarray | None) -> None:
        """`scale` is a factor on the logits. `text` is (episodes, examples, way) logits."""
        self.examples, self.scale, self.same_group = examples, scale, examples.same_group
        same_class = examples.labels[:, :, None] == examples.labels[:, None]
        # An example can be tested only if its class has examples in another group.
        self.testable = (same_class & ~self.same_group & examples.present[:, None]).any(2)
        self.values = examples.targets
        self.text = np.zeros_like(self.values)
        if text is not None:
            self.text = (text - text.mean(2, keepdims=True)) * examples.present[..., None]
            self.values = np.dstack([self.values, _TEXT_BIAS * self.text])

    def _residuals(self, inverse: np.ndarray, solved: np.ndarray) -> np.ndarray:
        """Each example's values, less their prediction from the other groups' examples."""
        sizes = self.same_group.sum(2)
        residuals = solved / np.einsum("eii->ei", inverse)[..., None]
        leads = self.same_group.argmax(2) == np.arange(sizes.shape[1])
        for size in np.unique(sizes[sizes > 1]):
            episode, lead = np.nonzero(leads & (sizes == size))
            members = np.nonzero(self.same_group[episode, lead])[1].reshape(-1, size)
            blocks = inverse[episode[:, None, None], members[..., None], members[:, None]]
            at = episode[:, None], members
            residuals[at] = np.linalg.solve(blocks, solved[at])
        return residuals

    def _logit_scale(self, left_out: np.ndarray) -> np.ndarray:
        """(episodes, 1, 1): smaller where the predictions for wrong classes vary more."""
        examples = self.examples
        taught = examples.one_hot.any(1, keepdims=True)
        wrong = taught & examples.present[..., None] & (examples.one_hot == 0)
        counts = wrong.sum(2, keepdims=True, dtype=np.float32).clip(1)
        deviations = (left_out - (left_out * wrong).sum(2, keepdims=True) / counts) * wrong
        squares = np.square(deviations).sum((1, 2), keepdims=True) + _USUAL_COUNT * _USUAL_SPREAD**2
        variance = squares / ((counts - 1).sum(1, keepdims=True) + _USUAL_COUNT)
        return self.scale * _SCALE * (_USUAL_SPREAD**2 / variance) ** (1 / 3)

    def solve(self, kernel: np.ndarray, noise: np.ndarray) -> Solution:
        """`kernel` is (episodes, examples, examples) and is overwritten. `noise` is (episodes,)."""
        present, way = self.examples.present, self.examples.way
        kernel += present[:, :, None] & present[:, None]  # for each class's offset
        floor = (_MIN_NOISE_SHARE * np.einsum("eii->ei", kernel).max(1)).clip(_MIN_NOISE)
        add_to_diagonal(kernel, (noise + floor)[:, None])
        inverse = _inverse(kernel)
        solved = inverse @ self.values
        left_out = self.values - self._residuals(inverse, solved)
        scale = self._logit_scale(left_out[..., :way])
        left_out *= self.testable[..., None]
        coefficients, by_examples = scale * solved[..., :way], scale * left_out[..., :way]
        if solved.shape[2] == way:
            return Solution(coefficients, self.text, by_examples, self.text)
        by_text = self.text - left_out[..., way:]
        return Solution(coefficients, solved[..., way:], by_examples, by_text)
