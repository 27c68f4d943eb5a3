"""The protocol of `experiments`: the stored episodes of classes that no head has trained on."""

from typing import Any

import numpy as np

from lowshot.evaluation.base_training import episodes_part, tasks_taken
from lowshot.evaluation.baseline import Baseline
from lowshot.evaluation.dataset import Dataset
from lowshot.evaluation.experiments import Experiment
from lowshot.evaluation.results import BASELINE, Results, Trained, baseline_task, plotted_clips
from lowshot.evaluation.runner import Runner, Trial
from lowshot.evaluation.suitability import refuse_seen
from lowshot.heads.extras import HasLatentSpace
from lowshot.heads.scoring import winners
from lowshot.splits.episodes import Episodes
from lowshot.splits.stored import StoredEpisodes
from lowshot.training.params import Fitted


def clip_scores(episodes: Episodes, scores: np.ndarray, clips: int, classes: int) -> np.ndarray:
    """(clips, classes): the mean score over the episodes in which the two met, or else NaN."""
    cells = (episodes.query[..., None].astype(int) * classes + episodes.classes[:, None]).ravel()
    totals, counts = (np.bincount(cells, w, clips * classes) for w in (scores.ravel(), None))
    return (totals / np.where(counts, counts, np.nan)).reshape(clips, classes).astype(np.float32)


def baseline_arrays(stored: StoredEpisodes, data: Dataset) -> dict[str, np.ndarray]:
    """The answers of prototypes on the same features, or on the first of several streams."""
    tasks = dict.fromkeys(map(baseline_task, stored.plan.tasks))
    data = data.first_stream
    parts = {
        task: episodes_part(data, task, stored.of(task).with_shot(task.shot)) for task in tasks
    }
    (result,) = Runner("prototypes", "episodes").run([Trial(Baseline(), parts)])
    return {f"{BASELINE}/{task.name}": winners(s)[None] for task, s in result.scores.items()}


def score_experiment(
    name: str, experiment: Experiment, trained: Trained, stored: StoredEpisodes, data: Dataset
) -> Results:
    refuse_seen(data.trained_on, data.classes, "episodes")
    variants, plan = experiment.variants(name), stored.plan
    first, texts = variants[0].head, data.texts
    reads_support_text = bool(first.text == "any" and texts and texts.of_clips is not None)
    runner = Runner(experiment.method, "episodes", title=name)
    arrays = baseline_arrays(stored, data)
    for number, head in enumerate(variant.head for variant in variants):
        tasks = tasks_taken(head, plan)
        for task in tasks:
            episodes = stored.of(task).with_shot(task.shot or plan.text_clips * reads_support_text)
            trials = [
                Trial(head, {task: episodes_part(data, task, episodes)}, fitted=Fitted(weights))
                for weights in trained.weights(number, task)
            ]
            scores = np.stack([result.scores[task] for result in runner.run(trials)])
            arrays[f"{number}/{task.name}"] = winners(scores)
            arrays[f"{number}/{task.name}/clip_scores"] = clip_scores(
                episodes, scores.mean(0), len(data.clips), len(data.classes)
            )
        if isinstance(head, HasLatentSpace):
            weights = trained.weights(number, min(tasks, key=lambda task: not task.shot))[0]
            latent = head.latent(runner.inputs(head, data), weights)
            arrays[f"{number}/latent"] = latent[plotted_clips(stored)].astype(np.float32)

    about: dict[str, Any] = {
        **experiment.about(variants, data),
        "runs": trained.runs,
        "validation": trained.validation,
        "few_shot_reads_text": bool(first.text != "none" and first.scope.few_shot_text and texts),
        # Whether zero-shot classes were described by the support clips' own texts.
        "reads_support_text": reads_support_text,
    }
    return Results(about, arrays)
