"""Scoring an experiment on the stored test episodes."""

import numpy as np

from lowshot.evaluation.experiments import Experiment
from lowshot.evaluation.fitting import Trained
from lowshot.evaluation.inputs import load_inputs, refuse_seen
from lowshot.evaluation.results import Results, baseline_task, plotted_clips
from lowshot.heads.base import predict
from lowshot.heads.prototypes import Prototypes
from lowshot.splits.stored import StoredEpisodes
from lowshot.store.feature_file import Features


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
