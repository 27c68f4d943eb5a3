"""The plots of a comparison."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lowshot.report.blocks import Picture
from lowshot.report.drawing import WIDTH, Painter
from lowshot.report.scores import Comparison, Method
from lowshot.report.tables import shots_name, usual_shots

_NAMED_CLASSES = 30
_DASHES = ["-", "--", ":", "-.", (0, (6, 2, 1, 2, 1, 2)), (0, (8, 4))]


def shots_picture(painter: Painter, comparison: Comparison) -> Picture:
    methods, shots = comparison.chosen, comparison.shots
    figure = Figure((WIDTH, 3.3 + 0.1 * len(methods)))
    axes, offsets = figure.subplots(), 0.2 * np.linspace(-1, 1, len(methods) + 2)[1:-1]
    for method, offset in zip(methods, offsets, strict=True):
        is_baseline = method in comparison.baselines
        remarks = " (baseline)" * is_baseline + " (transductive)" * method.about["transductive"]
        label, style = painter.text(method.name, 36) + remarks, painter.marks(method.entry)
        style |= {"markersize": 4, "elinewidth": 0.7, "linestyle": "--" if is_baseline else "-"}
        # Text alone is another kind of evidence, so no line joins it to the examples.
        for has_examples in {bool(k) for k in method.scores}:
            part = {k: s.accuracy for k, s in method.scores.items() if bool(k) == has_examples}
            low, mean, high = np.transpose([(e.low, e.mean, e.high) for e in part.values()])
            x = [shots.index(k) + offset for k in part]
            axes.errorbar(x, mean, np.abs([mean - low, high - mean]), label=label, **style)
            label = ""
    axes.axhline(100 / comparison.way, color="gray", linestyle=":", label="chance")
    axes.set_xticks(range(len(shots)), list(map(str, shots)))
    axes.set(ylim=(0, 102), xlim=(-0.5, len(shots) - 0.5), ylabel=f"{comparison.measure} (%)")
    axes.set_xlabel("Examples of each class" + " (0: text alone)" * (0 in shots))
    axes.grid(axis="y", alpha=0.25)
    figure.legend(loc="outside lower center", ncols=2, fontsize=8)
    title, note = f"{comparison.title}: by the number of examples", "Bars are 95% intervals."
    return painter.picture(f"{comparison.slug}-shots", title, figure, note)


def confusion_picture(painter: Painter, comparison: Comparison, method: Method) -> Picture:
    shots, count = usual_shots(comparison, method), len(comparison.classes)
    counts = method.scores[shots].confusion(count)
    counts = counts if counts[:, -1].any() else counts[:, :-1]
    shares = 100 * counts / np.maximum(counts.sum(1, keepdims=True), 1)
    side = min(2.8 + 0.15 * count, WIDTH)
    figure = Figure((side + 0.2, side - 0.6 * (count > 12)))
    axes = figure.subplots()
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="none")
    axes.set(xlabel="Answer", ylabel="True class")
    if count <= _NAMED_CLASSES:
        names = [painter.text(name) for name in comparison.classes]
        answers, size = [*names, "no answer"][: counts.shape[1]], 9 if count <= 12 else 7
        slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(range(len(answers)), answers, size=size, **slanted)
        axes.set_yticks(range(count), names, size=size)
    if count <= 12:
        for (row, column), share in np.ndenumerate(shares):
            colour = "white" if share > 55 else "black"
            axes.text(column, row, f"{share:.0f}", ha="center", va="center", color=colour, size=8)
    else:
        figure.colorbar(image, shrink=0.7, label="%")
    slug = f"{comparison.slug}-confusion-{method.entry}"
    title = f"{method.name}, {shots_name(shots)}"
    return painter.picture(slug, title, figure, f"{comparison.title}.")


def trained_for(run: dict[str, Any]) -> str:
    return run["trained_on"] if "trained_on" in run else shots_name(run["shots"])


def training_pictures(painter: Painter, comparison: Comparison) -> Iterator[Picture]:
    """For each entry, a row for its first and for its last kind of model, with all their runs."""
    for chosen in comparison.chosen:
        if not (kinds := [trained_for(run) for run in chosen.runs if run["curve"]]):
            continue
        kinds, colour = list(dict.fromkeys([kinds[0], kinds[-1]])), painter.colours[chosen.entry]
        figure, handles = Figure((WIDTH, 0.5 + 1.9 * len(kinds))), {}
        grid = figure.subplots(len(kinds), 2, squeeze=False)
        for (loss, validation), kind in zip(grid, kinds, strict=True):
            for method in comparison.variants(chosen.entry):
                style: dict[str, Any] = {"color": colour, "alpha": 1 if method is chosen else 0.6}
                style |= {"linewidth": 1.1, "linestyle": _DASHES[method.variant % len(_DASHES)]}
                for run in (r for r in method.runs if r["curve"] and trained_for(r) == kind):
                    points = [(p["epoch"], p["loss"], p["validation"]) for p in run["curve"]]
                    epochs, losses, accuracies = np.transpose(points)
                    (handles[painter.text(method.name, 36)],) = loss.plot(epochs, losses, **style)
                    kept = {"marker": "o", "markersize": 4, "markevery": [run["best_epoch"] - 1]}
                    validation.plot(epochs, accuracies, **style, **kept)
            for axes, label in ((loss, "Training loss"), (validation, "Validation accuracy (%)")):
                axes.set(xlabel="Epoch", ylabel=label, title=kind)
                axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        figure.legend(handles.values(), handles, loc="outside lower center", ncols=2, fontsize=8)
        slug = f"{comparison.slug}-training-{chosen.entry}"
        yield painter.picture(slug, chosen.entry, figure, f"{comparison.title}.")
