"""`test_on` in `experiments`: the trained heads take episodes of another dataset."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lowshot.datasets.clips import Clip
from lowshot.datasets.names import same_name
from lowshot.evaluation.dataset import Dataset
from lowshot.evaluation.experiments import Experiment
from lowshot.evaluation.on_episodes import score_experiment
from lowshot.evaluation.other_dataset import other_dataset
from lowshot.evaluation.results import Results, Trained
from lowshot.splits.plan import EpisodeParams, Plan, Task
from lowshot.splits.stored import draw_test_episodes


def add_other_episodes(
    name: str,
    experiment: Experiment,
    trained: Trained,
    plan: Plan,
    data: Dataset,
    learned: Sequence[Clip],
    params: EpisodeParams,
    results: Results,
) -> None:
    """Episodes of the other's classes, but for those that the `learned` clips are of."""
    other = Path(str(experiment.test_on)).expanduser()
    seen = {same_name(clip.label) for clip in learned}
    there, left_out = other_dataset(
        data, other, learned, lambda label: same_name(label) not in seen
    )
    # Only these shots have a trained model. The ways are as asked, where the classes allow.
    drawn = draw_test_episodes(
        list(there.clips), params.model_copy(update={"shots": plan.shots, "fit": True})
    )
    runs = [run | {"tasks": list[str]()} for run in trained.runs]
    for task in drawn.plan.tasks:
        nearest = Task(
            min(plan.ways, key=lambda way: abs(way - task.way)),
            min(shot for shot in plan.shots if shot >= task.shot),
            task.groups,
        )
        for run, before in zip(runs, trained.runs, strict=True):
            run["tasks"] += [task.name] * (nearest.name in before["tasks"])
    if left_out:
        drawn.notes.append(f"Left out, as the heads were trained on them: {', '.join(left_out)}.")
    scored = score_experiment(name, experiment, replace(trained, runs=runs), drawn, there)
    results.add_other(other.name, drawn, scored)
