"""Make the action vocabulary that `fusion` ships for SigLIP2, from HVU's list of tags."""

import argparse
from pathlib import Path

import numpy as np

from lowshot.base.sheets import read_sheet
from lowshot.encoders.weights import resolve
from lowshot.extraction.params import TextParams
from lowshot.extraction.text import class_texts
from lowshot.heads.fusion.vocabulary import FILE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tags", type=Path, help="HVU_Tags_Categories_V1.0.csv")
    rows = read_sheet(parser.parse_args().tags, ["tag", "category"])
    actions = sorted({row["tag"].replace("_", " ") for row in rows if row["category"] == "action"})
    pinned = resolve("siglip2", "text")
    params = TextParams(model=pinned.model, templates=["a video of a person {}."])
    texts = class_texts(actions, pinned, params)
    vectors = np.array([texts[action].vectors[0] for action in actions])
    # Only directions are used. One large component leaves too few of 8 bits, so they get 10.
    rounded = np.round(511 * vectors / np.abs(vectors).max(1, keepdims=True)).astype(np.int16)
    np.savez_compressed(FILE, revision=pinned.revision, actions=actions, vectors=rounded)


if __name__ == "__main__":
    main()
