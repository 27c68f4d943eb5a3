"""The cross-modal linear probe: Eq. 5 to 9 of the second paper, after Lin et al. 2023.

A softmax classifier is trained on the examples and, as one more example of each class, on its
text. It starts from the zero-shot classifier, and a penalty keeps it near that one. The problem is
convex, so all episodes are solved at once and no validation set is needed.
"""

import numpy as np

from lowshot.base.schema import Positive
from lowshot.heads.base import Head, HeadOptions, Inputs, Scorer, in_chunks
from lowshot.heads.similarity import Cosines, softmax
from lowshot.splits.episodes import Episodes
from lowshot.training.params import Weights

_STEPS = 60
_JITTER = 1e-5  # The same clip may be listed twice.


class ProbeOptions(HeadOptions):
    scale: Positive = 20.0  # of the zero-shot cosines
    penalty: Positive = 0.05


def logistic(x: np.ndarray, targets: np.ndarray, offsets: np.ndarray, penalty: float) -> np.ndarray:
    """The W that minimises the summed cross-entropy of x W + offsets, plus penalty |W|^2 / 2.

    x is (episodes, n, dim); targets and offsets are (episodes, n, way). Padding has rows of zeros.
    The steps are Nesterov's, on Böhning's bound of the curvature.
    """
    x_t = x.swapaxes(1, 2)
    inverse = np.linalg.inv(0.5 * x_t @ x + penalty * np.eye(x.shape[2], dtype=x.dtype))
    # The classes come first: NumPy is slow to reduce over a short last axis.
    targets, offsets = (np.ascontiguousarray(a.swapaxes(1, 2)) for a in (targets, offsets))
    w = ahead = np.zeros((len(x), targets.shape[1], x.shape[2]), x.dtype)
    for step in range(_STEPS):
        gradient = (softmax(ahead @ x_t + offsets, 1) - targets) @ x + penalty * ahead
        w, before = ahead - gradient @ inverse, w
        ahead = w + min(step / (step + 3), 0.8) * (w - before)
    return w.swapaxes(1, 2)


class CrossModalProbe(Head):
    Options = ProbeOptions
    text = "aligned"

    def scorer(self, inputs: Inputs, weights: Weights, *, zero_shot: bool) -> Scorer:
        assert inputs.class_text is not None
        (clips, dim), classes = inputs.visual.shape, len(inputs.class_text)
        # As an example, a class's text has zeros in the streams that share no space with it.
        texts = np.hstack(
            [
                inputs.class_text
                if stream is inputs.aligned
                else np.zeros((classes, stream.values.shape[1]), np.float32)
                for stream in inputs.streams.values()
            ]
        )
        cosines = Cosines(np.vstack([inputs.visual, texts]))

        def score(episodes: Episodes) -> np.ndarray:
            names = episodes.classes + clips
            count, way = names.shape
            rows = np.dstack([episodes.support, names]).reshape(count, -1)
            targets = np.eye(way, dtype=np.float32).repeat(rows.shape[1] // way, 0)[None]
            present = (rows >= 0)[..., None]
            if rows.shape[1] < dim:  # Eq. 9: W lies in the span of the samples, so work there.
                kernel = cosines(rows, rows) * (present & present.swapaxes(1, 2))
                x = np.linalg.cholesky(kernel + _JITTER * np.eye(rows.shape[1]))
                queries = cosines(episodes.query, rows) * present.swapaxes(1, 2)
            else:
                x, queries = cosines.left[rows], cosines.left[episodes.query]
            scale, penalty = self.options.scale, self.options.penalty
            w = logistic(
                (x * present).astype(np.float32), targets, scale * cosines(rows, names), penalty
            )
            if rows.shape[1] < dim:
                w = np.linalg.solve(x.swapaxes(1, 2), w)
            return queries @ w + scale * cosines(episodes.query, names)

        return in_chunks(score, lambda way, shot: min(way * (shot + 1), 256))
