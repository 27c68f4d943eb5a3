"""Time and memory with many made-up clips of 16 x 768 values. Each step is a process of its own."""

import shutil
import sys
from pathlib import Path

import numpy as np

from lowshot.datasets.clips import Clip
from lowshot.store.cache import Cache
from lowshot.store.feature_file import FeatureRow
from timing import print_table, timed

RECIPE = {"kind": "visual", "revision": "made up"}
CLASSES = 400


def _clips(count: int) -> list[Clip]:
    return [
        Clip(
            f"{n}.mp4",
            "",
            f"class {n % CLASSES}",
            sha256=f"{n:064x}",
            group=str(n // 800 * CLASSES + n % CLASSES),
        )
        for n in range(count)
    ]


def fill(count: int, _: Path) -> None:
    rows = np.random.default_rng(0).normal(size=(997, 16, 768)).astype("<f2")
    with Cache(RECIPE).writer() as add:
        for number, clip in enumerate(_clips(count)):
            add(clip, FeatureRow(rows[number % len(rows)], np.zeros(16), ""))


def assemble(count: int, out: Path) -> None:
    Cache(RECIPE).assemble(out, _clips(count), lambda lacking: [])


def draw(count: int, _: Path) -> None:
    from lowshot.splits.plan import EpisodeParams
    from lowshot.splits.stored import draw_test_episodes

    draw_test_episodes(_clips(count), EpisodeParams())


def evaluate(_: int, features: Path) -> None:
    import lowshot

    lowshot.evaluate(features, shot=5)


def wti(count: int, _: Path) -> None:
    """Against 400 classes of 32 tokens."""
    from lowshot.heads.base import Inputs, Wordings, predict
    from lowshot.heads.wti.head import Wti
    from lowshot.splits.folds import as_episode

    rng = np.random.default_rng(0)
    frames = rng.normal(size=(100, 16, 768)).astype("f2")[np.arange(count) % 100]
    wordings = Wordings(
        rng.normal(size=(CLASSES, 32, 768)), np.ones((CLASSES, 32), bool), np.arange(CLASSES)
    )
    scorer = Wti().scorer(Inputs(frames, wordings=wordings), {}, zero_shot=True)
    predict(scorer, as_episode([[]] * CLASSES, np.arange(count)))


def run(work: Path) -> None:
    found = {}
    for count in (25_000, 250_000):
        for step in ("fill", "assemble", "draw", "evaluate"):
            found[step, count] = timed(sys.executable, __file__, step, count, work / "scale.h5")
        (work / "scale.h5").unlink()
        shutil.rmtree(Cache(RECIPE).folder)
    rows = []
    for step in ("assemble", "draw", "evaluate"):
        few, many = found[step, 25_000], found[step, 250_000]
        rows.append(
            [
                step,
                f"{few.seconds:.1f} s",
                f"{many.seconds:.1f} s",
                f"{many.seconds / few.seconds:.1f}x",
                f"{many.peak_gb:.1f} GB",
            ]
        )
    print_table(["Step", "25,000 clips", "250,000 clips", "Ratio", "Peak memory"], rows)


def run_wti(work: Path) -> None:
    own = timed(sys.executable, __file__, "wti", 20_000, work)
    row = [
        "20,000 clips, 400 classes of 32 tokens",
        f"{own.seconds:.0f} s",
        f"{own.peak_gb:.1f} GB",
    ]
    print_table(["Scoring with WTI", "Time", "Peak memory"], [row])


if __name__ == "__main__":
    globals()[sys.argv[1]](int(sys.argv[2]), Path(sys.argv[3]))
