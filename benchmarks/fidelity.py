"""How far `precision: fast` is from `exact`: in cosine, and in the accuracy of two heads."""

import os
from pathlib import Path
from unittest.mock import patch

import numpy as np

import lowshot
from footage import hard_copies
from lowshot.encoders.probes import cosines
from lowshot.store.feature_file import Features
from real_data import PATTERNS
from timing import print_table


def _extract(videos: Path, encoder: str, precision: str, cache: Path, work: Path) -> Features:
    # Each has a cache of its own, because exact features also answer a request for fast ones.
    with patch.dict(os.environ, LOWSHOT_CACHE=str(cache)):
        (out := work / f"{precision}.h5").unlink(missing_ok=True)
        pattern = PATTERNS.get(videos.name)
        return lowshot.extract(videos, encoder, out, precision=precision, group_pattern=pattern)


def _largest_shift(files: list[Features], method: str) -> str:
    shifts = []
    for shot in (1, 5):
        fast, exact = (lowshot.evaluate(own, method, shot=shot, queries=3) for own in files)
        shifts.append(fast.accuracy - exact.accuracy)
    return f"{max(shifts, key=abs):+.2f}"


def run(datasets: list[Path], encoders: list[str], kept: Path | None, work: Path) -> None:
    caches = {"fast": work / "fast", "exact": kept or work / "exact"}
    rows, hard = [], hard_copies(datasets[0], 12, work / "dark, shaken or harsh")
    for encoder in encoders:
        for videos in (*datasets, hard):
            files = [_extract(videos, encoder, *own, work) for own in caches.items()]
            fast, exact = (own.features.astype(np.float32) for own in files)
            worst = cosines(fast.mean(1), exact.mean(1)).min(), cosines(fast, exact).min()
            fusion = "fusion" if files[0].recipe["family"] == "joint" else "fusion-visual"
            shifts = [
                "" if videos == hard else _largest_shift(files, method)
                for method in ("prototypes", fusion)
            ]
            clips = f"{videos.name} ({len(fast)})"
            rows.append([encoder, clips, *(f"{own:.4f}" for own in worst), *shifts])
    print_table(
        ["Fidelity", "Clips", "Worst clip", "Worst frame", "`prototypes`", "`fusion`"], rows
    )
