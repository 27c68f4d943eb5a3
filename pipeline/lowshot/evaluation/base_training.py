"""Training on episodes of the base classes, with the epoch or setting chosen on other classes."""

from collections.abc import Sequence

from lowshot.base.errors import LowshotError
from lowshot.evaluation.dataset import Dataset
from lowshot.evaluation.experiments import Experiment
from lowshot.evaluation.results import Trained
from lowshot.evaluation.runner import Part, Runner, Trial
from lowshot.evaluation.suitability import shots_taken
from lowshot.heads.base import Head
from lowshot.heads.scoring import winners
from lowshot.splits.episodes import Episodes
from lowshot.splits.plan import Plan, Task, draw_fitted
from lowshot.training.params import TrainParams

_VALIDATION_SEED = 1 << 32  # The same episodes for every run, and no training seed's.


def tasks_taken(head: Head, plan: Plan) -> list[Task]:
    return [task for task in plan.tasks if shots_taken(head, "episodes", [task.shot])]


def training_tasks(head: Head, plan: Plan, params: TrainParams) -> dict[Task, list[Task]]:
    """The tasks to train or validate on, and the test tasks that each model then serves."""
    served: dict[Task, list[Task]] = {}
    fewest = min((shot for shot in plan.shots if shot), default=0)
    for task in tasks_taken(head, plan):
        way = task.way if params.per_task else plan.ways[0]
        shot = task.shot if params.per_task or head.scope.model_per_shot else min(task.shot, fewest)
        served.setdefault(Task(way, shot, plan.groups[0]), []).append(task)
    return served


def episodes_part(data: Dataset, task: Task, episodes: Episodes) -> Part:
    return Part(data, episodes, not task.shot, task.groups == "disjoint")


def _validation_part(held_out: Dataset, plan: Plan, task: Task, params: TrainParams) -> Part:
    count = params.validation_episodes
    return episodes_part(
        held_out, task, draw_fitted(held_out.pool, plan, task, count, [_VALIDATION_SEED])
    )


def training_parts(
    base: Dataset, held_out: Dataset, plan: Plan, task: Task, params: TrainParams, seed: int
) -> tuple[Part, Part]:
    if min(len(base.classes), len(held_out.classes)) < 2:
        raise LowshotError(
            "the method trains on base classes, and needs at least 2 training and 2 validation "
            f"classes, but has {len(base.classes)} and {len(held_out.classes)}. Give it more "
            "classes (split.classes in params.yaml), or use another method."
        )
    episodes = draw_fitted(base.pool, plan, task, params.epochs * params.episodes_per_epoch, [seed])
    return episodes_part(base, task, episodes), _validation_part(held_out, plan, task, params)


def _validate(
    runner: Runner, heads: Sequence[Head], held_out: Dataset, plan: Plan
) -> list[dict[str, float]]:
    """For a sweep of a head that does not train, so that no value is chosen on the test classes."""
    tasks = sorted(training_tasks(heads[0], plan, runner.params), key=lambda task: -task.shot)
    try:
        parts = {
            "few_shot" if task.shot else "zero_shot": _validation_part(
                held_out, plan, task, runner.params
            )
            for task in tasks
        }
    except LowshotError:  # The validation classes cannot fill an episode.
        return []
    answers = {name: held_out.answers(part.episodes) for name, part in parts.items()}
    return [
        {name: 100 * float((winners(s) == answers[name]).mean()) for name, s in r.scores.items()}
        for r in runner.run([Trial(head, parts) for head in heads])
    ]


def fit_experiment(
    name: str,
    experiment: Experiment,
    params: TrainParams,
    plan: Plan,
    base: Dataset,
    held_out: Dataset,
) -> Trained:
    """One model for each variant, seed and kind of task."""
    heads = [variant.head for variant in experiment.variants(name)]
    runner = Runner(experiment.method, "episodes", params, name)
    if not heads[0].trains:
        return Trained([], {}, _validate(runner, heads, held_out, plan) if heads[1:] else [])
    trials, trained = [], Trained([], {})
    for number, head in enumerate(heads):
        for task, served in training_tasks(head, plan, params).items():
            for seed in dict.fromkeys(params.seeds):
                parts = training_parts(base, held_out, plan, task, params, seed)
                trials.append(Trial(head, train=parts, seed=seed))
                record = {"variant": number, "seed": seed, "trained_on": task.name}
                trained.runs.append(record | {"tasks": [test.name for test in served]})
    for number, result in enumerate(runner.run(trials)):
        fitted = result.fitted
        trained.arrays.update({f"{number}/{key}": w for key, w in fitted.weights.items()})
        trained.runs[number] |= {"best_epoch": fitted.best_epoch, "curve": fitted.curve}
    return trained
