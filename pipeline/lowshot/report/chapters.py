"""What the report says, and in which order."""

from collections import Counter

from lowshot.report import classes_tables, explanations, figures
from lowshot.report.accuracy_tables import accuracy_tables, class_table, leading_entries
from lowshot.report.blocks import Cell, Chapter, Table
from lowshot.report.coverage import coverage_tables
from lowshot.report.paper_tables import paper_tables
from lowshot.report.published import published_tables
from lowshot.report.study import Study

DEMO_NOTICE = (
    "Demo: these clips are generated drawings. The figures show that the pipeline works, and say "
    "nothing about accuracy on real video."
)
_SET_NAMES = {"train": "training", "val": "validation", "test": "test"}


def summary(study: Study) -> str:
    classes, groups = ({getattr(clip, name) for clip in study.clips} for name in ("label", "group"))
    skipped = f" {len(study.skipped)} more were skipped." if study.skipped else ""
    counts = f"{len(study.clips)} clips of {len(classes)} classes, in {len(groups)} source groups."
    return counts + skipped


def _results(study: Study) -> Chapter:
    stored, plan = study.episodes, study.episodes.plan
    count = len(stored.of(plan.tasks[0]))
    protocol = (
        f"{study.split.note} Every method is scored on the same {count // stored.trials} episodes "
        f"x {stored.trials} trials of the test classes, with {plan.queries} queries a class."
    )
    reading = (
        "Accuracy is in percent, ± a 95% interval over source groups. Δ is the paired difference "
        "from prototypes on the same features (with one example, for zero-shot); it is coloured "
        "where its interval leaves out zero."
    )
    paragraphs = [" ".join([protocol, *stored.notes]), reading]
    if plan.text_clips and any(entry.about["reads_support_text"] for entry in study.entries):
        paragraphs.append(
            f"With tags as text, a zero-shot class is described by the tags of {plan.text_clips} "
            "support clips, whose frames are not seen. Queries are frames alone."
        )
    return Chapter(
        "Results", paragraphs, list(accuracy_tables(study)), [figures.shots_picture(study)]
    )


def _all_classes(study: Study) -> Chapter:
    if not study.classified:
        return Chapter("")
    about, seeds = (
        study.classified[-1].about,
        len(study.classified[0].scores[study.classified[0].most].right),
    )
    how = (
        "Tests are the official split's."
        if about["official"]
        else f"Each source group is tested once, in {about['folds']}-fold cross-validation."
    )
    protocol = (
        f"Every clip is told among all {len(study.classified[0].classes)} classes. {how} Figures "
        "are "
        f"means over {seeds} seed{'s' * (seeds > 1)}. A method that trains learns from the "
        "examples, and picks its "
        "epoch on further clips that are no test clips."
    )
    notes = dict.fromkeys(row.about["note"] for row in study.classified)
    tables = [*classes_tables.accuracy_tables(study), *classes_tables.other_dataset_tables(study)]
    return Chapter(
        "All classes at once",
        [" ".join([protocol, *notes])],
        tables,
        [explanations.shots_picture(study)],
    )


def _pose(study: Study) -> Chapter:
    tables = [table for name, pose in study.poses.items() for table in coverage_tables(name, pose)]
    pictures = [
        explanations.skeleton_picture(study, name, pose) for name, pose in study.poses.items()
    ]
    written = [
        "The demo's sentences about its classes were written by a language model."
    ] * study.is_demo
    return Chapter(
        "Pose and SHAND",
        written,
        [*classes_tables.shand_tables(study), *tables],
        [*pictures, *explanations.explanations(study, "resnext")],
    )


def _data(study: Study) -> Chapter:
    meta_set = {
        clip.label: own for clip, own in zip(study.split.clips, study.split.meta_set, strict=True)
    }
    clips = Counter(clip.label for clip in study.clips)
    groups = Counter(label for label, _ in {(clip.label, clip.group) for clip in study.clips})
    skipped = Counter(clip.label for clip, _ in study.skipped)
    missing = {
        name: expected - found for name, (found, expected) in study.dataset["missing"].items()
    }
    rows = [
        [Cell(name), Cell(_SET_NAMES.get(meta_set.get(name, ""), "unused"))]
        + [Cell(str(counts.get(name, 0))) for counts in (clips, groups, skipped, missing)]
        for name in sorted({*clips, *skipped, *missing})
    ]
    header = ["Class", "Set", "Clips", "Source groups", "Skipped", "Missing"]
    tables = [Table("dataset", "Classes", header, rows, text_columns=2, folded=len(rows) > 20)]
    paragraphs = [] if study.skipped else ["No clip was skipped."]
    if missing:
        paragraphs.append(
            f"{sum(missing.values())} clips of the dataset are missing, in {len(missing)} classes."
        )
    if study.skipped:
        rows = [
            [Cell(clip.clip_id), Cell(clip.label), Cell(cause)] for clip, cause in study.skipped
        ]
        header = ["Clip", "Class", "Cause"]
        tables.insert(
            0,
            Table("skipped", "Skipped clips", header, rows, text_columns=3, folded=len(rows) > 20),
        )
    return Chapter("Data", paragraphs, [*tables, *classes_tables.cost_table(study)])


def chapters(study: Study) -> list[Chapter]:
    with figures.styled():
        found = [
            _results(study),
            Chapter(
                "The SS-CADA-VAE paper's tables",
                ["Numbered as in the paper. Gamma 0 is its baseline, gamma 1 its own model."],
                [*paper_tables(study), *published_tables(study)],
                list(figures.latent_pictures(study)),
            ),
            _all_classes(study),
            Chapter(
                "Weighted token-wise interaction",
                [],
                list(classes_tables.wti_tables(study)),
                list(explanations.explanations(study, "wti")),
            ),
            _pose(study),
            Chapter(
                "Confusions",
                ["Each row is a true class, in percent of its queries."],
                [class_table(study)],
                [figures.confusion_picture(study, entry) for entry in leading_entries(study)],
            ),
            Chapter(
                "Training",
                ["A dot marks the epoch that was kept. The loss rises as its weights do."],
                pictures=list(figures.training_pictures(study)),
            ),
            _data(study),
        ]
    return [chapter for chapter in found if chapter.tables or chapter.pictures]
