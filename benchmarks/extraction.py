"""`lowshot extract` beside decord and eager PyTorch, as whole commands."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np

import lowshot
from footage import in_full_hd, minutes_of, spread
from lowshot.encoders.probes import cosines
from timing import Timed, print_table, processor, timed


def _ours(folder: Path, encoder: str, out: Path) -> Timed:
    out.unlink(missing_ok=True)
    shutil.rmtree(Path(os.environ["LOWSHOT_CACHE"], "features"), ignore_errors=True)
    return timed("lowshot", "extract", folder, "--encoder", encoder, "--out", out)


def _compare(folder: Path, encoder: str, work: Path) -> list[str]:
    ours = _ours(folder, encoder, work / "ours.h5")
    script = Path(__file__).with_name("baseline_extract.py")
    theirs = timed(sys.executable, script, folder, encoder, work / "theirs.npy")
    # A ratio means nothing unless both computed the same thing.
    features = lowshot.load_features(work / "ours.h5").features.astype(np.float32)
    if np.median(cosines(np.load(work / "theirs.npy").mean(1), features.mean(1))) < 0.95:
        sys.exit(f"The baseline's features of {folder.name} differ from lowshot's.")
    times = [f"{theirs.seconds:.1f} s", f"{ours.seconds:.1f} s"]
    return [*times, f"{theirs.seconds / ours.seconds:.1f}x", f"{ours.peak_gb:.1f} GB"]


def _table(title: str, inputs: dict[str, Path], encoders: list[str], work: Path) -> None:
    rows = []
    for encoder in encoders:
        _ours(next(next(iter(inputs.values())).glob("*/*")), encoder, work / "ours.h5")  # Converts.
        rows += [[encoder, name, *_compare(own, encoder, work)] for name, own in inputs.items()]
    print_table(
        [f"{title} on {processor()}", "Input", "Baseline", "lowshot", "Ratio", "Peak memory"], rows
    )


def run(videos: Path, counts: list[int], encoders: list[str], work: Path) -> None:
    inputs = {f"{count:,} clips": spread(videos, count, work / f"{count}") for count in counts}
    _table("Extraction", inputs, encoders, work)


def run_large(videos: Path, encoders: list[str], work: Path) -> None:
    inputs = {
        "12 clips of 1080p H.264": in_full_hd(videos, 12, work),
        "One file of 10 minutes": minutes_of(videos, 10, work).parents[1],
    }
    _table("Large files", inputs, encoders, work)
