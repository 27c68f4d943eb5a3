"""Part the classes into training, validation and test sets."""

from pathlib import Path

from _stage import run

from lowshot.base.console import say
from lowshot.datasets.clips import read_usable
from lowshot.splits.meta import SplitParams, make_split
from lowshot.workspace.params import Params


def main(params: Params, samples: Path, out: Path) -> None:
    split = make_split(read_usable(samples), params.section("split", SplitParams))
    split.write(out)
    say(split.note)


if __name__ == "__main__":
    run(main)
