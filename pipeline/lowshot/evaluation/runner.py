"""The one way to run a head: check that it suits and that nothing leaks, fit, and score.

A protocol (episodes, folds, another dataset, leaving a group out) only says what its trials are.
"""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lowshot.base.console import Advance
from lowshot.base.errors import LowshotError
from lowshot.evaluation.dataset import Dataset
from lowshot.evaluation.suitability import check_suitable
from lowshot.heads.base import Head, Inputs, Labelled, Lesson, Protocol
from lowshot.heads.scoring import scores_of
from lowshot.splits.episodes import Episodes
from lowshot.training.params import Fitted, TrainParams, as_fitted
from lowshot.training.runs import seeded_globally, side_by_side

_KEPT = 4  # inputs and scorers that later trials may use again


@dataclass(frozen=True)
class Part:
    """Episodes of a dataset, to train, validate or test on."""

    data: Dataset
    episodes: Episodes
    zero_shot: bool = False
    groups_apart: bool = True  # False only where the user asks for the literature's protocol.


@dataclass(frozen=True)
class Trial:
    """One model and its tests. Without `train`, the head gets the weights of `fitted`."""

    head: Head
    tests: Mapping[Any, Part] = field(default_factory=dict)
    train: tuple[Part, Part] | None = None  # to train on, and to validate on
    seed: int = 0
    fitted: Fitted = field(default_factory=Fitted)


@dataclass(frozen=True)
class Result:
    fitted: Fitted
    scores: dict[Any, np.ndarray]  # for each test: (episodes, queries, way)
    seconds: float


def _refuse_leak(part: Part) -> None:
    episodes, group = part.episodes, part.data.pool.group
    if not (part.groups_apart and episodes.support.size and episodes.query.size):
        return
    offsets = (group.max() + 1) * np.arange(len(episodes))[:, None]
    support = episodes.support.reshape(len(episodes), -1)
    leaks = np.isin(group[episodes.query] + offsets, (group[support] + offsets)[support >= 0])
    if leaks.any():
        clip = part.data.clips[episodes.query[leaks][0]]
        raise LowshotError(
            f"the source group '{clip.group}' gives both an example and the test clip "
            f"{clip.clip_id} in {part.data.name}, so the test would be too easy."
        )


class Runner:
    def __init__(
        self, method: str, protocol: Protocol, params: TrainParams | None = None, title: str = ""
    ) -> None:
        """`method` and `title` are for messages and the progress bar."""
        self.method, self.protocol, self.title = method, protocol, title or method
        self.params = params or TrainParams()
        self._kept: dict[tuple[object, ...], tuple[object, Any]] = {}
        self._lock = threading.RLock()

    def _once(self, key: tuple[object, ...], make: Callable[[], Any]) -> Any:
        """By the identity of the key's parts, which are kept alive beside the value."""
        with self._lock:
            ids = tuple(map(id, key))
            self._kept[ids] = self._kept.pop(ids) if ids in self._kept else (key, make())
            if len(self._kept) > _KEPT:
                del self._kept[next(iter(self._kept))]
            return self._kept[ids][1]

    def inputs(self, head: Head, data: Dataset, *, training: bool = False) -> Inputs:
        return self._once((head, data, training), lambda: data.inputs(head, training=training))

    def _fit(self, trial: Trial, advance: Advance) -> Fitted:
        assert trial.train is not None
        base, held_out = (
            Labelled(
                self.inputs(trial.head, part.data, training=part is trial.train[0]),
                part.episodes,
                part.data.answers(part.episodes),
                part.data.label,
            )
            for part in trial.train
        )
        lesson = Lesson(base, held_out, trial.train[0].zero_shot, self.params, trial.seed, advance)
        return as_fitted(trial.head.fit(lesson))

    def _score(self, head: Head, fitted: Fitted, part: Part) -> np.ndarray:
        inputs, weights = self.inputs(head, part.data), fitted.weights
        scorer = self._once(
            (head, part.data, weights or None, part.zero_shot),
            lambda: head.scorer(inputs, weights, zero_shot=part.zero_shot),
        )
        return scores_of(scorer, part.episodes, inputs.missing)

    def _run(self, trial: Trial, advance: Advance) -> Result:
        start, head = time.perf_counter(), trial.head
        with seeded_globally(None if head.scope.own_generator else trial.seed):
            fitted = self._fit(trial, advance) if trial.train else trial.fitted
            scores = {name: self._score(head, fitted, part) for name, part in trial.tests.items()}
        advance(not trial.train)
        return Result(fitted, scores, time.perf_counter() - start)

    def run(self, trials: Sequence[Trial]) -> Iterator[Result]:
        """The results, in the trials' order. All trials are checked before any is run."""
        for trial in trials:
            for part in (*(trial.train or ()), *trial.tests.values()):
                shot, data = int(not part.zero_shot), part.data
                check_suitable(
                    self.method, trial.head, self.protocol, [shot], data.recipes, data.text_recipe
                )
                _refuse_leak(part)
        trained = [trial.head for trial in trials if trial.train]
        together = all(head.scope.own_generator for head in trained)
        return side_by_side(
            self.title, self._run, trials, uses_torch=bool(trained), together=together
        )
