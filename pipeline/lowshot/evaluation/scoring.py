"""Scoring an experiment on the stored test episodes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lowshot.base.arrays import read_arrays, write_arrays
from lowshot.evaluation.experiments import Experiment
from lowshot.evaluation.fitting import Trained
from lowshot.evaluation.inputs import load_inputs, refuse_seen
from lowshot.heads.base import predict
from lowshot.heads.prototypes import Prototypes
from lowshot.splits.plan import Task
from lowshot.splits.stored import StoredEpisodes
from lowshot.store.feature_file import Features


def baseline_task(task: Task) -> Task:
    """Prototypes need an example, so zero-shot results are compared with one shot."""
    return Task(task.way, max(task.shot, 1), task.groups)


def plotted_clips(stored: StoredEpisodes) -> np.ndarray:
    """For plots of a latent space: up to 100 clips of each class of the first episode."""
    task = max(stored.plan.tasks, key=lambda task: task.way)
    members = stored.pool.members
    return np.concatenate([members[label][:100] for label in stored.of(task).classes[0, :5]])


@dataclass(frozen=True)
class Results:
    """A result file: each query's predicted position, as (seeds, episodes, queries) arrays."""

    about: dict[str, Any]
    arrays: dict[str, np.ndarray]

    def predictions(self, variant: int, task: Task) -> np.ndarray | None:
        return self.arrays.get(f"{variant}/{task.name}")

    def baseline(self, task: Task) -> np.ndarray:
        """Of plain prototypes on the experiment's own features."""
        return self.arrays[f"baseline/{baseline_task(task).name}"]

    def write(self, path: Path) -> None:
        write_arrays(path, self.arrays, self.about)


def read_results(path: Path) -> Results:
    arrays, about = read_arrays(path)
    return Results(about, arrays)


def score_experiment(
    name: str,
    experiment: Experiment,
    trained: Trained,
    stored: StoredEpisodes,
    features: Features,
    text: Features,
) -> Results:
    arrays, plan, kind = {}, stored.plan, experiment.kind
    refuse_seen(features.trained_on, stored.pool.classes, "episodes")
    variants = experiment.variants(name)
    tasks = [task for task in plan.tasks if kind.takes(task.shot)]
    for number, variant in enumerate(variants):
        inputs = load_inputs(variant.head, stored.clips, features, text)
        for task in tasks:
            episodes = stored.of(task).with_shot(
                task.shot or plan.text_clips * (inputs.clip_text is not None)
            )
            scorers = (
                variant.head.scorer(inputs, weights, zero_shot=not task.shot)
                for weights in trained.weights(number, task)
            )
            arrays[f"{number}/{task.name}"] = np.stack(
                [predict(s, episodes, inputs.absent) for s in scorers]
            )
        main = min(tasks, key=lambda task: not task.shot)
        if (latent := variant.head.latent(inputs, trained.weights(number, main)[0])) is not None:
            arrays[f"{number}/latent"] = latent[plotted_clips(stored)].astype(np.float32)

    baseline = Prototypes()
    inputs = load_inputs(baseline, stored.clips, features, text)
    scorer = baseline.scorer(inputs, {}, zero_shot=False)
    for task in dict.fromkeys(map(baseline_task, plan.tasks)):
        episodes = stored.of(task).with_shot(task.shot)
        arrays[f"baseline/{task.name}"] = predict(scorer, episodes, inputs.absent)[None]

    about = {
        **experiment.model_dump(),
        "variants": [variant.swept for variant in variants],
        "options": [variant.head.options.model_dump() for variant in variants],
        "runs": trained.runs,
        "few_shot_reads_text": kind.few_shot_reads_text,
        "transductive": kind.transductive,
        # Whether zero-shot classes were described by the support clips' own texts.
        "reads_support_text": variants[0].head.text == "any" and any(text.clip_id),
    }
    return Results(about, arrays)
