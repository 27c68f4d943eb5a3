"""Writing the report's files."""

import base64
import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from lowshot.base.files import atomic, write_text
from lowshot.base.sheets import write_sheet
from lowshot.report.chapters import DEMO_NOTICE, chapters, summary
from lowshot.report.metrics import write_all_results, write_metrics, write_plot_data
from lowshot.report.study import Study


def _as_markdown(text: str) -> str:
    """Users' text stays text: no tags, links or emphasis, and no break in a table."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["md"] = _as_markdown
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    return environment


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
        write_text(out / name, _environment().get_template(name).render(values) + "\n")
