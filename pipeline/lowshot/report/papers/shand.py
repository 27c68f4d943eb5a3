"""The SHAND paper's tables, and the joints and frames that its network relied on."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from lowshot.pose.descriptors import joint_names
from lowshot.report.blocks import DELTA_NOTE, Cell, Chapter, Picture, Table, number_cell, score_cell
from lowshot.report.drawing import WIDTH, Painter
from lowshot.report.papers.explained import Explained, explained
from lowshot.report.scores import Comparison, Method, in_order
from lowshot.report.tables import name_cell, score_cells, shots_name


def _inputs_table(comparison: Comparison) -> Table:
    rows = []
    for method in (m for m in comparison.methods if m.variant >= 0 and m.most):
        seconds = np.mean([run["seconds"] for run in method.runs if run["shots"] == method.most])
        is_pose = method.about["recipe"].get("kind") == "pose"
        reads = (is_pose and method.options.get("descriptor")) or method.about["features"]
        names = name_cell(comparison, method), Cell(reads), Cell(shots_name(method.most))
        rows.append([*names, *score_cells(method, [method.most]), number_cell(float(seconds))])
    header = ["Method", "Input", "Examples", "Top-1", "Seconds a fold"]
    title = "Tables 1 to 3: inputs, methods and training cost"
    note = "The time is for training and testing, without extraction."
    return Table("shand-inputs", title, header, rows, note, 3)


def _transfer_tables(networks: list[Method]) -> Iterator[Table]:
    def without_transfer(method: Method) -> Method | None:
        wanted = method.about["features"], method.options | {"transfer": "none"}
        return next((m for m in networks if (m.about["features"], m.options) == wanted), None)

    pairs = [(m, plain) for m in networks if (plain := without_transfer(m)) and plain is not m]
    shots = in_order(k for method, _ in pairs for k in method.scores)
    rows = [
        [Cell(method.name, entry=method.entry)]
        + [
            score_cell(score.accuracy, score.versus(plain.scores.get(k)))
            if (score := method.scores.get(k))
            else Cell()
            for k in shots
        ]
        for method, plain in {m: pair[1] for pair in pairs for m in reversed(pair)}.items()
    ]
    note = DELTA_NOTE.format("no transfer") + (
        " Shuffled text gives sentences to the wrong classes, so only a gain beyond that row's "
        "comes from their meaning."
    )
    if rows:
        header = ["Method", *map(shots_name, shots)]
        yield Table("shand-transfer", "The effect of transfer from text", header, rows, note)


def _draw_heat(cases: list[Explained]) -> Figure:
    figure = Figure((WIDTH, 2.4 * (rows := -(-len(cases) // 2))))
    for number, case in enumerate(cases):
        axes, heat = figure.add_subplot(rows, 2, number + 1), case.arrays["heat"].T
        reach = np.abs(heat).max()
        axes.imshow(heat, cmap="RdBu_r", vmin=-reach, vmax=reach, aspect="auto")
        axes.set_yticks(range(len(heat)), joint_names(len(heat)), size=7)
        axes.set_title(case.title.replace(": ", "\n"), size=8)
        axes.set_xlabel("Frame")
    return figure


def _heat_picture(painter: Painter, method: Method, cases: list[Explained]) -> Picture:
    note = "Class activation maps of a test clip's first person. Red supports the true class."
    title = f"Which joints and frames {method.name} relied on"
    return painter.picture(f"heat-{method.entry}", title, partial(_draw_heat, cases), note)


def chapter(painter: Painter) -> Chapter:
    study, found = painter.study, explained(painter, "resnext")
    networks = [m for m in study.methods("classes") if m.about["method"] == "resnext"]
    comparison = study.test("classes") if networks else None
    return Chapter(
        "The SHAND paper",
        ["The demo's sentences about its classes were written by a language model."]
        * study.is_demo,
        [_inputs_table(comparison), *_transfer_tables(networks)] if comparison else [],
        [_heat_picture(painter, *found)] if found else [],
    )
