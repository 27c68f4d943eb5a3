"""Encode one entry of `text`."""

from pathlib import Path

from _stage import run

from lowshot.base.records import read_record
from lowshot.datasets.clips import read_usable
from lowshot.extraction.params import TextParams
from lowshot.extraction.text import extract_text, write_no_text
from lowshot.workspace.params import Params
from lowshot.workspace.pins import NO_TEXT, read_pin


def main(params: Params, name: str, samples: Path, pins: Path, out: Path) -> None:
    if name == NO_TEXT:
        write_no_text(out)
    else:
        entry = params.entry("text", name, TextParams)
        extract_text(
            read_usable(samples),
            read_pin(pins, "text", name),
            entry,
            out,
            read_record(pins)["text"][name]["other_classes"],
        )


if __name__ == "__main__":
    run(main)
