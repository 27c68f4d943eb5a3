"""Write the tables, plots and page for the entries that params.yaml lists now."""

from pathlib import Path

from _stage import run

from lowshot.base.console import say
from lowshot.base.records import read_record
from lowshot.datasets.descriptions import SHIPPED
from lowshot.report.study import Listed, load_study
from lowshot.report.writing import write_report
from lowshot.workspace.local import videos_root
from lowshot.workspace.params import Params
from lowshot.workspace.pins import text_entries


def main(params: Params, artifacts: Path, out: Path) -> None:
    # DVC leaves the outs of removed entries in their folders.
    listed = Listed(
        params.names("experiments"),
        params.names("classifiers"),
        params.names("features"),
        params.names("pose"),
        read_record(artifacts / "pins.json").get("report", {}).get("baseline"),
        [name for name, entry in text_entries(params).items() if entry.descriptions in SHIPPED],
    )
    write_report(load_study(artifacts, listed, videos_root(params)), out)
    say(f"The report is {out / 'index.html'}.")


if __name__ == "__main__":
    run(main)
