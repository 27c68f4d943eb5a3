"""How much each cue and the text count in a task. docs/fusion.md gives the formulas.

One rule decides both: a candidate counts by its prior, times the probability that it gives the
true classes of the examples, each with its source group left out.
"""

from dataclasses import dataclass

import numpy as np

from lowshot.heads.fusion.regression import Regression, Solution
from lowshot.heads.similarity import softmax

# In each round, the candidates keep the weights, or raise one of them by this factor.
_ROUNDS, _RAISE, _RAISE_PRIOR = 2, 4.0, 0.05
_LIGHT, _RAISE_IF_LIGHT = 0.02, 16.0  # A lighter cue would make no difference at the usual factor.
# Left-out examples are predicted from each other, so they count less than independent ones.
_EVIDENCE_POWER = 0.5
_SCALE_SPREAD = 0.35  # the prior's standard deviation of the logarithm
_JUDGES = 1024  # the most examples whose predictions count


@dataclass(frozen=True)
class _Scales:
    """Candidates for the factors on the examples' logits and on the text's."""

    examples: np.ndarray
    text: dict[float, float]  # with each one's prior


_COARSE = _Scales(np.array([0.5, 1, 2]), {0: 0.1, 1: 0.9})
_FINE = _Scales(2 ** np.arange(-2, 2.1, 0.25), {0: 0.1, 0.25: 0.02, 0.5: 0.1, 1: 0.7, 1.5: 0.08})


def _log_likelihoods(solution: Solution, one_hot: np.ndarray, scales: _Scales) -> np.ndarray:
    """(episodes, example scales, text scales)"""
    step = -(-one_hot.shape[1] // _JUDGES)
    # The classes come first: NumPy is slow to reduce over a short last axis.
    by_examples, by_text, truth = (
        np.ascontiguousarray(np.moveaxis(values[:, ::step], 2, 0))
        for values in (solution.by_examples, solution.by_text, one_hot)
    )
    text_scales, present = list(scales.text) if by_text.any() else [0.0], truth.sum(0)
    found = np.empty((len(one_hot), len(scales.examples), len(scales.text)))
    for i, j in np.ndindex(len(scales.examples), len(text_scales)):
        logits = float(scales.examples[i]) * by_examples + text_scales[j] * by_text
        logits -= logits.max(0)
        log_true = (logits * truth).sum(0) - present * np.log(np.exp(logits).sum(0))
        found[:, i, j:] = log_true.sum(1, keepdims=True)  # Without text, all text scales are equal.
    return found


def cue_weights(regression: Regression, kernels: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """(episodes, cues + 1) for the (episodes, cues, examples, examples) kernels and the noise."""
    weights = np.tile(prior, (len(kernels), 1))
    if not regression.testable.any():
        return weights
    raised = np.eye(len(prior) + 1, len(prior), -1, np.float32)  # The first candidate raises none.
    log_prior = np.log(_RAISE_PRIOR) * raised.sum(1)
    flat = kernels.reshape(*kernels.shape[:2], -1)

    def evidence(candidate: np.ndarray) -> np.ndarray:
        kernel = (candidate[:, None, :-1] @ flat).reshape(kernels[:, 0].shape)
        solution = regression.solve(kernel, candidate[:, -1])
        found = _EVIDENCE_POWER * _log_likelihoods(solution, regression.examples.one_hot, _COARSE)
        found += np.log(list(_COARSE.text.values()))
        return np.logaddexp.reduce(found.reshape(len(found), -1), 1)

    for _ in range(_ROUNDS):
        factors = np.where(weights < _LIGHT, _RAISE_IF_LIGHT, _RAISE).astype(np.float32)
        found = np.stack([evidence(weights * factors**powers) for powers in raised], 1)
        weights *= factors ** (softmax(found + log_prior) @ raised)
    return weights


def logit_scales(solution: Solution, one_hot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (episodes, 1, 1) factors on the examples' logits and on the text's."""
    found = _log_likelihoods(solution, one_hot, _FINE) + np.log(list(_FINE.text.values()))
    found -= np.square(np.log(_FINE.examples) / _SCALE_SPREAD)[:, None] / 2
    posterior = softmax(found.reshape(len(found), -1)).reshape(found.shape)
    examples, text = posterior.sum(2) @ _FINE.examples, posterior.sum(1) @ list(_FINE.text)
    return examples.astype(np.float32)[:, None, None], text.astype(np.float32)[:, None, None]
