"""Published 5-way figures beside ours: the first paper's Table 7, for every benchmark."""

from collections.abc import Iterator

from lowshot.report.accuracy_tables import PROTOCOLS, leading_entries, score_cell
from lowshot.report.blocks import Cell, Table
from lowshot.report.paper_tables import vae_entries
from lowshot.report.study import Study
from lowshot.splits.plan import Task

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


def published_tables(study: Study) -> Iterator[Table]:
    if not (records := PUBLISHED.get(study.dataset["dataset"])):
        return
    rows = [
        [Cell(method, source), Cell("published", PROTOCOLS["ignore"])]
        + [Cell("" if value is None else f"{value:g}") for value in values]
        for method, source, values in records
    ]
    shown = [*leading_entries(study), *vae_entries(study)]
    for entry in (entry for entry in study.entries if entry in shown):
        for rule in sorted(study.episodes.plan.groups, reverse=True):
            scores = [entry.scores.get(Task(5, shot, rule)) for shot in _SHOTS]
            if any(scores):
                cells = [
                    score_cell(score.accuracy, score.gain) if score else Cell("")
                    for score in scores
                ]
                name = Cell(entry.name, "with class text" * entry.about["few_shot_reads_text"])
                rows.append([name, Cell("measured here", PROTOCOLS[rule]), *cells])
    note = "The published figures let support and query clips share a source video."
    if study.dataset["dataset"] == "hvu-ld":
        note += " The paper's class and clip lists are not public, so this HVU-LD is another draw."
    elif not study.split.standard:
        note += " This run does not use the standard class split, so the figures do not compare."
    if study.dataset["missing"]:
        note += " Clips are missing here; see Data."
    header = ["Method", "Figures", *(f"{shot}-shot" for shot in _SHOTS)]
    yield Table(
        "table-7", "Table 7: beside published 5-way results", header, rows, note, text_columns=2
    )
