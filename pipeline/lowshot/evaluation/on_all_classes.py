"""The protocol of `classifiers`: learn from examples, and test on all classes at once."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from lowshot.evaluation.baseline import Baseline
from lowshot.evaluation.dataset import Dataset
from lowshot.evaluation.experiments import AllClassesEntry
from lowshot.evaluation.results import BASELINE, NOT_TESTED, Results
from lowshot.evaluation.runner import Part, Result, Runner, Trial
from lowshot.evaluation.suitability import refuse_seen, shots_taken
from lowshot.heads.base import NO_ANSWER, Head, Protocol
from lowshot.heads.extras import Explains
from lowshot.heads.scoring import winners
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
from lowshot.store.feature_file import Features
from lowshot.training.params import TrainParams

TEST, VALIDATION = "test", "validation"
_EXPLAINED = 4  # clips


def plan_folds(
    entry: AllClassesEntry, params: FoldParams, pool: Pool, trained_on: Sequence[str]
) -> tuple[list[Fold], list[Shots], str]:
    folds = list(draw_folds(pool, params))
    shots, note = usable_shots(pool, folds, entry.shots or params.shots)
    if not entry.generalised and (pool.sides is None or shots != ["all"]):
        refuse_seen(trained_on, pool.classes, "anything but `shots: all` on an official split")
    return folds, shots, note


def all_classes_part(
    head: Head, data: Dataset, examples: Sequence[np.ndarray], rows: np.ndarray, shots: Shots
) -> Part:
    """One episode of all classes, with no support for a head that would not read it."""
    support = examples if shots and head.scope.reads_support else [rows[:0]] * len(examples)
    return Part(data, as_episode(support, rows), not shots)


def training_parts(data: Dataset, fold: Fold, shots: Shots) -> tuple[Part, Part]:
    """Each has a dataset of its own, so that a head sees no test clip while it trains."""
    examples, held_out = with_validation(data.pool, fold, shots)
    parts = []
    for queries in (held_out[:0], held_out):
        rows = np.sort(np.concatenate([*examples, queries]))
        support = [np.searchsorted(rows, class_rows) for class_rows in examples]
        episode = as_episode(support, np.searchsorted(rows, queries))
        parts.append(Part(data.take(rows, keep_classes=True), episode))
    return parts[0], parts[1]


def fold_trial(head: Head, data: Dataset, fold: Fold, shots: Shots) -> Trial:
    test = all_classes_part(head, data, examples_of(fold, shots), fold.test, shots)
    train = training_parts(data, fold, shots) if head.trains and shots else None
    return Trial(head, {TEST: test}, train, fold.seed * 1000 + fold.number + 100 * fold.draw)


def ranks(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Of each true class, from 0. Of equal scores the first class wins, as in `winners`."""
    true = scores[np.arange(len(labels)), labels, None]
    ahead = (scores > true) | ((scores == true) & (np.arange(scores.shape[1]) < labels[:, None]))
    return np.where(np.isneginf(true[:, 0]), np.iinfo(np.int16).max, ahead.sum(1))


def _validate(
    runner: Runner, head: Head, data: Dataset, folds: Sequence[Fold], shots: Shots
) -> float | None:
    """For a sweep of a head that does not train: on clips that are neither examples nor tests."""
    splits = (with_validation(data.pool, fold, shots or 1) for fold in folds if not fold.draw)
    parts = [all_classes_part(head, data, *split, shots) for split in splits if len(split[1])]
    (result,) = runner.run([Trial(head, dict(enumerate(parts)))])
    right = [winners(s) == data.answers(parts[n].episodes) for n, s in result.scores.items()]
    return 100 * float(np.hstack(right).mean()) if right else None


def _token_names(text: Features, label: str) -> list[str]:
    names = []
    for row in np.flatnonzero((text.clip_id == "") & (text.label == label)):
        ends, whole = text.timestamps_s[row][text.mask[row]].astype(int), text.text[row]
        names += [f"“{whole}”", *(whole[a:b].strip() for a, b in pairwise(ends))]
    return names


