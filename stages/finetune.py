"""Train the encoders of the `finetune` section, if there are any."""

from pathlib import Path

from _stage import run

from lowshot.datasets.clips import read_usable
from lowshot.splits.meta import read_split
from lowshot.workspace.encoders import make_encoders
from lowshot.workspace.local import videos_root
from lowshot.workspace.params import Params


def main(params: Params, samples: Path, split: Path, pins: Path, folder: Path, out: Path) -> None:
    make_encoders(
        params, read_usable(samples), read_split(split), videos_root(params), pins, folder, out
    )


if __name__ == "__main__":
    run(main)
