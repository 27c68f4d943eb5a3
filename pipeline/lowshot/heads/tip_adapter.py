"""Tip-Adapter without training (Zhang et al. 2022): class names, plus a cache of the examples."""

import numpy as np

from lowshot.base.schema import Weight
from lowshot.heads.base import Head, HeadOptions, Inputs, Scorer, in_chunks
from lowshot.heads.similarity import Cosines, class_sums
from lowshot.splits.episodes import Episodes
from lowshot.training.params import Weights


class TipOptions(HeadOptions):
    alpha: Weight = 1.0  # of the cache
    beta: Weight = 5.5  # its sharpness
    scale: Weight = 100.0  # of the zero-shot cosines


class TipAdapter(Head):
    Options = TipOptions
    text = "aligned"

    def scorer(self, inputs: Inputs, weights: Weights, *, zero_shot: bool) -> Scorer:
        clips, options = Cosines(inputs.visual), self.options
        names = Cosines(inputs.aligned.values, inputs.class_text)

        def score(episodes: Episodes) -> np.ndarray:
            cache = class_sums(np.exp(options.beta * (clips.to_support(episodes) - 1)), episodes)
            return options.scale * names(episodes.query, episodes.classes) + options.alpha * cache

        return in_chunks(score, lambda way, shot: way * shot)
