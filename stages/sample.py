"""Find each clip's frames, and the clips that are unusable."""

from pathlib import Path

from _stage import run

from lowshot.datasets.clips import read_clips, write_clips
from lowshot.datasets.params import IngestParams
from lowshot.extraction.survey import SampleParams, survey
from lowshot.store.foreign import names_features
from lowshot.workspace.local import videos_root
from lowshot.workspace.params import Params


def main(params: Params, clips: Path, out: Path) -> None:
    listed = read_clips(clips)
    if names_features(params.section("ingest", IngestParams).videos):  # There are no videos.
        write_clips(out, listed, timestamps_s=[[0.0]] * len(listed), skipped=[""] * len(listed))
    else:
        survey(listed, videos_root(params), params.section("sample", SampleParams), out)


if __name__ == "__main__":
    run(main)
