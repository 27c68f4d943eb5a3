"""Look at what DVC does not track: the videos, the models that params name, and the code."""

from pathlib import Path

from _stage import run

from lowshot.datasets.ingest import ingest
from lowshot.datasets.manifest import read_manifest
from lowshot.datasets.params import IngestParams
from lowshot.store.foreign import names_features, read_foreign
from lowshot.workspace.code import write_code_hashes
from lowshot.workspace.downloads import current_videos
from lowshot.workspace.params import Params
from lowshot.workspace.pinning import write_pins


def main(params: Params, manifest: Path, clips: Path, pins: Path, code: Path) -> None:
    settings = params.section("ingest", IngestParams)
    videos = current_videos(params)  # First, since the pins cover the demo's keypoints.
    write_pins(params, pins)
    write_code_hashes(params, code)
    given = read_foreign(videos)[0] if names_features(videos) and videos.is_file() else None
    ingest(settings, videos, read_manifest(manifest), clips, given)


if __name__ == "__main__":
    run(main)
