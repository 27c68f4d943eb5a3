"""The heads `fusion-visual` and `fusion`."""

from dataclasses import fields, replace

import numpy as np
from scipy.special import log_softmax

from lowshot.base.console import say
from lowshot.base.schema import Weight
from lowshot.heads.base import Head, HeadOptions, Inputs, Scope, Scorer, Stream
from lowshot.heads.fusion.cues import as_records, cues_of, describe_cues
from lowshot.heads.fusion.frame_cues import TextLogits
from lowshot.heads.fusion.process import Fit, Process
from lowshot.heads.similarity import unit
from lowshot.splits.episodes import Episodes
from lowshot.training.params import Weights

MAX_EXAMPLES = 10_000  # Their covariance then takes 400 MB.
_PAIRS_AT_ONCE = 1 << 20
_FIT = "fit."  # before the names of a memorised fit's arrays, among the weights


class FusionOptions(HeadOptions):
    """Factors on the prior weights. 0 turns the cues off."""

    appearance: Weight = 1.0
    motion: Weight = 1.0  # all cues of change and movement, flow's among them
    flow: Weight = 1.0
    text: Weight = 1.0


def _usable(episodes: Episodes, inputs: Inputs) -> Episodes:
    """Without examples that lack every stream, and with the largest classes cut to the limit."""
    support = episodes.support
    if inputs.missing is not None:
        support = np.where(inputs.missing[support], -1, support)
    totals = (support >= 0).sum(1).cumsum(1).max(0)
    if totals[-1] > MAX_EXAMPLES:
        shot = max(int((totals <= MAX_EXAMPLES).sum()), 1)
        say(f"fusion takes {MAX_EXAMPLES} examples at most, so it uses the first {shot} a class.")
        support = support[:, :, :shot]
    return replace(episodes, support=support)


class FusionVisual(Head):
    Options = FusionOptions

    def describe(self, frames: np.ndarray) -> np.ndarray:
        return self.describe_stream(Stream(frames))

    def describe_stream(self, block: Stream) -> np.ndarray:
        kept = describe_cues(block, self.options.descriptor)
        if self.text != "none" and block.kind == "visual":
            kept["frames"] = unit(block.values)
        return as_records(kept)

    def process(self, inputs: Inputs, weights: Weights, *, zero_shot: bool = False) -> Process:
        factors = self.options.model_dump(exclude={"descriptor"})
        for name, values in weights.items():
            if not name.startswith(_FIT):
                # Version 1 stored a second number, which no longer has a meaning.
                factors[name] = factors.get(name, 1.0) * float(values[0])
        reads_text = self.text != "none" and inputs.class_text is not None
        text = TextLogits(inputs, zero_shot=zero_shot) if reads_text else None
        return Process(cues_of(inputs), text, inputs.group, factors)

    def memorise(self, inputs: Inputs, weights: Weights, episode: Episodes) -> Weights:
        fit = self.process(inputs, weights).fit(_usable(episode, inputs))
        return weights | {_FIT + name: values for name, values in vars(fit).items()}

    def left_out_scores(self, inputs: Inputs, weights: Weights, episode: Episodes) -> np.ndarray:
        if f"{_FIT}rows" not in weights:
            weights = self.memorise(inputs, weights, episode)
        rows, left_out = weights[f"{_FIT}rows"][0], weights[f"{_FIT}left_out"][0]
        by_clip = np.full((len(inputs) + 1, episode.way), -np.inf, np.float32)
        by_clip[rows[rows >= 0]] = left_out[rows >= 0]
        return by_clip[episode.support[0]]

    def scores(self, process: Process, fit: Fit, episodes: Episodes) -> np.ndarray:
        return process.scores(fit, episodes)

    def scorer(self, inputs: Inputs, weights: Weights, *, zero_shot: bool) -> Scorer:
        process = self.process(inputs, weights, zero_shot=zero_shot)
        if zero_shot:
            return lambda part: log_softmax(process.text_logits(part.query, part.classes), 2)

        def score(episodes: Episodes) -> np.ndarray:
            if f"{_FIT}rows" in weights:
                fit = Fit(*(weights[_FIT + field.name] for field in fields(Fit)))
                return self.scores(process, fit, episodes)
            episodes = _usable(episodes, inputs)
            clips = int(episodes.present.sum((1, 2)).max(initial=1))
            clips += episodes.query.shape[1] * self.transductive
            step = max(_PAIRS_AT_ONCE // clips**2, 1)
            parts = (episodes[start : start + step] for start in range(0, len(episodes), step))
            return np.concatenate([self.scores(process, process.fit(part), part) for part in parts])

        return score


class Fusion(FusionVisual):
    text = "aligned"
    zero_shot = True
    scope = Scope(needs_text=False)
