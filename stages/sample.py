"""Find each clip's frames, and the clips that are unusable."""

from pathlib import Path

from _stage import run

from lowshot.datasets.clips import read_clips
from lowshot.extraction.survey import SampleParams, survey
from lowshot.workspace.local import videos_root
from lowshot.workspace.params import Params


def main(params: Params, clips: Path, out: Path) -> None:
    survey(read_clips(clips), videos_root(params), params.section("sample", SampleParams), out)


if __name__ == "__main__":
    run(main)
