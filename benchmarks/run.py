"""Time lowshot beside its baselines, and print Markdown tables. Run nothing else meanwhile."""

import argparse
import os
import tempfile
from pathlib import Path

import commands
import designs
import extraction
import recordings
import scale
import scoring
import training

PARTS = {
    "extraction": lambda a, work: extraction.run(a.videos, a.clips, a.checked, a.encoders, work),
    "designs": lambda a, _: designs.run(a.videos, 6),
    "sampling": lambda a, work: recordings.sampling(a.videos, work),
    "find": lambda a, work: recordings.find(a.videos, work),
    "training": lambda *_: training.run(),
    "scoring": lambda *_: scoring.run(),
    "commands": lambda a, work: commands.run(a.videos, work),
    "wti": lambda _, work: scale.run_wti(work),
    "scale": lambda _, work: scale.run(work),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, help="a folder with a subfolder for each class")
    parser.add_argument("--clips", type=int, default=100, help="whose extraction is timed (100)")
    parser.add_argument(
        "--checked", type=int, default=100, help="that are compared with fp32 (100)"
    )
    parser.add_argument("--encoders", nargs="+", default=["densenet201", "vit", "siglip2"])
    parser.add_argument("--only", nargs="+", choices=PARTS)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LOWSHOT_CACHE"] = str(Path(folder, "cache"))
        for name in asked.only or PARTS:
            PARTS[name](asked, Path(folder))


if __name__ == "__main__":
    main()
