"""Extract one entry of `features`."""

from pathlib import Path

from _stage import run

from lowshot.datasets.clips import read_usable
from lowshot.datasets.params import IngestParams
from lowshot.datasets.sources import root_of
from lowshot.extraction.params import VisualParams
from lowshot.extraction.visual import extract_features
from lowshot.workspace.local import locate
from lowshot.workspace.params import Params
from lowshot.workspace.pins import pinned


def main(params: Params, name: str, samples: Path, pins: Path, out: Path) -> None:
    root = root_of(locate(params.section("ingest", IngestParams).videos))
    entry = params.entry("features", name, VisualParams)
    extract_features(read_usable(samples), root, pinned(pins, "features", name), entry, out)


if __name__ == "__main__":
    run(main)
