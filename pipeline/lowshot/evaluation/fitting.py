"""Training an experiment's heads, one for each variant, seed and kind of task."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from lowshot.base.arrays import read_arrays, write_arrays
from lowshot.base.console import Advance
from lowshot.base.errors import LowshotError
from lowshot.evaluation.experiments import Experiment
from lowshot.evaluation.inputs import load_inputs
from lowshot.heads.base import Head, Inputs, Labelled, Lesson
from lowshot.splits.episodes import Episodes
from lowshot.splits.meta import Split
from lowshot.splits.plan import Plan, Task, draw_fitted, pool_of
from lowshot.store.feature_file import Features
from lowshot.training.params import Fitted, TrainParams, Weights
from lowshot.training.runs import side_by_side

_VALIDATION_SEED = 1 << 32  # The same episodes for every run, and no training seed's.


@dataclass(frozen=True)
class Trained:
    """A model file. Each run's record has its variant, seed, tasks, best epoch and curve."""

    runs: list[dict[str, Any]]
    arrays: dict[str, Any]

    def weights(self, variant: int, task: Task) -> list[Weights]:
        """One set for each seed. A head that does not train has a single, empty one."""
        found = []
        for number, run in enumerate(self.runs):
            if run["variant"] == variant and task.name in run["tasks"]:
                own = (name.partition("/") for name in self.arrays)
                found.append({p[2]: self.arrays["".join(p)] for p in own if p[0] == str(number)})
        return found if self.runs else [{}]

    def write(self, path: Path) -> None:
        write_arrays(path, self.arrays, {"runs": self.runs})


def read_trained(path: Path) -> Trained:
    arrays, about = read_arrays(path)
    return Trained(about["runs"], arrays)


def training_tasks(head: Head, plan: Plan, params: TrainParams) -> dict[Task, list[Task]]:
    """The tasks to train on, and the test tasks that each model then serves."""
    served: dict[Task, list[Task]] = {}
    fewest = min((shot for shot in plan.shots if shot), default=0)
    for task in plan.tasks:
        if head.trains and head.takes(task.shot):
            way = task.way if params.per_task else plan.ways[0]
            shot = task.shot if params.per_task or head.fits_one_shot else min(task.shot, fewest)
            served.setdefault(Task(way, shot, plan.groups[0]), []).append(task)
    return served


def draw_lesson(
    split: Split, plan: Plan, task: Task, params: TrainParams, seed: int
) -> tuple[Episodes, Episodes]:
    """Training and validation episodes."""
    base, held_out = (pool_of(split.members(name), name) for name in ("train", "val"))
    if min(len(base.classes), len(held_out.classes)) < 2:
        raise LowshotError(
            "its method trains on base classes, and needs at least 2 training and 2 validation "
            f"classes, but the split has {len(base.classes)} and {len(held_out.classes)}. "
            "Change split.classes, or remove the experiment."
        )
    return (
        draw_fitted(base, plan, task, params.epochs * params.episodes_per_epoch, [seed]),
        draw_fitted(held_out, plan, task, params.validation_episodes, [_VALIDATION_SEED]),
    )


def fit_experiment(
    name: str,
    experiment: Experiment,
    params: TrainParams,
    split: Split,
    plan: Plan,
    features: Features,
    text: Features,
) -> Trained:
    variants, seeds = experiment.variants(name), dict.fromkeys(params.seeds)
    jobs = [
        (number, task, served, seed)
        for number, variant in enumerate(variants)
        for task, served in training_tasks(variant.head, plan, params).items()
        for seed in seeds
    ]
    sets = {meta_set: split.members(meta_set) for meta_set in ("train", "val")}
    pools = [pool_of(clips, meta_set) for meta_set, clips in sets.items()]

    @lru_cache(1)
    def inputs(number: int) -> list[Inputs]:
        head = variants[number].head
        return [
            load_inputs(head, own, features, text, training=name == "train")
            for name, own in sets.items()
        ]

    def fit(job: tuple[int, Task, list[Task], int], advance: Advance) -> Fitted:
        number, task, _, seed = job
        drawn = draw_lesson(split, plan, task, params, seed)
        base, held_out = (
            Labelled(own, episodes, pool.answers(episodes))
            for own, episodes, pool in zip(inputs(number), drawn, pools, strict=True)
        )
        return variants[number].head.fit(
            Lesson(base, held_out, not task.shot, params, seed, advance)
        )

    trained = Trained([], {})
    for (number, task, served, seed), fitted in zip(
        jobs, side_by_side(name, fit, jobs), strict=True
    ):
        trained.arrays.update({f"{len(trained.runs)}/{k}": w for k, w in fitted.weights.items()})
        trained.runs.append(
            {
                "variant": number,
                "seed": seed,
                "trained_on": task.name,
                "tasks": [own.name for own in served],
                "best_epoch": fitted.best_epoch,
                "curve": fitted.curve,
            }
        )
    return trained
