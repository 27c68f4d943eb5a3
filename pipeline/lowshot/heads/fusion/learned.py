"""The head `fusion-learned`: fusion's prior, fitted on episodes of the base classes."""

from dataclasses import replace

import numpy as np

from lowshot.heads.base import Fitted, Labelled, Lesson, Scope
from lowshot.heads.fusion.cues import Lookup
from lowshot.heads.fusion.head import Fusion
from lowshot.heads.fusion.process import Process
from lowshot.splits.episodes import Episodes
from lowshot.training.params import Weights

_LEARNING_RATE = 0.05
_NUDGE = 0.05  # of a factor's logarithm, to measure the loss's slope
# Base classes may be few, so each logarithm is drawn toward 0, the default, by this penalty.
_PENALTY = 0.002


def _remembered(lookup: Lookup) -> Lookup:
    known: dict[tuple[bytes, bytes], np.ndarray] = {}

    def remembered(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        if (key := (rows.tobytes(), columns.tobytes())) not in known:
            known[key] = lookup(rows, columns)
        return known[key].copy()

    return remembered


class _Trials:
    """The same episodes under other priors. Their clips are compared only once."""

    def __init__(self, process: Process, episodes: Episodes, answers: np.ndarray) -> None:
        cues = [replace(cue, pairs=_remembered(cue.pairs)) for cue in process.cues]
        self.process = replace(process, cues=cues, text=process.text and _remembered(process.text))
        self.episodes, self.answers = episodes, answers

    def scores(self, weights: Weights) -> np.ndarray:
        options = self.process.factors
        factors = {name: options.get(name, 1.0) * float(w[0]) for name, w in weights.items()}
        process = replace(self.process, factors={**options, **factors})
        return process.scores(process.fit(self.episodes), self.episodes)

    def loss(self, weights: Weights) -> float:
        scores = np.take_along_axis(self.scores(weights), self.answers[..., None], 2)
        return -float(scores.mean(dtype=float))


class FusionLearned(Fusion):
    """It takes one step an epoch. The factors are so few that differences give their gradient."""

    zero_shot = False
    scope = Scope(("episodes",), needs_text=False, model_per_shot=True, own_generator=True)

    def _trials(self, labelled: Labelled, part: slice) -> _Trials:
        process = self.process(labelled.inputs, {})
        return _Trials(process, labelled.episodes[part], labelled.answers[part])

    def fit(self, lesson: Lesson) -> Fitted:
        import torch

        from lowshot.training.loop import train

        process, batch = self.process(lesson.base.inputs, {}), lesson.params.episodes_per_epoch
        names = [*dict.fromkeys(cue.name for cue in process.cues), "noise", "scale"]
        names += ["text"] if process.text else []
        logs = torch.zeros(len(names), requires_grad=True)
        optimizer = torch.optim.Adam([logs], _LEARNING_RATE)
        held_out = self._trials(lesson.validation, slice(None))

        def weights(nudge: np.ndarray | float = 0.0) -> Weights:
            return dict(zip(names, np.exp(logs.detach().numpy() + nudge)[:, None], strict=True))

        def step(number: int, _: float) -> dict[str, float]:
            trials = self._trials(lesson.base, slice(number * batch, (number + 1) * batch))
            loss = trials.loss(weights())
            nudged = [trials.loss(weights(nudge)) for nudge in _NUDGE * np.eye(len(names))]
            logs.grad = (torch.tensor(nudged) - loss) / _NUDGE + _PENALTY * logs.detach()
            optimizer.step()
            return {"loss": loss, "cross_entropy": loss}

        def validate() -> float:
            if not held_out.answers.size:
                return 0.0
            return 100 * float((held_out.scores(weights()).argmax(2) == held_out.answers).mean())

        return train(step, validate, weights, lesson.params.epochs, 1, lesson.advance)
