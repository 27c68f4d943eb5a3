"""The files for programs: `dvc metrics`, `dvc plots`, and every figure as JSON and as CSV."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from lowshot.base.files import write_json
from lowshot.base.sheets import write_sheet
from lowshot.report.figures import trained_for
from lowshot.report.scores import Comparison, Method, Score
from lowshot.report.study import Study
from lowshot.report.tables import usual_shots
from lowshot.splits.folds import Shots

SECTIONS = {"episodes": "results", "classes": "all_classes", "generalised": "all_classes"}
MEASURES = {"episodes": "accuracy", "classes": "top1", "generalised": "harmonic_mean"}


def _record(comparison: Comparison, method: Method, shots: Shots, score: Score) -> dict[str, Any]:
    accuracy, first = score.accuracy, comparison.variants(method.entry)[0].scores[shots]
    numbers = {MEASURES[comparison.kind]: accuracy.mean, "ci95": accuracy.ci95}
    numbers |= {"low": accuracy.low, "high": accuracy.high}
    numbers |= {"ci95_episodes": accuracy.ci95_episodes} if comparison.kind == "episodes" else {}
    numbers |= {name: estimate.mean for name, estimate in score.extras.items()}
    plain = score.gain if score.baseline is score.prototypes else score.versus(score.prototypes)
    differences = {
        "prototypes": plain,
        "baseline": score.gain,
        "first_setting": score.versus(first),
    }
    for name, difference in differences.items():
        if difference:
            numbers |= {f"vs_{name}": difference.mean, f"vs_{name}_ci95": difference.ci95}
    if score.seeds > 1:
        numbers["seed_sd"] = float(np.std(score.by_seed, ddof=1))
    return {name: round(value, 2) for name, value in numbers.items()} | {
        "baseline": score.baseline.name if score.baseline else "",
        "uses_text": method.uses_text(shots),
        "transductive": method.about["transductive"],
    }


def _headlines(study: Study) -> Iterator[tuple[Comparison, Method, Score]]:
    """For each entry's chosen variant: its fewest and most examples in episodes, else its most."""
    for comparison in study.main:
        for method in (method for method in comparison.chosen if method.variant >= 0):
            for shots in dict.fromkeys([usual_shots(comparison, method), method.most]):
                yield comparison, method, method.scores[shots]


def write_metrics(study: Study, tables: Path, headline: Path) -> None:
    dataset = {"name": study.dataset["videos"], "demo": study.is_demo}
    dataset |= {"clips": len(study.clips), "skipped": len(study.skipped)}
    every: dict[str, Any] = {"dataset": dataset, "results": {}, "all_classes": {}}
    few: dict[str, Any] = {"dataset": dataset, "results": {}, "all_classes": {}}
    rows = []
    for comparison in study.comparisons:
        for method, shots, score in comparison.each_score():
            record = _record(comparison, method, shots, score)
            every[SECTIONS[comparison.kind]].setdefault(method.name, {})[score.key] = record
            if comparison.kind == "episodes" and not comparison.dataset:
                task = {"way": comparison.way, "shot": shots, "groups": comparison.groups}
                names = {"experiment": method.name, "demo": study.is_demo}
                rows.append(method.about | names | task | record)
    for comparison, method, score in _headlines(study):
        record = {MEASURES[comparison.kind]: round(score.accuracy.mean, 2)}
        few[SECTIONS[comparison.kind]].setdefault(method.name, {})[score.key] = record
    write_json(tables / "metrics.json", every)
    write_json(headline, few)
    header = [
        *("experiment", "method", "features", "text", "way", "shot", "groups", "uses_text"),
        *("transductive", "demo", "accuracy", "ci95", "ci95_episodes", "vs_prototypes"),
        *("vs_prototypes_ci95", "seed_sd", "low", "high", "baseline", "vs_baseline"),
        "vs_baseline_ci95",
    ]
    write_sheet(tables / "results.csv", header, ([row.get(c, "") for c in header] for row in rows))


def write_plot_data(study: Study, folder: Path) -> None:
    """`dvc plots` reads a file only if it has rows, and all of them have the same keys."""
    main = [test for test in [study.test("episodes") or study.test("classes")] if test]
    shots = [
        {"experiment": method.name, "shot": k}
        | {"accuracy": round(score.accuracy.mean, 2), "ci95": round(score.accuracy.ci95, 2)}
        for comparison in main
        for method, k, score in comparison.each_score()
        if k != "all"
    ]
    training = [
        {"experiment": f"{method.name}, {trained_for(run)}, {which}"}
        | {key: point[key] for key in ("epoch", "loss", "validation")}
        for comparison in study.main
        for method in comparison.methods
        for number, run in enumerate(method.runs, 1)
        for which in [f"seed {run['seed']}" if "trained_on" in run else f"run {number}"]
        for point in run["curve"]
    ]
    classes = [
        {"experiment": method.name, "class": name, "accuracy": round(float(accuracy), 2)}
        for test in main
        for method in test.chosen
        for name, accuracy in zip(
            test.classes,
            method.scores[usual_shots(test, method)].per_class(len(test.classes)),
            strict=True,
        )
        if not np.isnan(accuracy)
    ]
    empty = {"experiment": "none", "shot": 0, "epoch": 0, "class": "", "accuracy": None}
    for name, rows in (("shots", shots), ("training", training), ("classes", classes)):
        write_json(folder / f"{name}.json", rows or [empty | {"validation": None}])
