"""Validate the params before any encoder runs. The out is constant, so it reruns nothing."""

from pathlib import Path

from _stage import run

from lowshot.base.files import write_text
from lowshot.datasets.clips import read_usable
from lowshot.splits.meta import read_split
from lowshot.workspace.check import check_workspace
from lowshot.workspace.params import Params


def main(params: Params, samples: Path, split: Path, pins: Path, out: Path) -> None:
    check_workspace(params, read_usable(samples), read_split(split), pins)
    write_text(out, "ok\n")


if __name__ == "__main__":
    run(main)
