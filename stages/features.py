"""Extract one entry of `features`."""

from pathlib import Path

from _stage import run

from lowshot.datasets.clips import read_usable
from lowshot.extraction.params import VisualParams
from lowshot.extraction.visual import Encoder, extract_features
from lowshot.workspace.local import videos_root
from lowshot.workspace.params import Params
from lowshot.workspace.pins import pinned


def main(params: Params, name: str, samples: Path, pins: Path, out: Path, cost: Path) -> None:
    entry, weights = params.entry("features", name, VisualParams), pinned(pins, "features", name)
    # They only get the frames, so this stage's out does not depend on them.
    others = [
        Encoder(pinned(pins, "features", key), own)
        for key, own in params.entries("features", VisualParams).items()
        if key != name
    ]
    clips, root = read_usable(samples), videos_root(params)
    extract_features(clips, root, weights, entry, out, None, others, shared=True).write(cost)


if __name__ == "__main__":
    run(main)
