"""Writing the report's files."""

from pathlib import Path

from lowshot.base.files import atomic, write_text
from lowshot.base.templates import render
from lowshot.report.chapters import chapters
from lowshot.report.conclusion import notices
from lowshot.report.drawing import Painter
from lowshot.report.exports import TEMPLATES, export, file_name
from lowshot.report.metrics import write_metrics, write_plot_data
from lowshot.report.mistakes import write_clip_scores
from lowshot.report.study import Study


def _summary(study: Study) -> str:
    classes, groups = ({getattr(clip, name) for clip in study.clips} for name in ("label", "group"))
    skipped = f" {len(study.skipped)} more were skipped." if study.skipped else ""
    counts = f"{len(study.clips)} clips of {len(classes)} classes, in {len(groups)} source groups."
    return counts + skipped


def write_report(study: Study, out: Path) -> None:
    content = chapters(painter := Painter(study, out / "figures"))
    with atomic(out / "tables") as tables, atomic(out / "figures") as figures:
        figures.mkdir()
        painter.renderer.write_index(figures)
        write_metrics(study, tables, out / "metrics.json")
        for comparison in (c for c in study.comparisons if c.is_main and c.clip_ids):
            write_clip_scores(comparison, tables / f"{file_name(comparison.slug)}-clips.parquet")
        for chapter in content:
            for table in chapter.tables:
                for suffix in ("csv", "tex"):
                    export(table, tables / f"{file_name(table.slug)}.{suffix}")
            for picture in chapter.pictures:
                for suffix, image in (("png", picture.png), ("pdf", picture.pdf)):
                    if image:
                        (figures / f"{file_name(picture.slug)}.{suffix}").write_bytes(image)
    write_plot_data(study, out / "plots")
    values = {
        "title": study.dataset["videos"],
        "summary": _summary(study),
        "notices": list(notices(study)),
        "chapters": content,
        "colours": painter.colours,
        "file_name": file_name,
    }
    for name in ("report.md", "index.html"):
        write_text(out / name, render(TEMPLATES / name, values))
