"""Look at what DVC does not track: the videos, and the models that params name."""

from pathlib import Path

from _stage import run

from lowshot.datasets.ingest import ingest
from lowshot.datasets.manifest import read_manifest
from lowshot.datasets.params import IngestParams
from lowshot.workspace.local import locate
from lowshot.workspace.params import Params
from lowshot.workspace.pinning import write_pins


def main(params: Params, manifest: Path, clips: Path, pins: Path) -> None:
    own = params.section("ingest", IngestParams)
    write_pins(params, pins)
    ingest(own, locate(own.videos), read_manifest(manifest), clips)


if __name__ == "__main__":
    run(main)
