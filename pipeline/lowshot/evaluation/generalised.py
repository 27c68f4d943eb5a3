"""Generalised few-shot and zero-shot tests: seen and unseen classes compete in one test.

The training classes are seen: they keep all of a fold's examples, and a head that trains learns on
episodes of those. The test classes are unseen, and get k examples or only their text.
"""

from collections.abc import Sequence

import numpy as np

from lowshot.base.errors import LowshotError
from lowshot.datasets.clips import Clip
from lowshot.evaluation.base_training import training_parts
from lowshot.evaluation.dataset import Dataset
from lowshot.evaluation.experiments import AllClassesEntry
from lowshot.evaluation.on_all_classes import TEST, all_classes_part, classify
from lowshot.evaluation.results import Results
from lowshot.evaluation.runner import Trial
from lowshot.evaluation.suitability import refuse_seen
from lowshot.heads.base import Head
from lowshot.splits.folds import Fold, FoldParams, Shots, examples_of
from lowshot.splits.meta import Split
from lowshot.splits.plan import Plan, Task
from lowshot.store.feature_file import Features
from lowshot.training.params import TrainParams

_WAY, _QUERIES, _SHOT_FOR_ALL = 5, 15, 5  # of the training episodes


def generalised_clips(split: Split, trained_on: Sequence[str] = ()) -> list[Clip]:
    if not split.classes("train"):
        raise LowshotError("a generalised test needs training classes, but the split has none.")
    refuse_seen(trained_on, split.classes("train") + split.classes("test"), "a generalised test")
    return [*split.members("train"), *split.members("test")]


def classify_generalised(
    name: str,
    entry: AllClassesEntry,
    params: FoldParams,
    train: TrainParams,
    seen_classes: list[str],
    data: Dataset,
    held_out: Dataset,
    text: Features,
) -> Results:
    seen = np.isin(data.classes, seen_classes)

    def make_trial(head: Head, data: Dataset, fold: Fold, shots: Shots) -> Trial:
        few, seed = examples_of(fold, shots), fold.seed * 1000 + fold.number + 100 * fold.draw
        examples = [fold.examples[c] if seen[c] else few[c] for c in range(len(seen))]
        tests = {TEST: all_classes_part(head, data, examples, fold.test, shots)}
        if not head.trains:
            return Trial(head, tests, seed=seed)
        rows = np.sort(np.concatenate([examples[c] for c in np.flatnonzero(seen)]))
        task = Task(_WAY, _SHOT_FOR_ALL if shots == "all" else shots)
        plan = Plan([task.way], [task.shot], _QUERIES, 0, [task.groups])
        base = data.take(rows, "the training set")
        return Trial(head, tests, training_parts(base, held_out, plan, task, train, seed), seed)

    results = classify(name, entry, params, data, text, make_trial, train)
    results.about["generalised"] = {"seen": seen_classes}
    return results
