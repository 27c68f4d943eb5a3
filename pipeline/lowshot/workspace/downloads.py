"""Which folder a download fills, and keeping the demo's folder in step with params.yaml."""

from pathlib import Path

from lowshot.datasets.demo.drawn import holds_another_demo, holds_demo
from lowshot.datasets.params import DownloadParams, IngestParams
from lowshot.workspace.local import locate
from lowshot.workspace.params import PARAMS, Params
from lowshot.workspace.temporary import real_workspace, start_own_version


def _demo(params: Params) -> DownloadParams | None:
    download = params.section("download", DownloadParams)
    is_used = download.serves(params.section("ingest", IngestParams).videos)
    return download if is_used and download.dataset == "demo" else None


def download_folder(params: Params) -> Path:
    """A public dataset only ever gains files, so all experiments share the real workspace's folder.

    A demo replaces the one before it, so an experiment with other settings draws its own.
    """
    videos = params.section("ingest", IngestParams).videos
    real = real_workspace()
    demo = _demo(params)
    if (
        real
        and demo
        and not holds_demo(locate(videos), demo)
        and demo != _demo(Params(real / PARAMS))
    ):
        start_own_version(Path(videos))
    return locate(videos)


def current_videos(params: Params) -> Path:
    """Where the videos are. DVC does not restore the demo's drawings when the branch changes."""
    videos = params.section("ingest", IngestParams).videos
    if (demo := _demo(params)) and holds_another_demo(locate(videos), demo):
        from lowshot.datasets.download import draw_demo

        draw_demo(download_folder(params), demo)
    return locate(videos)
