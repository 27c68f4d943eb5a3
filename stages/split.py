"""Part the classes into training, validation and test sets."""

from pathlib import Path

from _stage import run

from lowshot.base.console import say
from lowshot.datasets.clips import read_usable
from lowshot.extraction.text import class_meanings, write_no_text
from lowshot.splits.methods import SplitParams, make_split
from lowshot.workspace.params import Params
from lowshot.workspace.pins import read_pin


def main(params: Params, samples: Path, pins: Path, classes: Path, out: Path) -> None:
    own, clips, meanings = params.section("split", SplitParams), read_usable(samples), {}
    if own.encoder:
        meanings = class_meanings(clips, read_pin(pins, "split", "encoder"), own.embed, classes)
    else:
        write_no_text(classes)
    split = make_split(clips, own, meanings)
    split.write(out)
    say(split.note)


if __name__ == "__main__":
    run(main)
