"""`test_on` in `classifiers`: learn from all clips here, and classify another dataset's."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lowshot.datasets.names import same_name
from lowshot.evaluation.baseline import Baseline
from lowshot.evaluation.dataset import Dataset
from lowshot.evaluation.experiments import AllClassesEntry
from lowshot.evaluation.on_all_classes import TEST, all_classes_part, ranks, training_parts
from lowshot.evaluation.other_dataset import other_dataset
from lowshot.evaluation.results import BASELINE, Results
from lowshot.evaluation.runner import Runner, Trial
from lowshot.evaluation.suitability import refuse_seen
from lowshot.heads.scoring import winners
from lowshot.splits.folds import Fold, Shots


def add_other_classes(
    name: str,
    entry: AllClassesEntry,
    seeds: Sequence[int],
    data: Dataset,
    results: Results,
) -> None:
    """A head that reads only text is tested on all the other's classes; another, on shared ones."""
    other = Path(str(entry.test_on)).expanduser()
    heads, seeds = [variant.head for variant in entry.variants(name)], list(dict.fromkeys(seeds))
    ours = {same_name(label): label for label in data.classes}
    by_text = heads[0].zero_shot and not heads[0].scope.reads_support
    there, _ = other_dataset(
        data, other, data.clips, lambda label: by_text or same_name(label) in ours
    )
    shared = sum(same_name(label) in ours for label in there.classes)
    rows, examples = np.arange(len(there.clips)), data.pool.members
    if by_text:
        refuse_seen(data.trained_on, there.classes, "zero-shot classification")
        examples = [rows[:0]] * len(there.classes)
    else:  # The examples are here and the queries there, so one dataset must hold both.
        clips = [
            replace(clip, label=ours[same_name(clip.label)], group=f"other: {clip.group}")
            for clip in there.clips
        ]
        sources = {
            key: replace(source, parts=[*source.parts, *there.sources[key].parts])
            for key, source in data.sources.items()
        }
        there = Dataset(there.name, [*data.clips, *clips], sources, there.texts)
        rows += len(data.clips)
    tested = {str(number): (head, there) for number, head in enumerate(heads)}
    tested |= {} if by_text else {BASELINE: (Baseline(), there.first_stream)}
    shots: Shots = 0 if by_text else "all"
    trials = [
        Trial(
            head,
            {TEST: all_classes_part(head, test, examples, rows, shots)},
            training_parts(data, Fold(seed, 0, data.pool.members, rows[:0]), "all")
            if head.trains
            else None,
            seed * 1000,
        )
        for head, test in tested.values()
        for seed in seeds
    ]
    runner = Runner(entry.method, "classes", title=f"{name}, on {other.name}")
    scores, labels = [result.scores[TEST][0] for result in runner.run(trials)], there.label[rows]
    for number, key in enumerate(tested):
        by_seed = scores[number * len(seeds) :][: len(seeds)]
        results.arrays[f"{key}/other/predicted"] = winners(np.stack(by_seed))
        results.arrays[f"{key}/other/rank"] = np.array(
            [ranks(s, labels) for s in by_seed], np.int16
        )
    results.about["other"] = {
        "name": other.name,
        "classes": there.classes,
        "shared": shared,
        "shots": shots,
        "clip_ids": [there.clips[row].clip_id for row in rows.tolist()],
        "labels": labels.tolist(),
        "groups": [there.clips[row].group for row in rows.tolist()],
    }
