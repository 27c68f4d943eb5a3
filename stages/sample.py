"""Find each clip's frames, and the clips that are unusable."""

from pathlib import Path

from _stage import run

from lowshot.datasets.clips import read_clips
from lowshot.datasets.params import IngestParams
from lowshot.datasets.sources import root_of
from lowshot.extraction.survey import SampleParams, survey
from lowshot.workspace.local import locate
from lowshot.workspace.params import Params


def main(params: Params, clips: Path, out: Path) -> None:
    root = root_of(locate(params.section("ingest", IngestParams).videos))
    survey(read_clips(clips), root, params.section("sample", SampleParams), out)


if __name__ == "__main__":
    run(main)
