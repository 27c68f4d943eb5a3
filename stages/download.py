"""Fill the dataset's folder, and write its manifest."""

from pathlib import Path

from _stage import run

from lowshot.datasets.download import download
from lowshot.datasets.manifest import read_manifest
from lowshot.datasets.params import DownloadParams
from lowshot.workspace.downloads import download_folder
from lowshot.workspace.params import Params


def main(params: Params, selection: Path, out: Path) -> None:
    folder = download_folder(params)
    download(read_manifest(selection), params.section("download", DownloadParams), folder, out)


if __name__ == "__main__":
    run(main)
