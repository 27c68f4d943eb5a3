"""The files for programs: `dvc metrics`, `dvc plots` and one CSV of every figure."""

from pathlib import Path
from typing import Any

import numpy as np

from lowshot.base.files import write_json
from lowshot.base.sheets import write_sheet
from lowshot.report.accuracy_tables import leading_entries, main_task
from lowshot.report.classes_study import Classified, ClassScore
from lowshot.report.study import Score, Study


def _numbers(score: Score) -> dict[str, float]:
    numbers = {
        "accuracy": score.accuracy.mean,
        "ci95": score.accuracy.ci95,
        "ci95_episodes": score.accuracy.ci95_episodes,
    }
    if score.gain:
        numbers |= {"vs_prototypes": score.gain.mean, "vs_prototypes_ci95": score.gain.ci95}
    if len(score.by_seed) > 1:
        numbers["seed_sd"] = float(np.std(score.by_seed, ddof=1))
    return {name: round(value, 2) for name, value in numbers.items()}


def _class_numbers(score: ClassScore) -> dict[str, float]:
    numbers = {"top1": score.top1.mean, "ci95": score.top1.ci95}
    if score.top5:
        numbers["top5"] = score.top5.mean
    for name, difference in (("vs_prototypes", score.gain), ("vs_first_setting", score.step)):
        if difference:
            numbers |= {name: difference.mean, f"{name}_ci95": difference.ci95}
    return {name: round(value, 2) for name, value in numbers.items()}


def _class_metrics(row: Classified) -> dict[str, dict[str, float]]:
    scores = {"all" if k == "all" else f"{k}shot": score for k, score in row.scores.items()}
    scores |= {"other_dataset": row.other} if row.other else {}
    return {name: _class_numbers(score) for name, score in scores.items()}


def write_metrics(study: Study, path: Path) -> None:
    metrics: dict[str, Any] = {
        "dataset": {
            "name": study.dataset["videos"],
            "demo": study.is_demo,
            "clips": len(study.clips),
            "skipped": len(study.skipped),
        },
        "results": {
            entry.name: {task.name: _numbers(score) for task, score in entry.scores.items()}
            for entry in study.entries
        },
        "all_classes": {row.name: _class_metrics(row) for row in study.classified},
    }
    write_json(path, metrics)


def write_all_results(study: Study, path: Path) -> None:
    numbers = [
        "accuracy",
        "ci95",
        "ci95_episodes",
        "vs_prototypes",
        "vs_prototypes_ci95",
        "seed_sd",
    ]
    header = ["experiment", "method", "features", "text", "way", "shot", "groups", "uses_text"]
    rows = [
        [
            entry.name,
            *(entry.about[key] for key in ("method", "features", "text")),
            *(task.way, task.shot, task.groups, entry.uses_text(task)),
            *(entry.about["transductive"], study.is_demo),
            *(_numbers(score).get(name, "") for name in numbers),
        ]
        for entry in study.entries
        for task, score in entry.scores.items()
    ]
    write_sheet(path, [*header, "transductive", "demo", *numbers], rows)


def write_plot_data(study: Study, folder: Path) -> None:
    """`dvc plots` reads a file only if all its rows have the same keys."""
    plan, names = study.episodes.plan, study.classes
    shots = [
        {"experiment": entry.name, "shot": task.shot}
        | {key: _numbers(score)[key] for key in ("accuracy", "ci95")}
        for entry in study.entries
        for task, score in entry.scores.items()
        if (task.way, task.groups) == (plan.ways[0], plan.groups[0])
    ]
    training = [
        {"experiment": f"{entry.name}, {run['trained_on']}, seed {run['seed']}"}
        | {key: point[key] for key in ("epoch", "loss", "validation")}
        for entry in study.entries
        for run in entry.runs
        for point in run["curve"]
    ]
    classes = [
        {
            "experiment": entry.name,
            "class": name,
            "accuracy": round(100 * float(row[i] / row.sum()), 2),
        }
        for entry in leading_entries(study)
        for i, (name, row) in enumerate(
            zip(names, entry.scores[main_task(study, entry)].confusion, strict=True)
        )
        if row.any()
    ]
    write_json(folder / "shots.json", shots)
    write_json(folder / "classes.json", classes)
    # `dvc plots` fails on a file without rows.
    write_json(
        folder / "training.json",
        training or [{"experiment": "none", "epoch": 0, "validation": None}],
    )
