"""What the report says, and in which order."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from lowshot.report import figures, tables
from lowshot.report.blocks import Cell, Chapter, Table, number_cell
from lowshot.report.conclusion import caveats, conclusion
from lowshot.report.drawing import Painter
from lowshot.report.mistakes import mistakes_chapter
from lowshot.report.papers import shand, ss_cada_vae, wti
from lowshot.report.papers.published import published_tables
from lowshot.report.pose import pose_chapter
from lowshot.report.scores import Comparison
from lowshot.report.study import Study

_SET_NAMES = {"train": "training", "val": "validation", "test": "test"}


def _results(painter: Painter, main: Comparison) -> Chapter:
    """One protocol on one dataset, with its further ways and group rules."""
    study, is_episodes = painter.study, main.kind == "episodes"
    same = [c for c in study.comparisons if (c.kind, c.dataset) == (main.kind, main.dataset)]
    same = same if is_episodes else [main]
    found = [table for comparison in same for table in tables.accuracy_tables(comparison)]
    found += tables.extra_tables(main)
    found += [tables.sweep_table(main, method) for method in main.chosen if method.swept]
    found += tables.seed_tables(main)
    title, description = main.title, main.description
    if is_episodes:
        title = f"Episodes of {main.dataset or 'the test classes'}"
        description = description if main.dataset else f"{study.split.note} {description}"
    pictures = [figures.shots_picture(painter, main)] if main.shots[1:] else []
    return Chapter(title, [description, *caveats(main)], found, pictures)


def _wording_tables(study: Study) -> Iterator[Table]:
    for name, text in study.texts.items():
        wordings: dict[str, list[str]] = {}
        for row in np.flatnonzero(text.clip_id == ""):
            wordings.setdefault(text.label[row], []).append(text.text[row])
        if rows := [[Cell(label), Cell(" / ".join(words))] for label, words in wordings.items()]:
            title = f"What the text encoder read for each class: {name}"
            note = "A language model wrote the descriptions." * (name in study.model_written)
            yield Table(f"text-{name}", title, ["Class", "Wordings"], rows, note, 2, folded=True)


def _data(study: Study) -> Chapter:
    meta_set = dict(zip((c.label for c in study.split.clips), study.split.meta_set, strict=True))
    clips = Counter(clip.label for clip in study.clips)
    groups = Counter(label for label, _ in {(clip.label, clip.group) for clip in study.clips})
    skipped = Counter(clip.label for clip, _ in study.skipped)
    missing = {name: total - found for name, (found, total) in study.dataset["missing"].items()}
    rows = [
        [Cell(name), Cell(_SET_NAMES.get(meta_set.get(name, ""), "unused"))]
        + [number_cell(counts.get(name, 0), "d") for counts in (clips, groups, skipped, missing)]
        for name in sorted({*clips, *skipped, *missing})
    ]
    header = ["Class", "Set", "Clips", "Source groups", "Skipped", "Missing"]
    found = [Table("dataset", "Classes", header, rows, text_columns=2, folded=len(rows) > 20)]
    paragraphs = [] if study.skipped else ["No clip was skipped."]
    if missing:
        paragraphs.append(
            f"{sum(missing.values())} clips of the dataset are missing, in {len(missing)} classes."
        )
    if rows := [[Cell(c.clip_id), Cell(c.label), Cell(cause)] for c, cause in study.skipped]:
        header = ["Clip", "Class", "Cause"]
        found.insert(0, Table("skipped", "Skipped clips", header, rows, "", 3, len(rows) > 20))
    if rows := [
        [Cell(name), Cell(cost["runtime"]), number_cell(cost["gflops"]), number_cell(rate, ".2f")]
        for name, cost in study.costs.items()
        if (rate := cost["clips"] and cost["clips"] / cost["seconds"])
    ]:
        note = (
            "As measured when the clips were last extracted, with decoding. A multiplication "
            "with its addition is one FLOP."
        )
        header = ["Features", "Runtime", "GFLOPs a clip", "Clips a second"]
        found.append(Table("costs", "The cost of features", header, rows, note, 2))
    return Chapter("Data", paragraphs, [*found, *_wording_tables(study)])


def chapters(painter: Painter) -> list[Chapter]:
    study = painter.study
    shown = [comparison for comparison in study.comparisons if comparison.is_main]
    with painter.styled():
        found = [
            conclusion(study),
            *(_results(painter, comparison) for comparison in shown),
            mistakes_chapter(painter),
            Chapter(
                "Accuracy by class",
                ["In a matrix, each row is a true class, in percent of its test clips."],
                [tables.class_table(comparison) for comparison in shown],
                [
                    figures.confusion_picture(painter, comparison, method)
                    for comparison in study.main[:1]
                    for method in comparison.chosen
                ],
            ),
            Chapter(
                "Training",
                [
                    "Each line is one seed or fold, and a dot marks the epoch that was kept. A "
                    "loss can rise while the weights of its terms are being raised."
                ],
                pictures=[p for c in study.main for p in figures.training_pictures(painter, c)],
            ),
            Chapter("Beside published results", tables=list(published_tables(study))),
            *(paper.chapter(painter) for paper in (ss_cada_vae, wti, shand)),
            pose_chapter(painter),
            _data(study),
        ]
    return [chapter for chapter in found if chapter.tables or chapter.pictures]
