"""Extract one entry of `pose`."""

from pathlib import Path

from _stage import run

from lowshot.datasets.clips import read_usable
from lowshot.extraction.params import PoseParams
from lowshot.extraction.pose import extract_pose
from lowshot.workspace.local import videos_root
from lowshot.workspace.params import Params
from lowshot.workspace.pins import read_pin


def main(params: Params, name: str, samples: Path, pins: Path, out: Path, cost: Path) -> None:
    entry, pinned = params.entry("pose", name, PoseParams), read_pin(pins, "pose", name)
    extract_pose(read_usable(samples), videos_root(params), pinned, entry, out).write(cost)


if __name__ == "__main__":
    run(main)
