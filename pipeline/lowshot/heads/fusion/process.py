"""Fitting fusion to the examples of a batch of episodes, and scoring queries with the fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from lowshot.heads.fusion.cues import KINDS, Cue, Lookup
from lowshot.heads.fusion.examples import Examples, among_examples, to_examples
from lowshot.heads.fusion.regression import Regression
from lowshot.heads.fusion.weighing import cue_weights, logit_scales
from lowshot.splits.episodes import Episodes

# Much of the cue "change" acts as noise, so without it there must be more.
_NOISE, _NOISE_WITHOUT_CHANGE = 0.03, 0.5
# Text tells much of what appearance does, so beside text that stream's appearance counts less.
_BESIDE_TEXT = 0.25
# The cues are weighed on at most so many classes and examples a class.
_WEIGHED_CLASSES, _WEIGHED_EXAMPLES = 24, 16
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


def _sample(episodes: Episodes) -> Episodes:
    """The part of each episode that the cues are weighed on, whatever its order of classes."""
    classes, support = episodes.classes, episodes.support[:, :, :_WEIGHED_EXAMPLES]
    if episodes.way > _WEIGHED_CLASSES:
        spread = np.linspace(0, episodes.way - 1, _WEIGHED_CLASSES).astype(int)
        chosen = np.arange(len(classes))[:, None], np.argsort(classes, 1)[:, spread]
        classes, support = classes[chosen], support[chosen]
    return Episodes(classes, support, episodes.query)


@dataclass(frozen=True)
class Process:
    cues: Sequence[Cue]
    text: Lookup | None
    group: np.ndarray | None
    # On the prior: by the name of a cue or an option, "noise" or "scale". Others are 1.
    factors: Mapping[str, float]

    def _factor(self, *names: str) -> float:
        return float(np.prod([self.factors.get(name, 1.0) for name in names]))

    def _prior(self) -> np.ndarray:
        """The weights of the cues and, last, of the noise."""
        weights, reads_text = [], self.text is not None and self._factor("text") > 0
        for cue in self.cues:
            options = KINDS[cue.name].options
            repeats_text = reads_text and cue.aligned and "appearance" in options
            weights.append(
                cue.weight * self._factor(cue.name, *options) * _BESIDE_TEXT**repeats_text
            )
        has_change = any(c.name == "change" and w for c, w in zip(self.cues, weights, strict=True))
        noise = _NOISE if has_change else _NOISE_WITHOUT_CHANGE
        return np.array([*weights, noise * self._factor("noise")], np.float32)

    def text_logits(self, rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
        assert self.text is not None
        return self._factor("text") * self.text(rows, classes)

    def _regression(self, episodes: Episodes) -> Regression:
        examples = Examples.of(episodes.support, self.group)
        text = self.text_logits(examples.rows, episodes.classes) if self.text else None
        return Regression(examples, self._factor("scale"), text)

    def fit(self, episodes: Episodes) -> Fit:
        regression = self._regression(sample := _sample(episodes))
        rows = regression.examples.rows
        found = [among_examples(cue, rows) for cue in self.cues]
        weights = cue_weights(regression, np.stack([k for k, _ in found], 1), self._prior())

        if not (whole := sample.support.shape == episodes.support.shape):
            regression = self._regression(episodes)
            rows = regression.examples.rows
        total, means = np.zeros((*rows.shape, rows.shape[1]), np.float32), []
        for number, cue in enumerate(self.cues):  # One at a time, as each may take 400 MB.
            kernel, mean = found[number] if whole else among_examples(cue, rows)
            kernel *= weights[:, number, None, None]
            total += kernel
            means.append(mean)
        solution = regression.solve(total, weights[:, -1])

        scale, text_scale = logit_scales(solution, regression.examples.one_hot)
        coefficients = scale * solution.coefficients - text_scale * solution.text_bias
        left_out = log_softmax(scale * solution.by_examples + text_scale * solution.by_text, 2)
        return Fit(rows, weights[:, :-1], np.stack(means, 1), coefficients, text_scale, left_out)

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
