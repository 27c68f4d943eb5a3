"""The figures of docs/accuracy.md, as Markdown tables. Features come from the user's cache."""

import argparse
import tempfile
from pathlib import Path

import accuracy_footage
import accuracy_heads
import accuracy_pose
from real_data import RealData

PARTS = {
    "episodes": accuracy_heads.episodes,
    "fusion": accuracy_heads.fusion,
    "wti": accuracy_heads.wti,
    "vae": accuracy_heads.vae,
    "pose": accuracy_pose.run,
    "label": accuracy_footage.label,
    "find": accuracy_footage.find,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        for name in asked.only or PARTS:
            PARTS[name](RealData(asked.data.absolute(), Path(work)))


if __name__ == "__main__":
    main()
