"""The ablations of weighted token-wise interaction, and what it weighted in a clip."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from lowshot.report.blocks import DELTA_NOTE, Cell, Chapter, Picture, Table, number_cell, score_cell
from lowshot.report.drawing import NO_FRAMES, WIDTH, Painter
from lowshot.report.papers.explained import Explained, explained
from lowshot.report.scores import Method
from lowshot.report.tables import shots_name
from lowshot.video.sampling import Sample

_HEADS = ("wti", "token-wise", "mean-pooled")
_ABLATIONS = {
    "interaction": ("WTI beside its ablations", ["Head"]),
    "table-2": ("Table 2: pretrained against random encoders", ["Visual encoder", "Text encoder"]),
    "table-3": ("Table 3: prompts and augmentation", ["Text", "RandAugment"]),
    "table-4": ("Table 4: encoders and frames", ["Encoder", "Frames"]),
}
_FRAMES, _TOKENS = 8, 10  # at most, in the picture


def _setup(method: Method) -> dict[str, str]:
    about, recipe = method.about, method.about["recipe"]
    while "streams" in recipe:
        recipe = recipe["streams"][0]
    encoder = Path(recipe.get("base") or recipe.get("model") or about["features"]).name
    return {
        "Head": about["method"],
        "Encoder": encoder + " + streams" * ("streams" in about["recipe"]),
        "Frames": str(recipe.get("frames", "")),
        "Fine-tuned": "yes" if recipe.get("trained_on") else "no",
        **{
            f"{tower.title()} encoder": "random"
            if tower in recipe.get("random", ())
            else "pretrained"
            for tower in ("visual", "text")
        },
        "Text": f"{about['wordings']} wordings"
        + ", with tokens" * bool(about["text_recipe"].get("tokens")),
        "RandAugment": f"{about['views']} views" if about["views"] else "none",
    }


def _ablation(
    methods: list[Method], slug: str, title: str, varied: Sequence[str]
) -> Iterator[Table]:
    """The largest set of entries that differ in these settings and in no other."""

    def settings(same: list[Method]) -> int:
        return len({tuple(_setup(method)[key] for key in varied) for method in same})

    sets: dict[str, list[Method]] = {}
    for method in methods:
        fixed = [value for key, value in _setup(method).items() if key not in varied]
        sets.setdefault(str([fixed, method.options, method.most]), []).append(method)
    if settings(same := max(sets.values(), key=settings, default=[])) < 2:
        return
    shots, rows = same[0].most, []
    for method in same:
        score, top5 = method.scores[shots], method.scores[shots].extras.get("top5")
        rows.append(
            [
                Cell(method.name, entry=method.entry),
                *(Cell(_setup(method)[key]) for key in varied),
                score_cell(score.accuracy, score.versus(same[0].scores[shots])),
                score_cell(top5) if top5 else Cell(),
                number_cell(method.validation),
            ]
        )
    note = f"With {shots_name(shots)}. {DELTA_NOTE.format('the first row')} Choose by validation."
    header = ["Method", *varied, "Top-1", "Top-5", "Validation"]
    yield Table(f"wti-{slug}", title, header, rows, note, 1 + len(varied))


def _top_tokens(case: Explained) -> np.ndarray:
    return np.sort(np.argsort(-case.arrays["token_weights"], kind="stable")[:_TOKENS])


def _draw_weights(
    cases: list[Explained], samples: list[Sample | None], tokens: list[list[str]], colour: str
) -> Figure:
    figure = Figure((1.3 * WIDTH, 2.4 * len(cases)))
    parts = figure.subfigures(len(cases), squeeze=False).flat
    for part, case, sample, names in zip(parts, cases, samples, tokens, strict=True):
        of_frames, of_tokens = case.arrays["frame_weights"], case.arrays["token_weights"]
        frames, top = len(of_frames), _top_tokens(case)
        grid = part.subplots(3, 2, width_ratios=(7, 1), height_ratios=(0.8, 0.5, 1.6), sharex="col")
        (strip, bars, cosines), words = grid[:, 0], grid[2, 1]
        for unused in (strip, *grid[:2, 1]):
            unused.set_axis_off()
        if sample:
            width = frames / min(frames, _FRAMES)
            for left in np.arange(0, frames, width):
                extent = (left - 0.5, left + width - 0.5, 0, 1)
                strip.imshow(sample.frames[int(left + width / 2)], extent=extent, aspect="auto")
        strip.set_title(case.title, loc="left")
        bars.bar(range(frames), of_frames, color=colour)
        bars.set_ylabel("Weight")
        cosines.imshow(case.arrays["cosines"][top], cmap="Blues", aspect="auto")
        cosines.set_yticks(range(len(top)), names, size=7)
        cosines.set(xlim=(-0.5, frames - 0.5), xticks=[])
        words.barh(range(len(top)), of_tokens[top], color=colour)
        words.set(ylim=(len(top) - 0.5, -0.5), yticks=[], xlabel="Weight")
    return figure


def _weights_picture(painter: Painter, method: Method, cases: list[Explained]) -> Picture:
    samples = [painter.frames(case.clip, len(case.arrays["frame_weights"])) for case in cases]
    tokens = [[painter.text(case.tokens[n], 40) for n in _top_tokens(case)] for case in cases]
    draw = partial(_draw_weights, cases, samples, tokens, painter.colours[method.entry])
    note = (
        "Test clips against their true class. Bars are the weights of frames and of tokens, and "
        "darker cells are higher cosines."
    ) + f" {NO_FRAMES}" * (not all(samples))
    title = f"Which frames and words {method.name} weighted"
    return painter.picture(f"weights-{method.entry}", title, draw, note)


def chapter(painter: Painter) -> Chapter:
    methods = [m for m in painter.study.methods("classes") if m.about["method"] in _HEADS]
    tables = [t for slug, what in _ABLATIONS.items() for t in _ablation(methods, slug, *what)]
    pictures = [_weights_picture(painter, *found)] if (found := explained(painter, "wti")) else []
    return Chapter("The WTI paper", [], tables, pictures)
