"""The `select` stage: choose the dataset's clips.

A script named select.py would hide Python's own module of that name from the other stages.
"""

from pathlib import Path

from _stage import run

from lowshot.datasets.params import DownloadParams, IngestParams
from lowshot.workspace.params import Params
from lowshot.workspace.selection import select


def main(params: Params, out: Path) -> None:
    videos = params.section("ingest", IngestParams).videos
    select(params.section("download", DownloadParams), videos, out)


if __name__ == "__main__":
    run(main)
