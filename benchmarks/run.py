"""Time lowshot beside its baselines, and print Markdown tables. Run nothing else meanwhile."""

import argparse
import os
import tempfile
from pathlib import Path

import commands
import extraction
import training


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, help="a folder with a subfolder for each class")
    parser.add_argument("--clips", type=int, default=100, help="for extraction (100)")
    parser.add_argument("--encoders", nargs="+", default=["densenet201", "vit", "siglip2"])
    parser.add_argument("--only", nargs="+", choices=["extraction", "training", "commands"])
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        os.environ["LOWSHOT_CACHE"] = str(work / "cache")
        parts = {
            "extraction": lambda: extraction.run(asked.videos, asked.clips, asked.encoders, work),
            "training": training.run,
            "commands": lambda: commands.run(asked.videos, work),
        }
        for name in asked.only or parts:
            parts[name]()


if __name__ == "__main__":
    main()
