"""The report's plots."""

import io
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lowshot.evaluation.results import plotted_clips
from lowshot.report.accuracy_tables import PROTOCOLS, leading_entries, main_task
from lowshot.report.blocks import Picture
from lowshot.report.paper_tables import vae_entries
from lowshot.report.study import Entry, Study
from lowshot.splits.plan import Task

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "text.parse_math": False,  # A class may have a $ in its name.
}
MARKERS = "osD^v"
_NAMED_CLASSES = 30


def picture(slug: str, title: str, figure: Figure, note: str = "") -> Picture:
    png = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # of characters that the font lacks
        figure.savefig(png, format="png", dpi=130, metadata={"Software": None})
    return Picture(slug, title, png.getvalue(), note)


def shots_picture(study: Study) -> Picture:
    plan = study.episodes.plan
    way, rule, entries = plan.ways[0], plan.groups[0], leading_entries(study)
    figure = Figure((9, 4.2))
    axes = figure.subplots()
    spread = 0.03 * max(*plan.shots, 1) * np.linspace(-1, 1, len(entries))
    for number, entry in enumerate(entries):
        style: dict[str, Any] = {
            "color": f"C{number}",
            "marker": MARKERS[(number + number // 10) % 5],
            "capsize": 2,
        }
        style |= {
            "markersize": 4,
            "elinewidth": 0.7,
            "linestyle": "--" if entry.is_baseline else "-",
        }
        shots = [shot for shot in plan.shots if Task(way, shot, rule) in entry.scores]
        label = entry.name
        # Text alone is another kind of evidence, so no line joins it to the examples.
        parts: list[list[int]] = [[k for k in shots if k], [k for k in shots if not k]]
        for part in [own for own in parts if own]:
            found = [entry.scores[Task(way, shot, rule)].accuracy for shot in part]
            x, y = np.add(part, spread[number]), [estimate.mean for estimate in found]
            axes.errorbar(x, y, [estimate.ci95 for estimate in found], label=label, **style)
            label = ""
    axes.axhline(100 / way, color="gray", linestyle=":", label="chance")
    axes.set(xticks=plan.shots, ylim=(0, 102), ylabel="Accuracy (%)")
    axes.set_xlabel("Examples of each class (0: text alone)")
    axes.grid(axis="y", alpha=0.25)
    figure.legend(loc="outside right upper")
    return picture(
        "shots", f"{way}-way accuracy, {PROTOCOLS[rule]}", figure, "Bars are 95% intervals."
    )


def short(name: str) -> str:
    return name if len(name) <= 24 else name[:23] + "…"


def confusion_picture(study: Study, entry: Entry) -> Picture:
    task, names = main_task(study, entry), [short(name) for name in study.classes]
    counts = entry.scores[task].confusion
    answers = [*names, "no pose"] if counts[:, -1].any() else names
    counts = counts[:, : len(answers)]
    shares = 100 * counts / np.maximum(counts.sum(1, keepdims=True), 1)
    side = min(3.4 + 0.13 * len(names), 7)
    figure = Figure((side + 0.3, side))
    axes = figure.subplots()
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    axes.set(xlabel="Predicted", ylabel="True")
    if len(names) <= _NAMED_CLASSES:
        axes.set_xticks(
            range(len(answers)), answers, rotation=40, ha="right", rotation_mode="anchor"
        )
        axes.set_yticks(range(len(names)), names)
    if len(names) <= 12:
        for (row, column), share in np.ndenumerate(shares):
            colour = "white" if share > 55 else "black"
            axes.text(column, row, f"{share:.0f}", ha="center", va="center", color=colour, size=8)
    else:
        figure.colorbar(image, shrink=0.7, label="%")
    slug = f"confusion-{entry.experiment.replace(' ', '-')}"
    return picture(slug, f"{entry.name}, {task.way}-way {task.shot}-shot", figure)


def training_pictures(study: Study) -> Iterator[Picture]:
    for name in dict.fromkeys(entry.experiment for entry in study.entries if entry.runs):
        figure = Figure((9, 2.7))
        loss, validation = figure.subplots(1, 2)
        for number, entry in enumerate(e for e in study.entries if e.experiment == name):
            # With a model for each task there are too many to draw: take the first of each kind.
            firsts = {"-0shot" in run["trained_on"]: run for run in reversed(entry.runs)}
            for zero_shot, run in sorted(firsts.items()):
                epochs, best = range(1, len(run["curve"]) + 1), run["best_epoch"]
                label = ", ".join(filter(None, [entry.setting, run["trained_on"]]))
                style = {
                    "color": f"C{number}",
                    "linestyle": "--" if zero_shot else "-",
                    "linewidth": 1.1,
                }
                accuracy = [point["validation"] for point in run["curve"]]
                loss.plot(epochs, [point["loss"] for point in run["curve"]], label=label, **style)
                validation.plot(epochs, accuracy, **style)
                validation.plot(best, accuracy[best - 1], "o", color=f"C{number}")
        for axes, label in ((loss, "Training loss"), (validation, "Validation accuracy (%)")):
            axes.set(xlabel="Epoch", ylabel=label)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        figure.legend(loc="outside right upper", fontsize=8)
        yield picture(f"training-{name}", name, figure)


def latent_pictures(study: Study) -> Iterator[Picture]:
    """The first paper's Figure 3, by principal components, which keep distances comparable."""
    first_text = [entry.about["text"] for entry in vae_entries(study)][:1]
    entries = [entry for entry in vae_entries(study) if entry.about["text"] in first_text]
    labels = study.episodes.pool.label[plotted_clips(study.episodes)]
    order = list(dict.fromkeys(labels.tolist()))
    ways = sorted({min(way, len(order)) for way in (3, 5)})
    for features in dict.fromkeys(entry.about["features"] for entry in entries):
        own = [entry for entry in entries if entry.about["features"] == features]
        figure = Figure((1.8 + 3.4 * len(own), 2.6 * len(ways)))
        grid = figure.subplots(len(ways), len(own), squeeze=False)
        for (row, column), axes in np.ndenumerate(grid):
            shown, latent = np.isin(labels, order[: ways[row]]), own[column].latent
            assert latent is not None
            centred = np.pad(latent[shown] - latent[shown].mean(0), ((0, 0), (0, 1)))
            points = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
            for number, label in enumerate(order[: ways[row]]):
                style = {"color": f"C{number}", "marker": MARKERS[number], "s": 12, "alpha": 0.75}
                axes.scatter(*points[labels[shown] == label].T, **style)
            axes.set(title=f"{own[column].name}, {ways[row]} classes", xticks=[], yticks=[])
        names = [short(study.classes[label]) for label in order]
        figure.legend(grid[-1, 0].collections, names, loc="outside right upper")
        title = f"Figure 3: test clips in the latent space, {features}"
        yield picture(f"latent-{features}", title, figure, "The first two principal components.")


def styled() -> Any:
    return mpl.rc_context(STYLE)
