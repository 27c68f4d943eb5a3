"""The figures of docs/accuracy.md, as Markdown tables. Features come from the user's cache."""

import argparse
import tempfile
from pathlib import Path

import accuracy_footage
import accuracy_heads
import accuracy_pose
import accuracy_text
import accuracy_transductive
import accuracy_vae
import accuracy_wti
import reviews
from real_data import RealData

PARTS = {
    "episodes": accuracy_heads.episodes,
    "halves": accuracy_heads.halves,
    "learned": accuracy_heads.learned,
    "cues": accuracy_heads.cues,
    "hard-footage": accuracy_heads.hard_footage,
    "transductive": accuracy_transductive.run,
    "text": accuracy_text.run,
    "wti": accuracy_wti.run,
    "vae": accuracy_vae.run,
    "pose": accuracy_pose.run,
    "label": accuracy_footage.label,
    "other-place": accuracy_footage.other_place,
    "find": accuracy_footage.find,
    "idle-hour": accuracy_footage.idle_hour,
    "reviews": reviews.run,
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
