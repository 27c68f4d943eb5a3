"""`lowshot videos`: telling a workspace where its videos are, or having it download them."""

from pathlib import Path

from lowshot.base.errors import LowshotError
from lowshot.datasets.download import claim
from lowshot.datasets.params import DownloadParams, IngestParams
from lowshot.workspace.local import locate, set_place
from lowshot.workspace.params import Params
from lowshot.workspace.setup import run_dvc


def manage_videos(path: Path | None, *, download: bool) -> Path:
    params = Params()
    videos = params.section("ingest", IngestParams).videos
    if download and not params.section("download", DownloadParams).serves(videos):
        raise LowshotError(f"lowshot cannot download {videos}. Give the path of a copy instead.")
    if path is not None:
        if not (download or path.exists()):
            raise LowshotError(f"{path} does not exist.")
        set_place(videos, path)
    if download:
        claim(locate(videos))
        run_dvc(Path(), "repro", "--force", "--single-item", "download")
    return locate(videos).absolute()
