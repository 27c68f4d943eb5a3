"""Writing the report's files."""

from pathlib import Path

from lowshot.base.files import atomic, write_text
from lowshot.base.sheets import write_sheet
from lowshot.base.templates import render
from lowshot.report.chapters import DEMO_NOTICE, chapters, summary
from lowshot.report.metrics import write_all_results, write_metrics, write_plot_data
from lowshot.report.study import Study


def write_report(study: Study, out: Path) -> None:
    content = chapters(study)
    with atomic(out / "tables") as tables, atomic(out / "figures") as figures:
        figures.mkdir()
        write_all_results(study, tables / "results.csv")
        for chapter in content:
            for table in chapter.tables:
                rows = [
                    [f"{c.text} ({c.detail})" if c.detail else c.text for c in row]
                    for row in table.rows
                ]
                write_sheet(tables / f"{table.slug}.csv", table.header, rows)
            for picture in chapter.pictures:
                (figures / f"{picture.slug}.png").write_bytes(picture.png)
    write_plot_data(study, out / "plots")
    write_metrics(study, out / "metrics.json")
    values = {
        "title": study.dataset["videos"],
        "summary": summary(study),
        "notice": DEMO_NOTICE if study.is_demo else "",
        "chapters": content,
    }
    for name in ("report.md", "index.html"):
        write_text(out / name, render(Path(__file__).parent / "templates" / name, values))
