"""Published figures beside ours: the first paper's Table 7, for every benchmark."""

from collections.abc import Iterator

from lowshot.report.blocks import Cell, Table, number_cell
from lowshot.report.papers.ss_cada_vae import vae_methods
from lowshot.report.protocols import GROUP_RULES
from lowshot.report.study import Study
from lowshot.report.tables import given, name_cell, score_cells, shots_name
from lowshot.splits.folds import Shots

_SHOTS = (1, 3, 5, 10)
_PAPER = "SS-CADA-VAE paper, Table {}"
_TUNED = "arXiv 2512.11340; fine-tuned CLIP with class names"

# method, source, and the accuracy at each of the shots
PUBLISHED: dict[str, list[tuple[str, str, tuple[float | None, ...]]]] = {
    "hmdb51": [
        ("OTAM", _PAPER.format(7), (54.5, 65.7, 68.0, None)),
        ("HyRSM", _PAPER.format(7), (60.3, 71.7, 76.0, None)),
        ("STRM", _PAPER.format(7), (None, None, 81.3, None)),
        ("FSVC-ATA", _PAPER.format(7), (65.78, None, 82.27, None)),
        ("CADA-VAE, ViT", _PAPER.format(7), (42.92, 64.47, 71.55, 79.02)),
        ("SS-CADA-VAE, ViT", _PAPER.format(7), (60.01, 75.47, 84.87, 89.14)),
        ("CLIP-FSAR", _TUNED, (77.1, None, 87.7, None)),
        ("TS-FSAR", _TUNED, (85.0, None, 88.9, None)),
    ],
    "ucf101": [
        ("CLIP-FSAR", _TUNED, (97.0, None, 99.1, None)),
        ("TS-FSAR", _TUNED, (98.7, None, 99.3, None)),
    ],
    "kinetics": [
        ("CLIP-FSAR", _TUNED, (94.8, None, 95.4, None)),
        ("TS-FSAR", _TUNED, (96.3, None, 96.6, None)),
    ],
    "hvu-ld": [
        ("CADA-VAE, DenseNet201", _PAPER.format(3), (51.42, 71.38, 77.25, 82.88)),
        ("SS-CADA-VAE, DenseNet201", _PAPER.format(3), (57.28, 76.23, 81.22, 85.03)),
        ("CADA-VAE, ViT", _PAPER.format(3), (65.59, 82.30, 85.97, 88.51)),
        ("SS-CADA-VAE, ViT", _PAPER.format(3), (71.05, 84.89, 87.81, 89.85)),
    ],
}
# Top-1 in percent on all classes: the method, its figure, and the shots.
_ON_ALL_CLASSES: dict[str, list[tuple[str, float, Shots]]] = {
    "hmdb51": [("CLIP B", 43.2, 0), ("SigLIP2 B/16", 42.3, 0)],
    "ucf101": [("CLIP B", 68.9, 0), ("SigLIP2 B/16", 82.0, 0)],
    "kinetics": [("CLIP ViT-B/16 with WTI, fine-tuned on all 400 classes", 84.15, "all")],
}


def _five_way_table(study: Study) -> Table:
    rows = [
        [Cell(method, source), Cell("published", GROUP_RULES["ignore"])]
        + [number_cell(value, "g") for value in values]
        for method, source, values in PUBLISHED[study.benchmark]
    ]
    for rule in ("ignore", "disjoint"):
        if comparison := study.test("episodes", 5, rule):
            shown = [*comparison.chosen, *vae_methods(comparison)]
            for method in (m for m in comparison.methods if m in shown and m.fewest):
                inputs = given(1, method.uses_text(1), method.about["transductive"])
                names = (
                    name_cell(comparison, method, inputs),
                    Cell("measured here", GROUP_RULES[rule]),
                )
                rows.append([*names, *score_cells(method, _SHOTS)])
    note = "The published figures let support and query clips share a source video."
    if study.benchmark == "hvu-ld":
        note += " The paper's class and clip lists are not public, so this HVU-LD is another draw."
    elif not study.split.standard:
        note += " This run does not use the standard class split, so the figures do not compare."
    if study.dataset["missing"]:
        note += " Some clips are missing here; see Data."
    header = ["Method", "Figures", *map(shots_name, _SHOTS)]
    return Table("table-7", "Table 7: beside published 5-way results", header, rows, note, 2)


def published_tables(study: Study) -> Iterator[Table]:
    if study.benchmark in PUBLISHED:
        yield _five_way_table(study)
    if (records := _ON_ALL_CLASSES.get(study.benchmark)) and study.test("classes"):
        rows = [[Cell(name), Cell(shots_name(k)), number_cell(v, "g")] for name, v, k in records]
        note = "Zero-shot figures are from Table 6 of the Perception Encoder paper."
        title, header = "Published top-1 on all classes", ["Method", "Examples", "Published"]
        yield Table("all-classes-published", title, header, rows, note, 2)
