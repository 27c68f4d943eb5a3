"""The heads `fusion-transductive` and `fusion-visual-transductive`, which use the queries too.

Fusion's probabilities start a soft k-means (as in Ren et al. 2018) among all the episode's clips.
Nothing evens out the classes' sizes, and a clip that is much nearer to its own neighbours than to
any class moves no class's centre.
"""

from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from lowshot.heads.fusion.examples import Examples, among_examples, to_examples
from lowshot.heads.fusion.head import Fusion, FusionVisual
from lowshot.heads.fusion.process import Fit, Process
from lowshot.heads.similarity import softmax, unit
from lowshot.splits.episodes import Episodes

_LANDMARKS = 1500  # the most clips that the principal axes are found from
_TOGETHER = 6000  # the most queries that are clustered together
_AXES_A_CLASS, _MIN_AXES, _MAX_AXES = 2, 16, 192
_WHITENING = 0.5  # 1 would give every axis the same variance.
_ROUNDS = 5
_SHARPNESS = 25.0  # from cosines to logits
# "No class" competes with this share of a clip's mean cosine to its nearest neighbours.
_NO_CLASS, _NEIGHBOURS = 0.45, 10
_MOST_QUERIES = 8  # A class's queries together count as so many examples at most.
_INDUCTIVE = 0.6  # the weight that fusion's own log probabilities keep
_HALF_TRUSTED = 3.0  # With so many queries a class, the clusters count half.
_ERRORS_SAVED = 0.2  # the share of fusion's errors that the clusters are expected to mend


def _embedded(process: Process, fit: Fit, rows: np.ndarray, way: int) -> np.ndarray:
    """(episodes, clips, axes): unit vectors along the principal axes of the task's kernel."""
    landmarks = rows[:, :: -(-rows.shape[1] // _LANDMARKS)]
    among = np.zeros((*landmarks.shape, landmarks.shape[1]), np.float32)
    to_landmarks = np.zeros((*rows.shape, landmarks.shape[1]), np.float32)
    for cue, weight in zip(process.cues, fit.cue_weights.T[..., None, None], strict=True):
        kernel, means = among_examples(cue, landmarks)
        among += weight * kernel
        if landmarks.shape != rows.shape:
            kernel = to_examples(cue, rows, landmarks, means)
        to_landmarks += weight * kernel
    count = int(np.clip(_AXES_A_CLASS * way, _MIN_AXES, _MAX_AXES))
    variances, axes = (part[..., -count:] for part in np.linalg.eigh(among))
    variances = np.maximum(variances, 1e-3 * variances[:, -1:] + 1e-9)
    vectors = to_landmarks @ (axes * variances[:, None] ** (-(1 + _WHITENING) / 2))
    return unit(vectors) * (rows >= 0)[..., None]


def _closeness(queries: np.ndarray) -> np.ndarray:
    """(episodes, queries, 1): each query's mean cosine to the nearest other ones."""
    cosines = queries @ queries.swapaxes(1, 2)
    np.einsum("eii->ei", cosines)[...] = 0
    count = min(_NEIGHBOURS, cosines.shape[1])
    return np.partition(cosines, -count, 2)[..., -count:].clip(0).mean(2, keepdims=True)


def _with_confidence(logits: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Log probabilities whose winners have the `wanted` mean in each episode, by bisection."""
    log_scale = np.zeros((len(logits), 1, 1), np.float32)
    for step in 0.5 ** np.arange(-1, 11, dtype=np.float32):
        confidence = softmax(np.exp(log_scale) * logits).max(2).mean(1)
        log_scale -= step * np.sign(confidence - wanted)[:, None, None]
    return log_softmax(np.exp(log_scale) * logits, 2)


def _clustered(process: Process, fit: Fit, episodes: Episodes) -> np.ndarray:
    inductive, examples = process.scores(fit, episodes), Examples.of(episodes.support, None)
    vectors = _embedded(process, fit, np.hstack([examples.rows, episodes.query]), episodes.way)
    labelled, queries = np.split(vectors, [examples.rows.shape[1]], 1)
    example_sums = examples.one_hot.swapaxes(1, 2) @ labelled
    no_class = _SHARPNESS * _NO_CLASS * _closeness(queries)
    trust = 1 / (1 + (_HALF_TRUSTED * episodes.way / queries.shape[1]) ** 2)

    logits, by_centres = inductive, _SHARPNESS * queries @ unit(example_sums).swapaxes(1, 2)
    for _ in range(_ROUNDS):
        shares = softmax(logits) * (1 - softmax(np.dstack([by_centres, no_class]))[..., -1:])
        shares *= _MOST_QUERIES / shares.sum(1, keepdims=True).clip(_MOST_QUERIES)
        centres = unit(example_sums + shares.swapaxes(1, 2) @ queries)
        by_centres = _SHARPNESS * queries @ centres.swapaxes(1, 2)
        logits = trust * (by_centres + _INDUCTIVE * inductive) + (1 - trust) * inductive
    # Clusters confirm their own members, so their confidence says little.
    doubt = 1 - np.exp(inductive.max(2)).mean(1)
    return _with_confidence(logits, 1 - (1 - trust * _ERRORS_SAVED) * doubt)


class FusionVisualTransductive(FusionVisual):
    transductive = True

    def scores(self, process: Process, fit: Fit, episodes: Episodes) -> np.ndarray:
        # In the order of their rows, so that the queries' own order has no effect.
        order = np.argsort(episodes.query, 1)
        scores = np.empty((*order.shape, episodes.way), np.float32)
        parts, at = -(-order.shape[1] // _TOGETHER), np.arange(len(order))[:, None]
        for places in (order[:, part::parts] for part in range(parts)):
            part = replace(episodes, query=episodes.query[at, places])
            scores[at, places] = _clustered(process, fit, part)
        return scores


class FusionTransductive(FusionVisualTransductive, Fusion):
    zero_shot = False
