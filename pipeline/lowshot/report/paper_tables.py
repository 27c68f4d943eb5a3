"""The first paper's tables, for the active dataset."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from lowshot.evaluation.results import baseline_task
from lowshot.report.accuracy_tables import name_cell, score_cell
from lowshot.report.blocks import Cell, Table
from lowshot.report.study import Entry, Study
from lowshot.splits.plan import Task


def _gamma(entry: Entry) -> float:
    return entry.options.get("gamma", 0)


def vae_entries(study: Study) -> list[Entry]:
    """The paper's baseline (gamma 0) and improved (gamma 1) models, one of each set-up."""
    found: dict[tuple[str, str, float], Entry] = {}
    for entry in study.entries:
        if (
            "cada-vae" in entry.about["method"]
            and set(entry.swept) <= {"gamma"}
            and _gamma(entry) in (0, 1)
        ):
            found.setdefault((entry.about["text"], entry.about["features"], _gamma(entry)), entry)
    return list(found.values())


def _cells(entry: Entry, tasks: list[Task]) -> list[Cell]:
    return [score_cell(entry.scores[task].accuracy, entry.scores[task].gain) for task in tasks]


def _by_backbone(
    study: Study, slug: str, title: str, tasks: list[Task], header: list[str]
) -> Table:
    """With the first text encoder only, as the paper holds it fixed."""
    entries = vae_entries(study)
    entries = [entry for entry in entries if entry.about["text"] == entries[0].about["text"]]
    rows = []
    for features in dict.fromkeys(entry.about["features"] for entry in entries):
        rows.append([Cell(features), Cell("prototypes"), *_cells(study.baseline(features), tasks)])
        for entry in sorted((e for e in entries if e.about["features"] == features), key=_gamma):
            rows.append([Cell(features), Cell(f"gamma = {_gamma(entry):g}"), *_cells(entry, tasks)])
    note = f"Trained with the text entry {entries[0].about['text']}."
    return Table(slug, title, ["Backbone", "Model", *header], rows, note, text_columns=2)


def _zero_shot(study: Study) -> Table:
    plan, entries = study.episodes.plan, vae_entries(study)
    columns = sorted({(entry.about["features"], _gamma(entry)) for entry in entries})
    at = {(entry.about["text"], entry.about["features"], _gamma(entry)): entry for entry in entries}
    rows = []
    for way in sorted(plan.ways):
        task, one_shot = (Task(way, shot, plan.groups[0]) for shot in (0, 1))
        for text in dict.fromkeys(entry.about["text"] for entry in entries):
            found = (at.get((text, *column)) for column in columns)
            rows.append(
                [
                    Cell(text),
                    Cell(str(way)),
                    *(_cells(e, [task])[0] if e else Cell("") for e in found),
                ]
            )
        baselines = (_cells(study.baseline(features), [one_shot])[0] for features, _ in columns)
        rows.append([Cell("prototypes", "with one example"), Cell(str(way)), *baselines])
    header = ["Text", "Ways", *(f"{features}, gamma = {gamma:g}" for features, gamma in columns)]
    return Table("table-6", "Table 6: zero-shot by text encoder", header, rows, text_columns=2)


def _distances(study: Study) -> Iterator[Table]:
    if found := study.split.distances or study.dataset["distances"]:
        spread = zip(found["random"], found["random_sd"], strict=True)
        rows = [
            [Cell("This split"), *(Cell(f"{value:.3f}") for value in found["split"])],
            [
                Cell("10 random splits", "mean ± SD"),
                *(Cell(f"{m:.3f} ± {sd:.3f}") for m, sd in spread),
            ],
        ]
        note = "Mean distances of unit-length class vectors. A lower ratio is a harder split."
        header = ["Split", "Within a meta-set", "Between meta-sets", "Ratio"]
        yield Table("table-2", "Table 2: distances between classes", header, rows, note)


def paper_tables(study: Study) -> Iterator[Table]:
    yield from _distances(study)
    if not vae_entries(study):
        yield from sweep_tables(study)
        return
    plan = study.episodes.plan
    way, rule = plan.ways[0], plan.groups[0]
    if shots := [shot for shot in plan.shots if shot]:
        tasks = [Task(way, shot, rule) for shot in shots]
        title = f"Table 3: {way}-way by backbone, gamma and shots"
        yield _by_backbone(study, "table-3", title, tasks, [f"{shot}-shot" for shot in shots])
        if len(plan.ways) > 1:
            tasks = [Task(own, shots[0], rule) for own in sorted(plan.ways)]
            title = f"Table 4: {shots[0]}-shot by ways"
            yield _by_backbone(
                study, "table-4", title, tasks, [f"{task.way}-way" for task in tasks]
            )
    yield from sweep_tables(study)
    if 0 in plan.shots:
        yield _zero_shot(study)


def sweep_tables(study: Study) -> Iterator[Table]:
    """Table 5, for any option that is swept."""
    plan = study.episodes.plan
    for name in dict.fromkeys(entry.experiment for entry in study.entries if entry.swept):
        entries = [entry for entry in study.entries if entry.experiment == name]
        every = (
            Task(way, shot, rule)
            for way, shot, rule in product(plan.ways[:1], plan.shots, plan.groups[:1])
        )
        tasks = [task for task in every if task in entries[0].scores]
        tasks = [task for task in tasks if task.shot] or tasks
        merits = [entry.validation(zero_shot=not tasks[0].shot) for entry in entries]

        def row(first: Cell, entry: Entry, last: Cell, tasks: list[Task] = tasks) -> list[Cell]:
            scores = [
                entry.scores[baseline_task(task) if entry.is_baseline else task] for task in tasks
            ]
            average = Cell(f"{np.mean([score.accuracy.mean for score in scores]):.1f}")
            return [
                first,
                *(score_cell(score.accuracy, score.step) for score in scores),
                average,
                last,
            ]

        baseline = study.baseline(entries[0].about["features"])
        rows = [row(name_cell(baseline), baseline, Cell(""))]
        for entry, merit in zip(entries, merits, strict=True):
            chosen = merit is not None and entry is entries[np.argmax([m or 0 for m in merits])]
            validation = Cell(
                "" if merit is None else f"{merit:.1f}", "chosen" * chosen, best=chosen
            )
            rows.append(row(Cell(entry.setting), entry, validation))
        header = ["Setting", *(f"{task.shot}-shot" for task in tasks), "Average", "Validation"]
        title = f"Table 5: {name} by {' and '.join(entries[0].swept)}, {plan.ways[0]}-way"
        note = (
            "Δ is the paired difference from the first setting. Choose by validation, not by test."
        )
        yield Table(f"table-5-{name}", title, header, rows, note)
