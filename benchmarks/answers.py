"""Time `label` and `find` as whole commands, beside decord with eager SigLIP2. Run nothing else.

The baseline encodes the same clips as `label`. For a recording, which would take it 20 minutes an
hour, its time is that of decoding plus the same cost for each frame.
"""

import argparse
import csv
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from footage import RATE, frames_of, repeated, write_video
from joined_recordings import idle_frames
from lowshot.base.files import cache_root
from timing import print_table, processor, timed, write_tables

BASELINE = Path(__file__).with_name("baseline_extract.py")
_SIZE = 640, 360
_PART_S, _BUSY = 120, 0.05


def linked(paths: list[Path], folder: Path) -> Path:
    for path in paths:
        (link := folder / path.parent.name / path.name).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(path.resolve())
    return folder


def baseline_costs(paths: list[Path], work: Path) -> tuple[float, float]:
    """Seconds to start, and seconds for each clip of 16 frames."""
    one, many = (
        timed(
            sys.executable,
            BASELINE,
            linked(part, work / f"baseline-{len(part)}"),
            "siglip2",
            work / "b.npy",
        ).seconds
        for part in (paths[:1], paths)
    )
    clip_s = (many - one) / (len(paths) - 1)
    return one - clip_s, clip_s


def forget_features() -> None:
    shutil.rmtree(Path(os.environ["LOWSHOT_CACHE"], "features"), ignore_errors=True)


def split(videos: Path, count: int) -> tuple[list[Path], list[Path]]:
    """Examples from 5 groups of 5 classes, and clips of the later groups of all classes."""
    classes = [sorted(folder.iterdir()) for folder in sorted(videos.iterdir())]
    later = [path for paths in classes for path in paths[10:]]
    new = [later[at] for at in np.unique(np.linspace(0, len(later) - 1, count).astype(int))]
    return [path for paths in classes[:5] for path in paths[:10:2]], new


def label(
    examples: Path, saved: Path, new: list[Path], costs: tuple[float, float], work: Path
) -> None:
    folder, rows = linked(new, work / "new"), []
    for title, more, clips in (
        ("With a saved labeller", ["--labeller", saved], len(new)),
        ("With `--all-frames`", ["--labeller", saved, "--all-frames"], len(new)),
        ("With 25 uncached examples", ["--examples", examples], len(new) + 25),
    ):
        forget_features()
        run = timed("lowshot", "label", folder, "--out", work / "labels.csv", *more)
        theirs = costs[0] + clips * costs[1]
        rows.append(
            [title, f"{run.seconds:.1f} s", f"{theirs:.0f} s", f"{theirs / run.seconds:.1f}x"]
        )
    print_table(
        [f"`label`, {len(new)} uncached clips, {processor()}", "lowshot", "Baseline", "Ratio"], rows
    )


def mostly_idle(clip: Path, out: Path) -> Path:
    """A fixed, noisy camera, in which the clip plays for 5% of the time."""
    busy = list(islice(frames_of(clip, *_SIZE), round(_BUSY * _PART_S * RATE)))
    busy = [*busy, *busy[::-1], *busy, *busy[::-1]][: round(_BUSY * _PART_S * RATE)]
    rng, idle = np.random.default_rng(0), (_PART_S * RATE - len(busy)) // 2

    def frames() -> Iterator[np.ndarray]:
        yield from idle_frames(busy[0], idle, rng)
        yield from (noisy for frame in busy for noisy in idle_frames(frame, 1, rng))
        yield from idle_frames(busy[-1], idle, rng)

    return write_video(out, frames())


def decord_seconds(video: Path) -> float:
    code = "import decord, sys; v = decord.VideoReader(sys.argv[1], width=224, height=224); "
    code += f"[v[int(i)].asnumpy() for i in __import__('numpy').arange(0, len(v), {RATE / 1.5})]"
    return timed(sys.executable, "-c", code, video).seconds


def find(saved: Path, clip: Path, minutes: int, costs: tuple[float, float], work: Path) -> None:
    part = mostly_idle(clip, work / "part.mp4")
    video, times = repeated(part, minutes // 2, work / "long.mp4"), minutes // 2
    theirs = costs[0] + times * (decord_seconds(part) + _PART_S * 1.5 * costs[1] / 16)

    def run(path: Path, *more: str) -> tuple[float, list[tuple[str, ...]]]:
        forget_features()
        out = work / "events.csv"
        seconds = timed(
            "lowshot", "find", path, "--labeller", saved, "--rate", 1.5, "--out", out, *more
        ).seconds
        return seconds, [tuple(row[:3]) for row in csv.reader(out.read_text().splitlines()[1:])]

    (seconds, events), (part_s, skipped), (busy_s, unskipped) = (
        run(video),
        run(part),
        run(part, "--all-frames"),
    )
    if not unskipped:
        sys.exit("The recording gave no event, so the two runs cannot be compared.")
    start_s = (times * part_s - seconds) / (times - 1)
    hours = [
        1000 * (s - start_s) / length_s
        for s, length_s in ((seconds, times * _PART_S), (busy_s, _PART_S))
    ]
    cells = [
        f"{seconds:.1f} s",
        f"{theirs:.0f} s",
        f"{theirs / seconds:.1f}x",
        str(len(events)),
        "yes" if skipped == unskipped else "no",
        *(f"{h:.0f} hours" for h in hours),
    ]
    header = [
        f"`find` at 360p, {processor()}",
        "lowshot",
        "Baseline",
        "Ratio",
        "Events",
        "Same with `--all-frames`",
        "1,000 such hours",
        "1,000 busy hours",
    ]
    print_table(header, [[f"{minutes} minutes, 95% idle", *cells]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, help="UCF-101's class folders")
    parser.add_argument("--clips", type=int, default=100)
    parser.add_argument("--minutes", type=int, default=60, help="of the recording; at least 4")
    parser.add_argument("--write", type=Path, metavar="PAGE", help="update this page's tables")
    parser.add_argument("--only", choices=["label", "find"])
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work, (taught, new) = Path(folder), split(asked.videos, asked.clips)
        models = cache_root() / "models"  # Converting a model is done once, and is not timed.
        os.environ["LOWSHOT_CACHE"] = str(work / "cache")
        models.mkdir(parents=True, exist_ok=True)
        (work / "cache").mkdir()
        (work / "cache/models").symlink_to(models)
        examples, saved = linked(taught, work / "examples"), work / "saved.labeller"
        teach = ["--examples", examples, "--save", saved]
        timed("lowshot", "label", examples, "--out", work / "a.csv", *teach)
        costs = baseline_costs(new, work)
        if asked.only != "find":
            label(examples, saved, new, costs, work)
        if asked.only != "label":
            find(saved, max(taught[10].parent.iterdir()), asked.minutes, costs, work)
    if asked.write:
        write_tables(asked.write)


if __name__ == "__main__":
    main()
