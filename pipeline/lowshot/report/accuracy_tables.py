"""The tables of accuracy."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from lowshot.evaluation.intervals import Estimate
from lowshot.evaluation.results import baseline_task
from lowshot.report.blocks import Cell, Table
from lowshot.report.classes_study import Classified
from lowshot.report.study import Entry, Study
from lowshot.splits.plan import Task

PROTOCOLS = {"disjoint": "source groups kept apart", "ignore": "source groups ignored"}


def score_cell(
    accuracy: Estimate, difference: Estimate | None = None, *, best: bool = False
) -> Cell:
    text = f"{accuracy.mean:.1f} ± {accuracy.ci95:.1f}"
    if difference is None:
        return Cell(text, best=best)
    tone = (
        "" if abs(difference.mean) <= difference.ci95 else "up" if difference.mean > 0 else "down"
    )
    return Cell(text, f"Δ {difference.mean:+.1f} ± {difference.ci95:.1f}", tone, best)


def name_cell(entry: Entry | Classified, extra: str = "") -> Cell:
    parts = [entry.about["method"], entry.about["features"], entry.about["text"], extra]
    return Cell(entry.name, " · ".join(part for part in parts if part not in ("", "none")))


def _table(
    slug: str, title: str, tasks: list[Task], entries: list[Entry], baselines: list[Entry]
) -> Table:
    used = {entry.about["features"] for entry in entries}
    shown = [
        entry for entry in baselines if entry.about["features"] in used and entry not in entries
    ]
    best = {task: max(entry.scores[task].accuracy.mean for entry in entries) for task in tasks}
    rows = [
        [name_cell(entry, "" if tasks[0].shot else "with one example")]
        + [score_cell(entry.scores[baseline_task(task)].accuracy) for task in tasks]
        for entry in shown
    ]
    for entry in entries:
        scores = [(entry.scores[task], best[task]) for task in tasks]
        cells = [score_cell(s.accuracy, s.gain, best=s.accuracy.mean == top) for s, top in scores]
        rows.append([name_cell(entry), *cells])
    return Table(slug, title, ["Experiment", *(f"{task.shot}-shot" for task in tasks)], rows)


def accuracy_tables(study: Study) -> Iterator[Table]:
    """Methods that were given different things never share a table, but for the baseline."""
    plan = study.episodes.plan
    baselines = [entry for entry in study.entries if entry.is_baseline]
    for rule, way in product(plan.groups, plan.ways):
        kinds: dict[str, tuple[str, list[int], bool]] = {
            "examples": ("from examples alone", [shot for shot in plan.shots if shot], False),
            "examples-and-text": (
                "from examples and text",
                [shot for shot in plan.shots if shot],
                True,
            ),
            "text": ("from text alone", [shot for shot in plan.shots if not shot], True),
        }
        for (kind, (given, shots, text)), transductive in product(kinds.items(), (False, True)):
            tasks = [Task(way, shot, rule) for shot in shots]
            entries = [
                entry
                for entry in study.entries
                if tasks
                and tasks[0] in entry.scores
                and (entry.uses_text(tasks[0]), entry.about["transductive"]) == (text, transductive)
            ]
            if entries:
                extra = ["transductive"] * transductive
                slug = "-".join([f"{way}way", kind, *extra, rule])
                title = ", ".join([f"{way}-way {given}", *extra, PROTOCOLS[rule]])
                table = _table(slug, title, tasks, entries, baselines)
                yield replace(table, folded=(way, rule) != (plan.ways[0], plan.groups[0]))


def main_task(study: Study, entry: Entry) -> Task:
    """The entry's fewest examples above none, under the main way and group rule."""
    plan = study.episodes.plan
    tasks = [
        task for task in entry.scores if (task.way, task.groups) == (plan.ways[0], plan.groups[0])
    ]
    return min(tasks, key=lambda task: task.shot or np.inf)


def leading_entries(study: Study) -> list[Entry]:
    """One variant of each experiment: the best on validation, never on test."""

    def merit(entry: Entry) -> float:
        return entry.validation(zero_shot=not main_task(study, entry).shot) or 0.0

    names = dict.fromkeys(entry.experiment for entry in study.entries)
    return [max((e for e in study.entries if e.experiment == name), key=merit) for name in names]


def class_table(study: Study) -> Table:
    entries = leading_entries(study)
    tasks = [main_task(study, entry) for entry in entries]
    counts = [entry.scores[task].confusion for entry, task in zip(entries, tasks, strict=True)]
    rows = [
        [
            Cell(name),
            *(Cell(f"{100 * c[i, i] / c[i].sum():.1f}" if c[i].any() else "") for c in counts),
        ]
        for i, name in enumerate(study.classes)
    ]
    header = [f"{entry.name}, {task.shot}-shot" for entry, task in zip(entries, tasks, strict=True)]
    return Table(
        "classes", "Accuracy for each test class", ["Class", *header], rows, folded=len(rows) > 12
    )
