"""Frame alignment: Bi-MHM (Wang et al. 2022, HyRSM) and OTAM (Cao et al. 2020).

Only their metrics are used, on frozen features. A class's distance is the mean over its examples.
"""

from abc import abstractmethod

import numpy as np

from lowshot.base.schema import Positive
from lowshot.heads.base import Head, HeadOptions, Inputs, Scorer, in_chunks
from lowshot.heads.frame_pairs import ClipPairs, frame_cosines, nearest_frames
from lowshot.heads.similarity import class_sums, unit
from lowshot.splits.episodes import Episodes
from lowshot.training.params import Weights


class _Alignment(Head):
    def describe(self, frames: np.ndarray) -> np.ndarray:
        return unit(frames).astype(np.float16)

    @abstractmethod
    def distance(self, cosines: np.ndarray) -> np.ndarray:
        """(frames, frames, ...) -> (...)"""

    def scorer(self, inputs: Inputs, weights: Weights, *, zero_shot: bool) -> Scorer:
        pairs = ClipPairs(inputs.visual, lambda a, b: self.distance(frame_cosines(a, b)))

        def score(episodes: Episodes) -> np.ndarray:
            distances = pairs(episodes.query, episodes.support.reshape(len(episodes), -1))
            return -class_sums(distances, episodes) / episodes.shots.clip(1)[:, None]

        return in_chunks(score, lambda way, shot: way * shot)


class BiMhm(_Alignment):
    """The bidirectional mean Hausdorff distance."""

    def distance(self, cosines: np.ndarray) -> np.ndarray:
        return 2 - 2 * nearest_frames(cosines)


class OtamOptions(HeadOptions):
    smoothing: Positive = 0.1


class Otam(_Alignment):
    """The soft minimum over paths that keep the frames' order and may start and end anywhere."""

    Options = OtamOptions

    def distance(self, cosines: np.ndarray) -> np.ndarray:
        costs, smoothing = 1 - cosines, self.options.smoothing

        def one_way(steps: np.ndarray) -> np.ndarray:
            """Each step along the first axis stays on a frame of the second, or takes the next."""
            paths = -steps[0] / smoothing
            for step in steps[1:]:
                # log(e^a + e^b); np.logaddexp takes several times as long.
                stay, move = paths[1:], paths[:-1]
                paths[1:] = np.maximum(stay, move) + np.log(1 + np.exp(-np.abs(stay - move)))
                paths -= step / smoothing
            best = paths.max(0)
            return -smoothing * (best + np.log(np.exp(paths - best).sum(0)))

        return one_way(costs) + one_way(costs.swapaxes(0, 1))
