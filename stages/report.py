"""Write the tables, plots and page for the experiments that params.yaml lists now."""

from pathlib import Path

from _stage import run

from lowshot.base.console import say
from lowshot.report.study import load_study
from lowshot.report.writing import write_report
from lowshot.workspace.params import Params


def main(
    params: Params,
    clips: Path,
    samples: Path,
    split: Path,
    episodes: Path,
    results: Path,
    out: Path,
) -> None:
    # DVC leaves the results of removed experiments in the folder.
    files = {name: results / f"{name}.safetensors" for name in params.names("experiments")}
    write_report(load_study(clips, samples, split, episodes, files), out)
    say(f"The report is {out / 'index.html'}.")


if __name__ == "__main__":
    run(main)
