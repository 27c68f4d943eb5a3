"""`lowshot extract` beside decord and eager PyTorch as whole commands, and its fidelity."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np

import lowshot
from footage import write_video
from lowshot.datasets.sources import list_clips
from lowshot.encoders.probes import cosines
from timing import Timed, print_table, timed


def spread(videos: Path, count: int, folder: Path) -> Path:
    """A folder of `count` clips from all over the dataset."""
    clips = list_clips(videos)
    for index in np.unique(np.linspace(0, len(clips) - 1, count).astype(int)):
        (link := folder / clips[index].label / Path(clips[index].path).name).parent.mkdir(
            parents=True, exist_ok=True
        )
        link.symlink_to((videos / clips[index].path).resolve())
    return folder


def with_hard_copies(folder: Path) -> Path:
    """Adds a dark copy of two clips, and a copy of two others from a fast and shaky camera."""
    rng = np.random.default_rng(0)
    changes = [
        lambda frame: frame // 10,
        lambda frame: np.roll(frame, rng.integers(-60, 60, 2), (0, 1)),
    ]
    for number, path in enumerate(sorted(folder.glob("*/*"))[:4]):
        frames = map(changes[number % 2], lowshot.sample_frames(path, 32, 256))
        write_video(path.with_name(f"hard-{number}.mp4"), frames)
    return folder


def run(videos: Path, count: int, checked: int, encoders: list[str], work: Path) -> None:
    many, one = spread(videos, count, work / "many"), spread(videos, 1, work / "one")
    count, hard = len(list_clips(many)), with_hard_copies(spread(videos, checked, work / "hard"))

    def ours(folder: Path, encoder: str, precision: str = "fast") -> Timed:
        (out := work / f"{precision}.h5").unlink(missing_ok=True)
        shutil.rmtree(Path(os.environ["LOWSHOT_CACHE"], "features"), ignore_errors=True)
        return timed(
            "lowshot",
            "extract",
            folder,
            "--encoder",
            encoder,
            "--precision",
            precision,
            "--out",
            out,
        )

    def theirs(folder: Path, encoder: str) -> Timed:
        script = Path(__file__).with_name("baseline_extract.py")
        return timed(sys.executable, script, folder, encoder, work / "baseline.npy")

    speeds, fidelity = [], []
    for encoder in encoders:
        first = ours(one, encoder)  # Converts the model.
        ours_one, theirs_one = ours(one, encoder), theirs(one, encoder)
        fast, baseline = ours(many, encoder), theirs(many, encoder)
        means = lowshot.load_features(work / "fast.h5").features.astype(np.float32).mean(1)
        ours(hard, encoder)
        ours(hard, encoder, "exact")
        running = (baseline.seconds - theirs_one.seconds) / (fast.seconds - ours_one.seconds)
        speeds.append(
            [
                encoder,
                f"{baseline.seconds:.1f} s",
                f"{fast.seconds:.1f} s",
                f"{baseline.seconds / fast.seconds:.2f}x",
                f"{running:.2f}x",
                f"{first.seconds - ours_one.seconds:.0f} s",
                f"{fast.peak_gb:.1f} GB ({first.peak_gb:.1f} converting)",
            ]
        )
        got, exact = (lowshot.load_features(work / f"{name}.h5") for name in ("fast", "exact"))
        a, b = got.features.astype(np.float32), exact.features.astype(np.float32)
        worst = cosines(a.mean(1), b.mean(1)).min(), cosines(a, b).min()
        agreement = np.median(cosines(np.load(work / "baseline.npy").mean(1), means))
        fidelity.append(
            [encoder, got.runtime[0], *(f"{value:.4f}" for value in (*worst, agreement))]
        )
    header = ["Baseline", "lowshot", "Ratio", "Without start-up", "Conversion, once", "Peak memory"]
    print_table([f"Extraction, {count} clips", *header], speeds)
    print_table(
        ["Cosine to exact", "Runtime", "Worst clip", "Worst frame", "To the baseline, median clip"],
        fidelity,
    )
