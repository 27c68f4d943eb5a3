"""Fill the dataset's folder, and write its manifest."""

from pathlib import Path

from _stage import run

from lowshot.datasets.download import DownloadParams, download
from lowshot.datasets.ingest import IngestParams
from lowshot.workspace.local import locate
from lowshot.workspace.params import Params


def main(params: Params, out: Path) -> None:
    videos = params.section("ingest", IngestParams).videos
    download(params.section("download", DownloadParams), videos, locate(videos), out)


if __name__ == "__main__":
    run(main)
