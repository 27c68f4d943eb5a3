"""The all-class protocols' tables, with those of the second and third papers."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lowshot.report.accuracy_tables import name_cell, score_cell
from lowshot.report.blocks import Cell, Table
from lowshot.report.classes_study import Classified, ClassScore
from lowshot.report.study import Study
from lowshot.splits.folds import Shots

_EMPTY = Cell("")
_TOKEN_HEADS = ("wti", "token-wise", "mean-pooled")
# Top-1 in percent on all classes: the method, its figure, and the shots.
_PUBLISHED: dict[str, list[tuple[str, float, Shots]]] = {
    "hmdb51": [("CLIP B", 43.2, 0), ("SigLIP2 B/16", 42.3, 0)],
    "ucf101": [("CLIP B", 68.9, 0), ("SigLIP2 B/16", 82.0, 0)],
    "kinetics": [("CLIP ViT-B/16 with WTI, fine-tuned on all 400 classes", 84.15, "all")],
}


def shots_name(shots: Shots) -> str:
    return "all examples" if shots == "all" else f"{shots}-shot"


def all_shots(rows: Sequence[Classified]) -> list[Shots]:
    return sorted(
        {k for row in rows for k in row.scores}, key=lambda k: np.inf if k == "all" else k
    )


def _both(score: ClassScore) -> list[Cell]:
    return [score_cell(score.top1, score.gain), score_cell(score.top5) if score.top5 else _EMPTY]


def _number(value: float | None, form: str = ".1f") -> Cell:
    return _EMPTY if value is None or np.isnan(value) else Cell(format(value, form))


def accuracy_tables(study: Study) -> Iterator[Table]:
    rows = study.classified
    for text, given in ((False, "from examples alone"), (True, "with class text")):
        if not (own := [row for row in rows if row.uses_text == text]):
            continue
        used = {row.about["features"] for row in own}
        plain = [
            r
            for r in rows
            if text and r.about["method"] == "prototypes" and r.about["features"] in used
        ]
        shots = all_shots(own)
        for top in ("top1", "top5")[: 1 + (len(own[0].classes) > 5)]:
            body = [
                [
                    name_cell(row),
                    *(
                        _both(row.scores[k])[top == "top5"] if k in row.scores else _EMPTY
                        for k in shots
                    ),
                ]
                for row in plain + own
            ]
            slug, title = f"all-classes-{top}{'-text' * text}", f"Top-{top[-1]} {given}"
            yield Table(
                slug, title, ["Classifier", *map(shots_name, shots)], body, folded=top == "top5"
            )
    if published := _PUBLISHED.get(study.dataset["dataset"]):
        body = [[Cell(name), Cell(shots_name(k)), Cell(f"{top1:g}")] for name, top1, k in published]
        note = "Zero-shot figures are from Table 6 of the Perception Encoder paper."
        yield Table(
            "all-classes-published",
            "Published top-1",
            ["Method", "Protocol", "Published"],
            body,
            note,
            2,
        )
    body = [
        [Cell(name), *(_number(row.scores[row.most].per_class[number]) for row in rows)]
        for number, name in enumerate(rows[0].classes)
    ]
    header = ["Class", *(f"{row.name}, {shots_name(row.most)}" for row in rows)]
    yield Table("all-classes-by-class", "Top-1 for each class", header, body, folded=True)


def other_dataset_tables(study: Study) -> Iterator[Table]:
    body = []
    for row in study.classified:
        if row.other:
            there = row.about["other"]
            counts = f"{len(there['labels'])} clips; {there['shared']} classes are also ours"
            body.append(
                [
                    name_cell(row),
                    Cell(there["name"], counts),
                    Cell(str(len(there["classes"]))),
                    *_both(row.other),
                ]
            )
            cells = [
                [Cell(name), _number(value)]
                for name, value in zip(there["classes"], row.other.per_class, strict=True)
            ]
            title = f"Top-1 for each class of {there['name']}: {row.name}"
            yield Table(
                f"other-{row.entry}-{row.variant}", title, ["Class", "Top-1"], cells, folded=True
            )
    if body:
        header = ["Classifier", "Tested on", "Ways", "Top-1", "Top-5"]
        yield Table(
            "other-dataset", "Trained here, tested on another dataset", header, body, text_columns=2
        )


def _visual_recipe(row: Classified) -> dict[str, Any]:
    recipe = row.about["recipe"]
    while "streams" in recipe:
        recipe = recipe["streams"][0]
    return recipe


def _setup(row: Classified) -> dict[str, str]:
    recipe, about = _visual_recipe(row), row.about
    random = recipe.get("random", ())
    return {
        "Method": about["method"],
        "Encoder": Path(recipe.get("base") or recipe["model"]).name
        + " + streams" * ("streams" in about["recipe"]),
        "Frames": str(recipe["frames"]),
        "Fine-tuned": "yes" if recipe.get("trained_on") else "no",
        **{
            f"{tower.title()} encoder": "random" if tower in random else "pretrained"
            for tower in ("visual", "text")
        },
        "Text": f"{about['wordings']} wordings"
        + ", with tokens" * bool(about["text_recipe"].get("tokens")),
        "RandAugment": f"{about['views']} views" if about["views"] else "none",
    }


def _ablation(
    rows: list[Classified], slug: str, title: str, varied: Sequence[str]
) -> Iterator[Table]:
    """The largest set of entries that differ in these settings and in no other."""
    sets: dict[str, list[Classified]] = {}
    for row in rows:
        fixed = [value for key, value in _setup(row).items() if key not in varied]
        sets.setdefault(str([fixed, row.options, row.most]), []).append(row)
    own = max(
        sets.values(),
        key=lambda same: len({str([_setup(row)[key] for key in varied]) for row in same}),
        default=[],
    )
    if len({str([_setup(row)[key] for key in varied]) for row in own}) > 1:
        body = []
        for row in own:
            score = row.scores[row.most]
            cells = [
                score_cell(score.top1, row.paired(own[0], row.most)),
                _both(score)[1],
                _number(row.validation(row.most)),
            ]
            body.append([Cell(row.name), *(Cell(_setup(row)[key]) for key in varied), *cells])
        note = (
            f"With {shots_name(own[0].most)}. Δ is the paired difference from the first row. "
            "Choose by validation, not by test."
        )
        yield Table(
            slug,
            title,
            ["Classifier", *varied, "Top-1", "Top-5", "Validation"],
            body,
            note,
            1 + len(varied),
        )


def wti_tables(study: Study) -> Iterator[Table]:
    rows = [row for row in study.classified if row.about["method"] in _TOKEN_HEADS]
    yield from _ablation(rows, "wti-interaction", "WTI beside its ablations", ["Method"])
    towers = ["Visual encoder", "Text encoder"]
    yield from _ablation(rows, "wti-table-2", "Table 2: pretrained against random encoders", towers)
    yield from _ablation(
        rows, "wti-table-3", "Table 3: prompts and augmentation", ["Text", "RandAugment"]
    )
    yield from _ablation(rows, "wti-table-4", "Table 4: encoders and frames", ["Encoder", "Frames"])


def cost_table(study: Study) -> Iterator[Table]:
    body = [
        [
            Cell(name),
            Cell(cost["runtime"]),
            _number(cost["gflops"]),
            _number(cost["clips"] / cost["seconds"], ".2f"),
        ]
        for name, cost in study.costs.items()
        if cost["clips"]
    ]
    if body:
        note = (
            "As measured when the clips were last extracted, with decoding. A multiplication "
            "with its addition is one FLOP."
        )
        yield Table(
            "costs",
            "The cost of features",
            ["Features", "Runtime", "GFLOPs a clip", "Clips a second"],
            body,
            note,
            2,
        )


def shand_tables(study: Study) -> Iterator[Table]:
    nets = [row for row in study.classified if row.about["method"] == "resnext"]
    if not nets:
        return
    body = []
    for row in study.classified:
        if row.variant >= 0 and row.most != 0:
            seconds = np.mean([run["seconds"] for run in row.runs(row.most)])
            reads = (
                row.options["descriptor"]
                if row.about["recipe"]["kind"] == "pose"
                else row.about["features"]
            )
            body.append(
                [
                    name_cell(row),
                    Cell(reads),
                    Cell(shots_name(row.most)),
                    _both(row.scores[row.most])[0],
                    _number(seconds),
                ]
            )
    header = ["Classifier", "Input", "Protocol", "Top-1", "Seconds a fold"]
    note = "The time is for training and testing, without extraction."
    yield Table(
        "shand-inputs", "Tables 1 to 3: inputs, methods and training cost", header, body, note, 3
    )

    def without_transfer(row: Classified) -> Classified | None:
        wanted = row.about["features"], row.options | {"transfer": "none"}
        return next((own for own in nets if (own.about["features"], own.options) == wanted), None)

    pairs = [
        (row, alone)
        for row in nets
        if row.options["transfer"] != "none" and (alone := without_transfer(row))
    ]
    if pairs:
        shots = all_shots([row for row, _ in pairs])
        shown = {own: alone for row, alone in pairs for own in (alone, row)}
        body = [
            [
                Cell(row.name),
                *(
                    score_cell(row.scores[k].top1, row.paired(alone, k))
                    if k in row.scores
                    else _EMPTY
                    for k in shots
                ),
            ]
            for row, alone in shown.items()
        ]
        note = (
            "Δ is the paired difference from no transfer. With shuffled text, sentences have the "
            "wrong classes: only a gain beyond that one comes from their meaning."
        )
        yield Table(
            "shand-transfer",
            "The effect of transfer from text",
            ["Classifier", *map(shots_name, shots)],
            body,
            note,
        )
