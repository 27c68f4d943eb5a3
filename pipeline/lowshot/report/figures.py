"""The plots of a comparison."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lowshot.evaluation.intervals import Estimate
from lowshot.report.blocks import Picture
from lowshot.report.drawing import WIDTH, Painter
from lowshot.report.scores import Comparison, Method
from lowshot.report.tables import shots_name, usual_shots
from lowshot.splits.folds import Shots

_NAMED_CLASSES = 30
_DASHES = ["-", "--", ":", "-.", (0, (6, 2, 1, 2, 1, 2)), (0, (8, 4))]


def _draw_shots(
    series: list[tuple[dict[str, Any], dict[Shots, Estimate]]],
    shots: list[Shots],
    way: int,
    measure: str,
) -> Figure:
    """Each series is a method's style and label, and its accuracies."""
    figure = Figure((WIDTH, 3.3 + 0.1 * len(series)))
    axes, offsets = figure.subplots(), 0.2 * np.linspace(-1, 1, len(series) + 2)[1:-1]
    for (style, accuracies), offset in zip(series, offsets, strict=True):
        # Text alone is another kind of evidence, so no line joins it to the examples.
        for has_examples in {bool(k) for k in accuracies}:
            part = {k: accuracy for k, accuracy in accuracies.items() if bool(k) == has_examples}
            low, mean, high = np.transpose([(e.low, e.mean, e.high) for e in part.values()])
            x, errors = [shots.index(k) + offset for k in part], np.abs([mean - low, high - mean])
            axes.errorbar(x, mean, errors, markersize=4, elinewidth=0.7, **style)
            style = style | {"label": ""}
    axes.axhline(100 / way, color="gray", linestyle=":", label="chance")
    axes.set_xticks(range(len(shots)), list(map(str, shots)))
    axes.set(ylim=(0, 102), xlim=(-0.5, len(shots) - 0.5), ylabel=f"{measure} (%)")
    axes.set_xlabel("Examples of each class" + " (0: text alone)" * (0 in shots))
    axes.grid(axis="y", alpha=0.25)
    figure.legend(loc="outside lower center", ncols=2, fontsize=8)
    return figure


def shots_picture(painter: Painter, comparison: Comparison) -> Picture:
    series = []
    for method in comparison.chosen:
        is_baseline = method in comparison.baselines
        remarks = " (baseline)" * is_baseline + " (transductive)" * method.about["transductive"]
        style = painter.marks(method.entry) | {"linestyle": "--" if is_baseline else "-"}
        style["label"] = painter.text(method.name, 36) + remarks
        series.append((style, {k: score.accuracy for k, score in method.scores.items()}))
    draw = partial(_draw_shots, series, comparison.shots, comparison.way, comparison.measure)
    title, note = f"{comparison.title}: by the number of examples", "Bars are 95% intervals."
    return painter.picture(f"{comparison.slug}-shots", title, draw, note)


def _draw_confusion(shares: np.ndarray, names: list[str]) -> Figure:
    count = len(shares)
    side = min(2.8 + 0.15 * count, WIDTH)
    figure = Figure((side + 0.2, side - 0.6 * (count > 12)))
    axes = figure.subplots()
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="none")
    axes.set(xlabel="Answer", ylabel="True class")
    if names:
        answers, size = [*names, "no answer"][: shares.shape[1]], 9 if count <= 12 else 7
        slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(range(len(answers)), answers, size=size, **slanted)
        axes.set_yticks(range(count), names, size=size)
    if count <= 12:
        for (row, column), share in np.ndenumerate(shares):
            colour = "white" if share > 55 else "black"
            axes.text(column, row, f"{share:.0f}", ha="center", va="center", color=colour, size=8)
    else:
        figure.colorbar(image, shrink=0.7, label="%")
    return figure


def confusion_picture(painter: Painter, comparison: Comparison, method: Method) -> Picture:
    shots, count = usual_shots(comparison, method), len(comparison.classes)
    counts = method.scores[shots].confusion(count)
    counts = counts if counts[:, -1].any() else counts[:, :-1]
    shares = 100 * counts / np.maximum(counts.sum(1, keepdims=True), 1)
    names = list(map(painter.text, comparison.classes)) if count <= _NAMED_CLASSES else []
    slug = f"{comparison.slug}-confusion-{method.entry}"
    title, draw = f"{method.name}, {shots_name(shots)}", partial(_draw_confusion, shares, names)
    return painter.picture(slug, title, draw, f"{comparison.title}.")


def trained_for(run: dict[str, Any]) -> str:
    return run["trained_on"] if "trained_on" in run else shots_name(run["shots"])


def _draw_training(runs: dict[str, list[tuple[str, dict[str, Any], np.ndarray, int]]]) -> Figure:
    """For each kind of model, each run's name, style, (3, epochs) curve and best epoch."""
    figure, handles = Figure((WIDTH, 0.5 + 1.9 * len(runs))), {}
    grid = figure.subplots(len(runs), 2, squeeze=False)
    for (loss, validation), kind in zip(grid, runs, strict=True):
        for name, style, (epochs, losses, accuracies), best_epoch in runs[kind]:
            (handles[name],) = loss.plot(epochs, losses, **style)
            kept = {"marker": "o", "markersize": 4, "markevery": [best_epoch - 1]}
            validation.plot(epochs, accuracies, **style, **kept)
        for axes, label in ((loss, "Training loss"), (validation, "Validation accuracy (%)")):
            axes.set(xlabel="Epoch", ylabel=label, title=kind)
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=2, fontsize=8)
    return figure


def training_pictures(painter: Painter, comparison: Comparison) -> Iterator[Picture]:
    """For each entry, a row for its first and for its last kind of model, with all their runs."""
    for chosen in comparison.chosen:
        if not (kinds := [trained_for(run) for run in chosen.runs if run["curve"]]):
            continue
        runs: dict[str, list[Any]] = {kinds[0]: [], kinds[-1]: []}
        for method in comparison.variants(chosen.entry):
            style = {
                "color": painter.colours[chosen.entry],
                "alpha": 1 if method is chosen else 0.6,
                "linewidth": 1.1,
                "linestyle": _DASHES[method.variant % len(_DASHES)],
            }
            for run in (run for run in method.runs if run["curve"] and trained_for(run) in runs):
                curve = np.transpose(
                    [(p["epoch"], p["loss"], p["validation"]) for p in run["curve"]]
                )
                name = painter.text(method.name, 36)
                runs[trained_for(run)].append((name, style, curve, run["best_epoch"]))
        slug, draw = f"{comparison.slug}-training-{chosen.entry}", partial(_draw_training, runs)
        yield painter.picture(slug, chosen.entry, draw, f"{comparison.title}.")