def _explain(
    runner: Runner, trial: Trial, result: Result, text: Features, results: Results
) -> None:
    """A few test clips of different classes, right or wrong alike."""
    head, test = trial.head, trial.tests[TEST]
    if not isinstance(head, Explains):
        return
    answered, data = test.episodes.query[winners(result.scores[TEST]) != NO_ANSWER], test.data
    firsts = answered[np.unique(data.label[answered], return_index=True)[1]]
    for row in firsts[:: max(len(firsts) // _EXPLAINED, 1)][:_EXPLAINED].tolist():
        label = int(data.label[row])
        if found := head.explain(runner.inputs(head, data), result.fitted.weights, row, label):
            results.arrays.update({f"explained/{row}/{key}": v for key, v in found.items()})
            tokens = _token_names(text, data.classes[label]) if head.text == "aligned" else []
            results.about["explained"].append({"row": row, "tokens": tokens})


def classify(
    name: str,
    entry: AllClassesEntry,
    params: FoldParams,
    data: Dataset,
    text: Features,
    make_trial: Callable[[Head, Dataset, Fold, Shots], Trial] = fold_trial,
    train: TrainParams | None = None,
) -> Results:
    variants = entry.variants(name)
    heads = {str(number): variant.head for number, variant in enumerate(variants)}
    folds, shots, note = plan_folds(entry, params, data.pool, data.trained_on)
    protocol = protocol_of(entry, heads["0"])
    jobs = [
        (key, k, fold, make_trial(head, data.first_stream if key == BASELINE else data, fold, k))
        for key, head in (heads | {BASELINE: Baseline()}).items()
        for k in shots_taken(head, protocol, shots)
        for fold in folds
        if not fold.draw or k not in (0, "all")
    ]
    about: dict[str, Any] = {
        **entry.about(variants, data),
        "runs": [],
        "explained": [],
        "reads_text": [
            bool(h.text != "none" and h.scope.few_shot_text and data.texts) for h in heads.values()
        ],
        "clips": [(clip.clip_id, clip.label, clip.group) for clip in data.clips],
        "shots": shots,
        "note": note,
        "seeds": list(dict.fromkeys(params.seeds)),
        "official": data.pool.sides is not None,
        "folds": len({fold.number for fold in folds}),
        "views": max(s.views for s in data.sources.values()) * heads["0"].scope.views,
        "text_recipe": text.recipe,
        "wordings": int((text.clip_id == "").sum()) // max(len(set(text.label)), 1),
    }
    results, runner = Results(about, {}), Runner(entry.method, protocol, train, name)
    arrays, size = results.arrays, (len(data.clips), len(data.classes))
    for (key, k, fold, trial), result in zip(jobs, runner.run([j[3] for j in jobs]), strict=True):
        repeats = [
            *dict.fromkeys((f.seed, f.draw) for f in folds if (k != "all" and k) or not f.draw)
        ]
        scores, fitted = result.scores[TEST][0], result.fitted
        found = {"predicted": winners(scores), "rank": ranks(scores, data.label[fold.test])}
        for part, values in (found | {"fold": np.array(fold.number)}).items():
            if f"{key}/{k}/{part}" not in arrays:
                arrays[f"{key}/{k}/{part}"] = np.full((len(repeats), size[0]), NOT_TESTED, np.int16)
            arrays[f"{key}/{k}/{part}"][repeats.index((fold.seed, fold.draw)), fold.test] = values
        if key == BASELINE:
            continue
        mean = arrays.setdefault(f"{key}/{k}/scores", np.full(size, np.nan, np.float32))
        before = mean[fold.test]
        mean[fold.test] = np.where(np.isnan(before), 0, before) + scores / len(repeats)
        record = {"variant": int(key), "shots": k, "seconds": result.seconds}
        about["runs"].append(record | {"best_epoch": fitted.best_epoch, "curve": fitted.curve})
        if fold is folds[0] and k == shots_taken(trial.head, protocol, shots)[-1]:
            arrays |= {f"{key}/weights/{part}": w for part, w in fitted.weights.items()}
            if key == "0":
                _explain(runner, trial, result, text, results)
    swept = len(heads) > 1 and not (heads["0"].trains or entry.generalised)
    about["validation"] = [
        {
            str(k): _validate(runner, head, data, folds, k)
            for k in shots_taken(head, protocol, shots)
        }
        for head in (heads.values() if swept else ())
    ]
    return results


def protocol_of(entry: AllClassesEntry, head: Head) -> Protocol:
    """In a generalised test, a head that trains does so on episodes of the training classes."""
    return "episodes" if entry.generalised and head.trains else "classes"
