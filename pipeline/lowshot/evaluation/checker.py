"""`lowshot check-head`: trying a head on made-up clips, and naming what it does wrong."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lowshot.base.errors import LowshotError
from lowshot.datasets.clips import Clip
from lowshot.evaluation import base_training, on_all_classes
from lowshot.evaluation.dataset import Dataset
from lowshot.evaluation.runner import Runner, Trial
from lowshot.evaluation.sources import Source
from lowshot.evaluation.suitability import shots_taken
from lowshot.evaluation.texts import texts_of_vectors
from lowshot.heads.base import Head, Protocol
from lowshot.heads.lookup import Method, make_head, name_of
from lowshot.heads.scoring import checked_scores
from lowshot.splits.episodes import Episodes, draw_episodes
from lowshot.splits.folds import Fold
from lowshot.splits.plan import Plan, Task
from lowshot.training.params import Fitted, TrainParams

_CLASSES, _CLIPS, _WAY, _QUERIES = 6, 8, 3, 2
_SHAPES = {"visual": (16, 768), "flow": (16, 96), "pose": (32, 150), "pixels": (4, 768)}
_TRAIN = TrainParams(epochs=2, episodes_per_epoch=2, validation_episodes=4)


def _made_up(head: Head, seed: int) -> Dataset:
    rng, kind = np.random.default_rng(seed), head.scope.kinds[0]
    frames, dim = _SHAPES[kind]
    centres, labels = rng.normal(size=(_CLASSES, dim)), np.arange(_CLASSES).repeat(_CLIPS)
    values = centres[labels, None] + 3 * rng.normal(size=(len(labels), 1, dim))
    values = values + rng.normal(size=(len(labels), frames, dim))
    values = np.abs(values) + 1 if kind in ("pose", "pixels") else values
    clips = [Clip(str(row), "", str(label)) for row, label in enumerate(labels)]
    source = Source({"kind": kind}, [(values, np.arange(len(values)))])
    return Dataset(
        "made-up clips", clips, {kind: source}, texts_of_vectors(dict(enumerate(centres)))
    )


def _differ(first: np.ndarray, second: np.ndarray) -> bool:
    spread = np.ptp(first[np.isfinite(first)].astype(float)) if np.isfinite(first).any() else 0
    return not np.allclose(first, second, rtol=1e-3, atol=0.01 * spread)


def _fit(name: str, head: Head, protocol: Protocol, data: Dataset, shot: int) -> Fitted:
    if protocol == "classes":
        train = on_all_classes.training_parts(data, Fold(0, 0, data.pool.members, np.arange(0)), 4)
    else:
        task = Task(_WAY, shot)
        plan = Plan([_WAY], [shot], _QUERIES, 0, [task.groups])
        sets = _made_up(head, 1), _made_up(head, 2)
        train = base_training.training_parts(*sets, plan, task, _TRAIN, 0)
    return next(Runner(name, protocol, _TRAIN).run([Trial(head, train=train)])).fitted


def _faults(name: str, head: Head, protocol: Protocol, shot: int) -> Iterator[str]:
    data, untrained, weights = _made_up(head, 0), copy.deepcopy(head), {}
    if head.trains and (shot or protocol == "episodes"):
        weights, again = (_fit(name, head, protocol, data, shot).weights for _ in range(2))
        if any(not np.array_equal(value, again.get(key, [])) for key, value in weights.items()):
            yield (
                "two runs of fit with one seed gave other weights. Seed any generator of your own "
                "with lesson.seed, as in np.random.default_rng(lesson.seed)."
            )
            return
    way, support = _WAY if protocol == "episodes" else _CLASSES, shot * head.scope.reads_support
    episodes = draw_episodes(data.pool, way, support, _QUERIES, 4, "disjoint", [0])

    def scores(drawn: Episodes = episodes, by: Head = head) -> np.ndarray:
        return checked_scores(by.scorer(data.inputs(by), weights, zero_shot=not shot), drawn)

    expected, (classes, examples, query) = scores(), vars(episodes).values()
    if _differ(expected, scores()):
        yield "the scorer gave other scores for the same episodes. Is dropout on? Call .eval()."
        return
    try:
        stateless = not _differ(expected, scores(by=untrained))
    except AttributeError:
        stateless = False
    if not stateless:
        yield (
            "the scorer needs something that fit left on the head. Training and testing are "
            "separate stages, so fit must return all that it learns as weights."
        )
    if _differ(expected[:1], scores(episodes[:1])):
        yield "an episode's scores depend on the other episodes of its batch."
    if _differ(expected[:, ::-1], scores(replace(episodes, query=query[:, ::-1].copy()))):
        yield "the scores depend on the order of the queries, which says nothing of their classes."
    elif not head.transductive and _differ(
        expected[:, :2], scores(replace(episodes, query=query[:, :2].copy()))
    ):
        yield (
            "a query's scores depend on the other queries. If that is meant, set `transductive = "
            "True`, so that reports keep the method apart."
        )
    turned = Episodes(classes[:, ::-1].copy(), examples[:, ::-1].copy(), query)
    if _differ(expected[..., ::-1], scores(turned)):
        yield "the scores' last axis does not follow the order of `episodes.classes`."
    if support and protocol == "classes":
        padded = np.pad(examples, ((0, 0), (0, 0), (0, 2)), constant_values=-1)
        if _differ(expected, scores(replace(episodes, support=padded))):
            yield (
                "the scorer takes the -1 that pads `episodes.support` for the last clip. Leave it "
                "out with `episodes.present`."
            )


def head_faults(name: str, head: Head, protocols: tuple[Protocol, ...]) -> list[str]:
    """An error in the head's own code is raised as it is, so that its traceback shows."""
    faults: list[str] = []
    for protocol in protocols:
        for shot in shots_taken(head, protocol, [2, 0]):
            try:
                faults += _faults(name, copy.deepcopy(head), protocol, shot)
            except LowshotError as error:
                faults.append(str(error))
    return list(dict.fromkeys(faults))


def check_head(method: Method, options: Mapping[str, Any] | None = None) -> None:
    """Raise a LowshotError that names everything in which a head breaks its contract."""
    head, name = make_head(method, options), name_of(method)
    if faults := head_faults(name, head, head.scope.protocols):
        raise LowshotError("\n".join(f"{name}: {fault}" for fault in faults))
