"""Gaussian process regression on the examples' labels, for a batch of episodes at once.

The closed form for left-out examples is Eq. 5.12 of Rasmussen and Williams 2006, for whole groups.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.special import log_softmax

from lowshot.heads.fusion.cues import KINDS, Cue
from lowshot.heads.fusion.examples import Examples, among_examples, to_examples
from lowshot.heads.fusion.weighing import covariance, cue_weights, scales
from lowshot.splits.episodes import Episodes

_NOISE, _NOISE_FIRMNESS = 0.03, 20.0
_SCALE = (25.0, 16.0)  # from the regression to logits
# This share of what the text says of similar examples is taken for its bias, and removed.
_TEXT_BIAS = 0.3
# The cues are weighed on at most so many classes and examples a class.
_WEIGHED_CLASSES, _WEIGHED_EXAMPLES = 24, 16
_SCALED_ON = 1024  # examples
_PAIRS_AT_ONCE = 1 << 23


@dataclass(frozen=True)
class Fit:
    """All that scoring needs of the examples. Each array's first axis is the episodes'."""

    rows: np.ndarray  # (examples,)
    cue_weights: np.ndarray  # (cues,)
    kernel_means: np.ndarray  # (cues, examples)
    coefficients: np.ndarray  # (examples, way)
    text_scale: np.ndarray  # (1, 1)
    left_out: np.ndarray  # (examples, way): log probabilities


def _inverse(matrices: np.ndarray) -> np.ndarray:
    """One large matrix is inverted in place, in single precision and by its Cholesky factor."""
    if len(matrices) > 1:
        return np.linalg.inv(matrices)
    factor, failed = lapack.spotrf(matrices[0].T, overwrite_a=True)
    if failed:
        raise FloatingPointError("the examples' covariance is not positive definite")
    inverse = lapack.spotri(factor, overwrite_c=True)[0].T
    inverse += np.tril(inverse, -1).T
    return inverse[None]


def _by_group(inverse: np.ndarray, same_group: np.ndarray, solved: np.ndarray) -> np.ndarray:
    """Each example's value, less its prediction from the examples of the other groups."""
    if len(inverse) > 1:
        return np.linalg.solve(inverse * same_group, solved)
    residuals, first_member = np.empty_like(solved), same_group[0].argmax(1)
    for member in np.unique(first_member):
        rows = np.flatnonzero(first_member == member)
        residuals[0, rows] = np.linalg.solve(inverse[0][np.ix_(rows, rows)], solved[0, rows])
    return residuals


@dataclass(frozen=True)
class Process:
    cues: Sequence[Cue]
    text: Callable[[np.ndarray, np.ndarray], np.ndarray] | None
    group: np.ndarray | None
    # On the prior: by the name of a cue or an option, "noise" or "scale". Others are 1.
    factors: Mapping[str, float]

    def _prior(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights of the cues and of the noise, and how firm each is."""
        weights, firmness = [], []
        for cue in self.cues:
            names = {cue.name, *KINDS[cue.name].options}
            weights.append(cue.weight * np.prod([self.factors.get(name, 1.0) for name in names]))
            firmness.append(KINDS[cue.name].firmness)
        noise = _NOISE
        if all(cue.name != "change" for cue in self.cues):  # Most of that cue acts as noise.
            noise += KINDS["change"].weight
        weights.append(noise * self.factors.get("noise", 1.0))
        return np.array(weights, np.float32), np.array([*firmness, _NOISE_FIRMNESS], np.float32)

    def _covariance(
        self, episodes: Episodes, examples: Examples
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The examples' covariance, the cues' weights, and each cue's kernel means."""
        support = episodes.support[:, :, :_WEIGHED_EXAMPLES]
        if episodes.way > _WEIGHED_CLASSES:
            spread = np.linspace(0, episodes.way - 1, _WEIGHED_CLASSES).astype(int)
            chosen = np.argsort(episodes.classes, 1)[:, spread]
            support = np.take_along_axis(support, chosen[..., None], 1)
        sample = Examples.of(support)
        found = [among_examples(cue, sample.rows) for cue in self.cues]
        kernels = np.stack([kernel for kernel, _ in found], 1)
        weights = cue_weights(kernels, sample.targets, sample.present, *self._prior())

        whole, means = np.array_equal(sample.rows, examples.rows), []
        total = np.zeros((*examples.rows.shape, examples.rows.shape[1]), np.float32)
        for number, cue in enumerate(self.cues):
            kernel, mean = found[number] if whole else among_examples(cue, examples.rows)
            kernel *= weights[:, number, None, None]
            total += kernel
            means.append(mean)
        return covariance(total, examples.present, weights[:, -1]), weights, np.stack(means, 1)

    def text_logits(self, rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
        assert self.text is not None
        return np.float32(self.factors.get("text", 1.0)) * self.text(rows, classes)

    def fit(self, episodes: Episodes) -> Fit:
        examples = Examples.of(episodes.support)
        matrices, weights, means = self._covariance(episodes, examples)
        inverse, same_group = _inverse(matrices), examples.same_group(self.group)
        # An example can be tested only if its class has examples in another group.
        same_class = examples.labels[:, :, None] == examples.labels[:, None]
        testable = (same_class & ~same_group & examples.present[:, None]).any(2, keepdims=True)

        def regress(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            solved = inverse @ values
            return solved, (values - _by_group(inverse, same_group, solved)) * testable

        shots = examples.present.sum(1) / examples.way
        scale = _SCALE[0] * shots.clip(1) ** (np.log(_SCALE[1] / _SCALE[0]) / np.log(5))
        scale = (scale * self.factors.get("scale", 1.0)).astype(np.float32)[:, None, None]
        coefficients, by_examples = regress(scale * examples.targets)
        by_text = None
        if self.text:
            by_text = self.text_logits(examples.rows, episodes.classes)
            by_text = (by_text - by_text.mean(2, keepdims=True)) * examples.present[..., None]
            bias, left_out_bias = regress(_TEXT_BIAS * by_text)
            by_text -= left_out_bias
        some = np.s_[:, :: -(-examples.rows.shape[1] // _SCALED_ON)]
        scale, text_scale = scales(
            by_examples[some], None if by_text is None else by_text[some], examples.one_hot[some]
        )
        coefficients, logits = scale * coefficients, scale * by_examples
        if by_text is not None:
            coefficients, logits = coefficients - text_scale * bias, logits + text_scale * by_text
        left_out = log_softmax(logits, 2)
        return Fit(examples.rows, weights[:, :-1], means, coefficients, text_scale, left_out)

    def _logits(self, fit: Fit, query: np.ndarray, classes: np.ndarray) -> np.ndarray:
        kernel = np.ones((*query.shape, fit.rows.shape[1]), np.float32)
        for number, cue in enumerate(self.cues):
            weight, means = fit.cue_weights[:, number, None, None], fit.kernel_means[:, number]
            kernel += weight * to_examples(cue, query, fit.rows, means)
        logits = kernel @ fit.coefficients
        return logits + fit.text_scale * self.text_logits(query, classes) if self.text else logits

    def scores(self, fit: Fit, episodes: Episodes) -> np.ndarray:
        """(episodes, queries, way) log probabilities."""
        parts = -(-episodes.query.shape[1] * fit.rows.size // _PAIRS_AT_ONCE)
        cuts = np.array_split(episodes.query, min(parts, episodes.query.shape[1]), 1)
        return log_softmax(np.hstack([self._logits(fit, cut, episodes.classes) for cut in cuts]), 2)
