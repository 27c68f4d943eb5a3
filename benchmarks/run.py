"""Time lowshot beside its baselines, and print Markdown tables. Run nothing else meanwhile."""

import argparse
import os
import tempfile
from pathlib import Path

import commands
import designs_densenet
import designs_siglip2
import extraction
import fidelity
import growth_fusion
import growth_storage
import recordings
import scale
import scoring
import search
import text_encoding
import training
from timing import write_tables

PARTS = {
    "extraction": lambda a, work: extraction.run(a.videos[0], a.clips, a.encoders, work),
    "large": lambda a, work: extraction.run_large(a.videos[0], a.encoders, work),
    "fidelity": lambda a, work: fidelity.run(a.videos, a.encoders, a.cache, work),
    "siglip2-designs": lambda a, _: designs_siglip2.run(a.videos[0], 6),
    "densenet-designs": lambda a, _: designs_densenet.run(a.videos[0]),
    "sampling": lambda a, work: recordings.sampling(a.videos[0], work),
    "find": lambda a, work: recordings.find(a.videos[0], work),
    "training": lambda *_: training.run(),
    "scoring": lambda *_: scoring.run(),
    "commands": lambda a, work: commands.run(a.videos[0], work),
    "edits": lambda a, work: commands.edits(a.videos[-1], work),
    "search": lambda _, work: search.run(work),
    "text": lambda *_: text_encoding.main(),
    "storage": lambda *_: growth_storage.main(),
    "fusion": lambda *_: growth_fusion.run(),
    "wti": lambda _, work: scale.run_wti(work),
    "scale": lambda _, work: scale.run(work),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("videos", type=Path, nargs="+", help="folders of class folders; the first one is timed")
    add("--clips", type=int, nargs="+", default=[100], help="whose extraction is timed (100)")
    add("--encoders", nargs="+", default=["densenet201", "vit", "siglip2"])
    add("--only", nargs="+", choices=PARTS)
    add("--write", type=Path, metavar="PAGE", help="update this Markdown page's tables")
    add("--cache", type=Path, help="keeps the exact features of `fidelity` for another run")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LOWSHOT_CACHE"] = str(Path(folder, "cache"))
        for name in asked.only or PARTS:
            PARTS[name](asked, Path(folder))
            if asked.write:
                write_tables(asked.write)


if __name__ == "__main__":
    main()
