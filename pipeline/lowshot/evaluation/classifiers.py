"""Training and testing an entry of `classifiers` on all classes at once."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from lowshot.base.console import Advance
from lowshot.datasets.clips import Clip
from lowshot.evaluation.experiments import Classifier, Variant
from lowshot.evaluation.inputs import load_inputs, refuse_seen, wording_rows
from lowshot.evaluation.other_dataset import joined_with
from lowshot.evaluation.results import BASELINE, NOT_TESTED, Results
from lowshot.heads.base import NO_ANSWER, Head, Inputs, Labelled, Lesson, scores_of, winners
from lowshot.heads.prototypes import Prototypes
from lowshot.splits.episodes import Pool
from lowshot.splits.folds import (
    Fold,
    FoldParams,
    Shots,
    as_episode,
    draw_folds,
    examples_of,
    usable_shots,
    with_validation,
)
from lowshot.splits.plan import pool_of
from lowshot.store.feature_file import Features, load_features
from lowshot.training.params import Fitted, TrainParams
from lowshot.training.runs import side_by_side

_EXPLAINED = 4  # clips


@dataclass(frozen=True)
class _Job:
    variant: int  # -1 for the baseline
    shots: Shots
    fold: Fold


@dataclass(frozen=True)
class _Done:
    predicted: np.ndarray
    rank: np.ndarray  # of the true class, from 0
    fitted: Fitted
    seconds: float


def shots_for(head: Head, shots: Sequence[Shots]) -> list[Shots]:
    """A head that trains takes examples by training on them."""
    return [k for k in shots if (head.few_shot or head.trains if k else head.zero_shot)]


def plan_folds(
    entry: Classifier, params: FoldParams, clips: list[Clip], trained_on: Sequence[str]
) -> tuple[Pool, list[Fold], list[Shots], str]:
    pool = pool_of(clips, "all")
    folds = list(draw_folds(pool, params))
    shots, note = usable_shots(pool, folds, entry.shots or params.shots)
    if pool.sides is None or shots != ["all"]:
        refuse_seen(trained_on, pool.classes, "anything but `shots: all` on an official split")
    return pool, folds, shots, note


def _fit(head: Head, inputs: Inputs, pool: Pool, job: _Job, advance: Advance) -> Fitted:
    examples, held_out = with_validation(pool, job.fold, job.shots)
    base, validation = (
        Labelled(inputs, as_episode(examples, query), pool.label[query][None])
        for query in (held_out[:0], held_out)
    )
    seed = job.fold.seed * 1000 + job.fold.number
    return head.fit(Lesson(base, validation, False, TrainParams(), seed, advance))


def _test(
    head: Head,
    inputs: Inputs,
    fitted: Fitted,
    examples: Sequence[np.ndarray],
    rows: np.ndarray,
    labels: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    episode = as_episode(examples if head.few_shot else [own[:0] for own in examples], rows)
    scorer = head.scorer(inputs, fitted.weights, zero_shot=not episode.support.size)
    scores = scores_of(scorer, episode, inputs.absent)[0]
    own = scores[np.arange(len(rows)), labels, None]
    # Of equal scores the first class wins, as in `winners`.
    ahead = (scores > own) | ((scores == own) & (np.arange(len(examples)) < labels[:, None]))
    return winners(scores), np.where(np.isneginf(own[:, 0]), np.iinfo(np.int16).max, ahead.sum(1))


def _explained(pool: Pool, fold: Fold, done: _Done) -> list[int]:
    """Test clips of different classes, right or wrong alike."""
    answered = fold.test[done.predicted != NO_ANSWER]
    firsts = answered[np.unique(pool.label[answered], return_index=True)[1]]
    return firsts[:: max(len(firsts) // _EXPLAINED, 1)][:_EXPLAINED].tolist()


def _token_names(text: Features, classes: list[str], label: int) -> list[str]:
    rows, labels = wording_rows(text, classes)
    names = []
    for row in rows[labels == label]:
        ends, whole = text.timestamps_s[row][text.mask[row]].astype(int), text.text[row]
        names += [f"“{whole}”", *(whole[a:b].strip() for a, b in pairwise(ends))]
    return names


def classify(
    name: str,
    entry: Classifier,
    params: FoldParams,
    clips: list[Clip],
    features: Features,
    text: Features,
) -> Results:
    variants: list[Variant] = entry.variants(name)
    heads = [*(variant.head for variant in variants), Prototypes()]
    pool, folds, shots, note = plan_folds(entry, params, clips, features.trained_on)
    jobs = [
        _Job(number, k, fold)
        for number in range(len(variants))
        for k in shots_for(heads[number], shots)
        for fold in folds
    ]
    jobs += [_Job(-1, k, fold) for k in shots if k for fold in folds]

    @lru_cache(2)
    def inputs(number: int) -> Inputs:
        return load_inputs(heads[number], clips, features, text, training=True)

    def run(job: _Job, advance: Advance) -> _Done:
        head, own, test = heads[job.variant], inputs(job.variant), job.fold.test
        start, trains = time.perf_counter(), head.trains and job.shots
        fitted = _fit(head, own, pool, job, advance) if trains else Fitted()
        tested = _test(head, own, fitted, examples_of(job.fold, job.shots), test, pool.label[test])
        advance(not trains)
        return _Done(*tested, fitted, time.perf_counter() - start)

    seeds = list(dict.fromkeys(params.seeds))
    arrays: dict[str, np.ndarray] = {}
    about: dict[str, Any] = {"runs": [], "explained": []}
    for job, done in zip(
        jobs, side_by_side(name, run, jobs, uses_torch=entry.kind.trains), strict=True
    ):
        key = f"{BASELINE if job.variant < 0 else job.variant}/{job.shots}"
        for part in ("predicted", "rank"):
            table = arrays.setdefault(
                f"{key}/{part}", np.full((len(seeds), len(clips)), NOT_TESTED, np.int16)
            )
            table[seeds.index(job.fold.seed), job.fold.test] = getattr(done, part)
        if job.variant < 0:
            continue
        record = {"variant": job.variant, "shots": job.shots, "seconds": done.seconds}
        about["runs"].append(
            record | {"best_epoch": done.fitted.best_epoch, "curve": done.fitted.curve}
        )
        if job.fold is folds[0] and job.shots == shots_for(heads[job.variant], shots)[-1]:
            arrays |= {f"{job.variant}/weights/{k}": w for k, w in done.fitted.weights.items()}
            for row in _explained(pool, job.fold, done) if job.variant == 0 else ():
                label, head = int(pool.label[row]), heads[0]
                if found := head.explain(inputs(0), done.fitted.weights, row, label):
                    arrays |= {f"explained/{row}/{k}": v for k, v in found.items()}
                    tokens = (
                        _token_names(text, pool.classes, label) if head.text == "aligned" else []
                    )
                    about["explained"].append({"row": row, "tokens": tokens})

    about |= {
        **entry.model_dump(exclude={"test_on"}),
        "variants": [variant.swept for variant in variants],
        "options": [head.options.model_dump() for head in heads[:-1]],
        "reads_text": [head.text == "aligned" for head in heads[:-1]],
        "clips": [(clip.clip_id, clip.label, clip.group) for clip in clips],
        "shots": shots,
        "note": note,
        "official": pool.sides is not None,
        "folds": len(folds) // len(seeds),
        "recipe": features.recipe,
        "views": features.views * entry.kind.reads_views,
        "text_recipe": text.recipe,
        "wordings": int((text.clip_id == "").sum()) // max(len(set(text.label)), 1),
    }
    if entry.test_on:
        about["other"] = _test_on(
            name, heads[:-1], pool, seeds, inputs, features, text, Path(entry.test_on), arrays
        )
    return Results(about, arrays)


def _test_on(
    name: str,
    heads: list[Head],
    pool: Pool,
    seeds: list[int],
    inputs: Callable[[int], Inputs],
    features: Features,
    text: Features,
    path: Path,
    arrays: dict[str, np.ndarray],
) -> dict[str, Any]:
    """Learn from all the clips here, and test on another dataset's feature file."""
    other = load_features(path.expanduser())

    def run(job: _Job, advance: Advance) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
        head = heads[job.variant]
        own = inputs(job.variant)
        fitted = _fit(head, own, pool, job, advance) if head.trains else Fitted()
        there = joined_with(head, own, pool.classes, job.fold.examples, features, other, text)
        return *_test(
            head, there.inputs, fitted, there.examples, there.rows, there.labels
        ), there.about

    folds = [Fold(seed, 0, list(pool.members), np.arange(0)) for seed in seeds]
    jobs = [_Job(number, "all", fold) for number in range(len(heads)) for fold in folds]
    done = list(side_by_side(f"{name}, on {path.name}", run, jobs, uses_torch=heads[0].trains))
    for number in range(len(heads)):
        own = done[number * len(seeds) :][: len(seeds)]
        for position, part in enumerate(("predicted", "rank")):
            arrays[f"{number}/other/{part}"] = np.array(
                [result[position] for result in own], np.int16
            )
    return done[0][2]
