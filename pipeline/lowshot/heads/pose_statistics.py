"""Two classifiers on a pose's statistics over time, fitted to the examples when they are scored."""

from abc import abstractmethod

import numpy as np

from lowshot.base.errors import LowshotError
from lowshot.base.schema import Count, Positive
from lowshot.heads.base import Head, HeadOptions, Inputs, Scope, Scorer, Stream
from lowshot.pose.body25 import as_tracks
from lowshot.pose.descriptors import Descriptor
from lowshot.splits.episodes import Episodes
from lowshot.training.params import Weights

_MAX_KERNEL_EXAMPLES = 16_000  # 2 GB


class _OnStatistics(Head):
    scope = Scope(("classes",), ("pose",), several_streams=False)

    def describe_stream(self, block: Stream) -> np.ndarray:
        from lowshot.pose.statistics import statistics

        blocks = statistics(as_tracks(block.values), self.options.descriptor)
        self.block_sizes = [values.shape[1] for values in blocks]
        return np.hstack(blocks, dtype=np.float32)

    @abstractmethod
    def fit_and_score(
        self, examples: np.ndarray, targets: np.ndarray, queries: np.ndarray
    ) -> np.ndarray:
        """`targets` is (examples, classes), one-hot."""

    def scorer(self, inputs: Inputs, weights: Weights, *, zero_shot: bool) -> Scorer:
        def one(support: np.ndarray, query: np.ndarray) -> np.ndarray:
            targets = np.eye(len(support))[np.nonzero(support >= 0)[0]]
            if not len(targets):
                return np.zeros((len(query), len(support)))
            return self.fit_and_score(
                inputs.visual[support[support >= 0]], targets, inputs.visual[query]
            )

        def score(episodes: Episodes) -> np.ndarray:
            return np.stack(
                [one(*rows) for rows in zip(episodes.support, episodes.query, strict=True)]
            )

        return score


class KernelOptions(HeadOptions):
    gamma: Positive = 0.5
    penalty: Positive = 0.1


class PoseKernel(_OnStatistics):
    """Ours: kernel ridge regression, in which every block of statistics counts the same."""

    Options = KernelOptions

    def fit_and_score(
        self, examples: np.ndarray, targets: np.ndarray, queries: np.ndarray
    ) -> np.ndarray:
        if len(examples) > _MAX_KERNEL_EXAMPLES:
            raise LowshotError(
                f"pose-kernel takes at most {_MAX_KERNEL_EXAMPLES} examples, not {len(examples)}. "
                "Take `all` out of folds.shots, or use pose-trees."
            )
        starts = np.cumsum([0, *self.block_sizes[:-1]])
        spread = np.add.reduceat(examples.var(0), starts)
        varies = spread > 1e-8
        scale = np.repeat(
            varies / np.sqrt(spread.clip(1e-8) * max(varies.sum(), 1)), self.block_sizes
        )
        x, q = ((clips - examples.mean(0)) * scale for clips in (examples, queries))

        def kernel(rows: np.ndarray) -> np.ndarray:
            squared = np.square(rows).sum(1)[:, None] + np.square(x).sum(1) - 2 * rows @ x.T
            return np.exp(-self.options.gamma * squared)

        ridge = kernel(x) + self.options.penalty * np.eye(len(x))
        return kernel(q) @ np.linalg.solve(ridge, targets - targets.mean(0))


class TreeOptions(HeadOptions):
    descriptor: Descriptor = "shand"
    trees: Count = 200


class PoseTrees(_OnStatistics):
    """Extremely randomised trees."""

    Options = TreeOptions

    def fit_and_score(
        self, examples: np.ndarray, targets: np.ndarray, queries: np.ndarray
    ) -> np.ndarray:
        from sklearn.ensemble import ExtraTreesClassifier

        forest = ExtraTreesClassifier(self.options.trees, random_state=0).fit(
            examples, targets.argmax(1)
        )
        scores = np.zeros((len(queries), targets.shape[1]))
        scores[:, forest.classes_] = forest.predict_proba(queries)
        return scores
