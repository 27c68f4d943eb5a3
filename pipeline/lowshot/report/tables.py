"""The tables of a comparison."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from lowshot.report.blocks import DELTA_NOTE, Cell, Table, number_cell, score_cell
from lowshot.report.scores import Comparison, Method, in_order
from lowshot.splits.folds import Shots


def shots_name(shots: Shots) -> str:
    return "all examples" if shots == "all" else f"{shots}-shot"


def given(shots: Shots, uses_text: bool, transductive: bool) -> str:
    """What a method could use. Methods that were given different things do not compete."""
    what = "examples and text" if uses_text else "examples alone"
    return f"from {what if shots else 'text alone'}" + ", transductive" * transductive


def tracks(comparison: Comparison) -> Iterator[tuple[str, list[Shots], list[Method]]]:
    """The sets of methods that were given the same things, with the shots that they share."""
    few = [k for k in comparison.shots if k]
    inputs: list[tuple[list[Shots], bool]] = [(few, False), (few, True), ([0], True)]
    for transductive, (shots, text) in product((False, True), inputs):
        methods = [
            method
            for method in comparison.methods
            if method.about["transductive"] == transductive
            and any(k in method.scores and method.uses_text(k) == text for k in shots)
        ]
        if methods:
            taken = in_order(k for method in methods for k in method.scores if k in shots)
            yield given(taken[0], text, transductive), taken, methods


def name_cell(comparison: Comparison, method: Method, remark: str = "") -> Cell:
    is_baseline, about = method in comparison.baselines, method.about
    parts = [about["method"], about["features"], about["text"], remark]
    values: dict[str, object] = {"": method.name, "is baseline": is_baseline, "remark": remark}
    return Cell(
        method.name + " (baseline)" * is_baseline,
        " · ".join(part for part in parts if part not in ("", "none")),
        values={key: value for key, value in values.items() if value != ""},
        entry=method.entry,
    )


def score_cells(method: Method, shots: Sequence[Shots]) -> list[Cell]:
    return [
        score_cell(s.accuracy, s.gain) if (s := method.scores.get(k)) else Cell() for k in shots
    ]


def accuracy_tables(comparison: Comparison) -> Iterator[Table]:
    """One for each track. The baselines of its methods are repeated at the top."""
    for inputs, shots, methods in tracks(comparison):
        used = {m.scores[k].baseline for m, k in product(methods, shots) if k in m.scores}
        rows = []
        for method in comparison.baselines:
            if method not in methods and used.intersection(method.scores.values()):
                borrows = shots == [0] and 0 not in method.scores
                name = name_cell(comparison, method, "with one example" * borrows)
                rows.append([name, *score_cells(method, [1] if borrows else shots)])
        means = [{m: m.scores[k].accuracy.mean for m in methods if k in m.scores} for k in shots]
        for method in methods:
            cells = [
                replace(cell, best=len(column) > 1 and column.get(method) == max(column.values()))
                for cell, column in zip(score_cells(method, shots), means, strict=True)
            ]
            rows.append([name_cell(comparison, method), *cells])
        yield Table(
            f"{comparison.slug}-{inputs.removeprefix('from ')}",
            f"{comparison.title}: {inputs}",
            ["Method", *map(shots_name, shots)],
            rows,
            DELTA_NOTE.format("the baseline") if any(used) else "",
            folded=not comparison.is_main,
        )


def extra_tables(comparison: Comparison) -> Iterator[Table]:
    """Top-5 accuracy, or the accuracies on seen and on unseen classes."""
    names = {"top5": "Top-5", "seen": "Seen", "unseen": "Unseen"}
    rows = [
        [
            name_cell(comparison, method),
            Cell(shots_name(k), given(k, method.uses_text(k), method.about["transductive"])),
            *map(score_cell, score.extras.values()),
            score_cell(score.accuracy, score.gain),
        ]
        for k in comparison.shots
        for method in comparison.methods
        if (score := method.scores.get(k)) and score.extras
    ]
    if rows:
        extras = [names[name] for name in next(comparison.each_score())[2].extras]
        yield Table(
            f"{comparison.slug}-{'-'.join(extras).lower()}",
            f"{comparison.title}: {' and '.join(extras).lower()} accuracy",
            ["Method", "Examples", *extras, comparison.measure],
            rows,
            text_columns=2,
            folded=comparison.kind != "generalised",
        )


def usual_shots(comparison: Comparison, method: Method) -> Shots:
    """Where one figure stands for a method: the hardest episodes, or all the examples there are."""
    return method.fewest if comparison.kind == "episodes" else method.most


def class_table(comparison: Comparison) -> Table:
    shown = {method: usual_shots(comparison, method) for method in comparison.chosen}
    columns = [m.scores[k].per_class(len(comparison.classes)) for m, k in shown.items()]
    rows = [
        [Cell(name), *map(number_cell, values)]
        for name, values in zip(comparison.classes, np.transpose(columns), strict=True)
    ]
    header = ["Class", *(f"{method.name}, {shots_name(k)}" for method, k in shown.items())]
    title = f"{comparison.title}: accuracy for each class"
    return Table(f"{comparison.slug}-by-class", title, header, rows, folded=len(rows) > 12)


def sweep_table(comparison: Comparison, chosen: Method) -> Table:
    methods = comparison.variants(chosen.entry)
    shots = [k for k in chosen.scores if k] or [0]
    rows = []
    if baseline := chosen.scores[shots[0]].baseline:
        method = comparison.named(baseline.name)
        if method not in methods:
            cells = score_cells(method, [k if k in method.scores else k or 1 for k in shots])
            rows.append([name_cell(comparison, method), *cells, Cell(), Cell()])
    for method in methods:
        scores = [(method.scores[k], methods[0].scores[k]) for k in shots]
        is_chosen = method is chosen and method.validation is not None
        validation = number_cell(method.validation)
        values = (validation.values or {}) | {"is chosen": is_chosen}
        rows.append(
            [
                name_cell(comparison, method),
                *(score_cell(score.accuracy, score.versus(first)) for score, first in scores),
                number_cell(float(np.mean([score.accuracy.mean for score, _ in scores]))),
                Cell(validation.text, "chosen" * is_chosen, best=is_chosen, values=values),
            ]
        )
    choice = "The plots and the conclusion use the setting that is best on validation."
    if chosen.validation is None:
        choice = "With no validation accuracy to choose by, the plots show the first setting."
    return Table(
        f"{comparison.slug}-sweep-{chosen.entry}",
        f"{comparison.title}: {chosen.entry} by {' and '.join(chosen.swept)}",
        ["Method", *map(shots_name, shots), "Average", "Validation"],
        rows,
        f"{DELTA_NOTE.format('the first setting')} {choice}",
    )


def seed_tables(comparison: Comparison) -> Iterator[Table]:
    """For the methods that were trained with several seeds, or whose seeds made a difference."""
    rows = [
        [name_cell(comparison, method), Cell(shots_name(shots)), number_cell(score.seeds, "d")]
        + [number_cell(float(v)) for v in (seeds.mean(), seeds.std(ddof=1), min(seeds), max(seeds))]
        for method, shots, score in comparison.each_score()
        if np.ptp(seeds := score.by_seed)
        or (score.seeds > 1 and any(r["curve"] for r in method.runs))
    ]
    if rows:
        header = ["Method", "Examples", "Seeds", "Mean", "SD", "Lowest", "Highest"]
        title = f"{comparison.title}: the spread over seeds"
        yield Table(f"{comparison.slug}-seeds", title, header, rows, "", 2, len(rows) > 12)
