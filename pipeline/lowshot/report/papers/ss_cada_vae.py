"""Tables 2 to 6 and Figure 3 of the SS-CADA-VAE paper."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from lowshot.evaluation.results import plotted_clips
from lowshot.report.blocks import Cell, Chapter, Picture, Table, number_cell
from lowshot.report.drawing import MARKERS, WIDTH, Painter
from lowshot.report.scores import Comparison, Method
from lowshot.report.study import Study
from lowshot.report.tables import name_cell, score_cells, shots_name, sweep_table
from lowshot.splits.folds import Shots


def _is_vae(method: Method) -> bool:
    return "cada-vae" in method.about["method"] and set(method.swept) <= {"gamma", "settings"}


def _gamma(method: Method) -> float:
    return method.options.get("gamma", 0)


def _model(method: Method) -> str:
    return f"{method.options.get('settings', 'paper')} settings, gamma = {_gamma(method):g}"


def vae_methods(comparison: Comparison, *, first_text: bool = False) -> list[Method]:
    """The paper's baseline (gamma 0) and improved (gamma 1) models, one of each set-up."""
    found: dict[tuple[str, str, str], Method] = {}
    for method in filter(_is_vae, comparison.methods):
        if _gamma(method) in (0, 1):
            found.setdefault(
                (method.about["text"], method.about["features"], _model(method)), method
            )
    return [m for key, m in found.items() if not first_text or key[0] == next(iter(found))[0]]


def _by_backbone(
    main: Comparison, number: int, title: str, columns: dict[str, tuple[Comparison, Shots]]
) -> Table:
    """With the first text encoder only, as the paper holds it fixed."""
    methods, rows = vae_methods(main, first_text=True), []
    for features in dict.fromkeys(method.about["features"] for method in methods):
        same = sorted((m for m in methods if m.about["features"] == features), key=_model)
        baseline = same[0].scores[same[0].most].baseline
        for method in dict.fromkeys([main.named(baseline.name), *same] if baseline else same):
            cells = [score_cells(test.named(method.name), [k])[0] for test, k in columns.values()]
            name = name_cell(main, method, _model(method) * (method in same))
            rows.append([Cell(features), name, *cells])
    header, note = ["Backbone", "Model", *columns], f"The text is {methods[0].about['text']}."
    return Table(f"table-{number}", f"Table {number}: {title}", header, rows, note, 2)


def _zero_shot(by_way: list[Comparison]) -> Table:
    rows = []
    for comparison in by_way:
        methods = vae_methods(comparison)
        at = {(m.about["text"], m.about["features"], _model(m)): m for m in methods}
        columns, way = sorted({key[1:] for key in at}), Cell(str(comparison.way))
        for text in dict.fromkeys(key[0] for key in at):
            found = (at.get((text, *column)) for column in columns)
            rows.append(
                [Cell(text), way, *(score_cells(m, [0])[0] if m else Cell() for m in found)]
            )
        plain = {m.about["features"]: m for m in comparison.methods if m.is_prototypes}
        baseline = {m.about["features"]: plain[m.baseline_features] for m in methods}
        cells = (score_cells(baseline[features], [1])[0] for features, _ in columns)
        rows.append([Cell("prototypes", "the baseline, with one example"), way, *cells])
    header = ["Text", "Ways", *(", ".join(column) for column in columns)]
    return Table("table-6", "Table 6: zero-shot by text encoder", header, rows, text_columns=2)


def _tables(study: Study) -> Iterator[Table]:
    if found := study.split.distances or study.dataset["distances"]:
        names = {"split": "This split", "random": "10 random splits", "random_sd": "Their SD"}
        rows = [[Cell(names[key]), *(number_cell(v, ".3f") for v in found[key])] for key in names]
        note = "Mean distances of unit-length class vectors. A lower ratio is a harder split."
        header = ["Split", "Within a meta-set", "Between meta-sets", "Ratio"]
        yield Table("table-2", "Table 2: distances between classes", header, rows, note)
    if not (main := study.test("episodes")):
        return
    plan = study.episodes.plan
    by_way = [c for way in sorted(plan.ways) if (c := study.test("episodes", way, main.groups))]
    if (shots := [k for k in plan.shots if k]) and vae_methods(main):
        title = f"{main.way}-way by backbone, gamma and shots"
        yield _by_backbone(main, 3, title, {shots_name(k): (main, k) for k in shots})
        if len(by_way) > 1:
            title = f"{shots[0]}-shot by ways"
            yield _by_backbone(main, 4, title, {f"{c.way}-way": (c, shots[0]) for c in by_way})
    for method in (m for m in main.chosen if _is_vae(m) and "gamma" in m.swept):
        title = f"Table 5: {method.entry} by gamma, {main.way}-way"
        yield replace(sweep_table(main, method), slug=f"table-5-{method.entry}", title=title)
    if 0 in plan.shots and vae_methods(main):
        yield _zero_shot(by_way)


def _draw_latents(
    latents: list[tuple[str, np.ndarray]], labels: np.ndarray, names: dict[int, str]
) -> Figure:
    """Each method's (clips, dim), by principal components, which keep distances comparable."""
    order, ways = list(names), sorted({min(way, len(names)) for way in (3, 5)})
    figure = Figure((WIDTH * max(len(latents) / 2, 1), 0.5 + 2.2 * len(ways)))
    grid = figure.subplots(len(ways), len(latents), squeeze=False)
    for (row, column), axes in np.ndenumerate(grid):
        shown, (method, latent) = np.isin(labels, order[: ways[row]]), latents[column]
        centred = np.pad(latent[shown] - latent[shown].mean(0), ((0, 0), (0, 1)))
        points = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
        for number, label in enumerate(order[: ways[row]]):
            style = {"color": f"C{number}", "marker": MARKERS[number], "s": 12, "alpha": 0.75}
            axes.scatter(*points[labels[shown] == label].T, **style)
        axes.set(title=f"{method}\n{ways[row]} classes", xticks=[], yticks=[])
    figure.legend(grid[-1, 0].collections, names.values(), loc="outside lower center", ncols=3)
    return figure


def _latent_pictures(painter: Painter, main: Comparison) -> Iterator[Picture]:
    stored, methods = painter.study.episodes, vae_methods(main, first_text=True)
    labels = stored.pool.label[plotted_clips(stored)]
    for features in dict.fromkeys(method.about["features"] for method in methods):
        latents = [
            (painter.text(method.name, 40), method.results.arrays[f"{method.prefix}/latent"])
            for method in methods
            if method.about["features"] == features
        ]
        names = {label: painter.text(main.classes[label]) for label in labels.tolist()}
        draw = partial(_draw_latents, latents, labels, names)
        title = f"Figure 3: test clips in the latent space, {features}"
        note = "The first two principal components. Colours are classes here."
        yield painter.picture(f"latent-{features}", title, draw, note)


def chapter(painter: Painter) -> Chapter:
    main = painter.study.test("episodes")
    return Chapter(
        "The SS-CADA-VAE paper",
        ["Numbered as in the paper. Gamma 0 is the paper's CADA-VAE, and gamma 1 its own model."],
        list(_tables(painter.study)),
        list(_latent_pictures(painter, main)) if main else [],
    )
