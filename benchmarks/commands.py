"""Every stage of a first run, and the commands and calls when their features are cached."""

import re
import statistics
import subprocess
import sys
import time
import timeit
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import h5py

import lowshot
from footage import spread
from lowshot.base.hashes import hash_content
from timing import environment, print_table, timed

# A head's file, a piece of it, and what takes its place in the nth edit.
_EDITS = {
    "prototypes": ("prototypes.py", "(inputs.visual)", "(inputs.visual[:, {} :])"),
    "cross-modal-probe": ("probe.py", "Positive = 20.0", "Positive = 2{}.0"),
}


def stages(space: Path) -> None:
    """Each kind of stage in a first run."""
    seconds, runs = Counter(), Counter()
    with subprocess.Popen(
        ["dvc", "repro"],
        cwd=space,
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as dvc:
        stage, since = "", time.perf_counter()
        for line in dvc.stdout:
            if found := re.match(r"Running stage '(\w+)|To track", line):
                seconds[stage] += time.perf_counter() - since
                runs[stage] += 1
                stage, since = found[1], time.perf_counter()
    if dvc.returncode:
        sys.exit("dvc repro failed")
    rows = [[f"`{name}`", str(runs[name]), f"{own:.1f} s"] for name, own in seconds.items() if name]
    print_table(["Stage", "Entries", "Time"], rows)


def edits(videos: Path, work: Path) -> None:
    """Each edit changes the head's results. Medians of 5, each beside a run with no edit."""
    timed("lowshot", "init", space := work / "edited", "--videos", videos.absolute())
    timed("dvc", "repro", cwd=space)
    rows = []
    for name, (file, before, after) in _EDITS.items():
        head, times = space / "pipeline/lowshot/heads" / file, []
        source = head.read_text()
        for number in range(1, 6):
            head.write_text(source.replace(before, after.format(number)))
            times.append([timed("dvc", "repro", cwd=space).seconds for _ in ("edited", "idle")])
        edited, idle = map(statistics.median, zip(*times, strict=True))
        rows.append([f"`{name}`", f"{edited:.1f} s", f"{idle:.1f} s", f"{edited / idle:.1f}x"])
    print_table(["`dvc repro` after an edit of", "Time", "With no edit", "Ratio"], rows)


def _seconds(job: list[object] | Callable[[], object], space: Path) -> str:
    """The median of 5 runs of a command, or of a call."""
    if callable(job):
        return f"{1000 * statistics.median(timeit.repeat(job, number=1, repeat=5)):.1f} ms"
    return f"{statistics.median(timed(*job, cwd=space).seconds for _ in range(5)):.2f} s"


def run(videos: Path, work: Path) -> None:
    """With the folder preset."""
    videos, space, empty = videos.absolute(), work / "workspace", work / "empty"
    timed("lowshot", "init", space, "--videos", videos)
    stages(space)
    timed("lowshot", "init", empty)
    (empty / "dvc.yaml").write_text("stages: {none: {cmd: 'true'}}")
    examples, out = spread(videos, 45, work / "taught"), space / "f.h5"

    def hashing() -> object:
        return list(map(hash_content, videos.glob("*/*")))

    def reading() -> object:
        with h5py.File(out) as file:
            return file["features"][:]

    python, hashed = ("Starting Python", [sys.executable, "-c", ""]), ("Hashing the files", hashing)
    easyfsl = "Importing easyfsl", [sys.executable, "-c", "import easyfsl.methods"]
    teach = ["--examples", examples, "--out", "labels.csv"]
    jobs = {
        "`dvc repro`, nothing changed": (
            ["dvc", "repro"],
            ("One empty stage", ["dvc", "--cd", empty, "repro"]),
        ),
        "`lowshot extract`, all cached": (
            ["lowshot", "extract", videos, "--encoder", "siglip2", "--out", out],
            hashed,
        ),
        "`lowshot evaluate`, 3,000 episodes": (["lowshot", "evaluate", out], easyfsl),
        "`lowshot label`, all cached": (["lowshot", "label", videos, *teach], hashed),
        "`lowshot cache info`": (["lowshot", "cache", "info"], python),
        "`lowshot --help`": (["lowshot", "--help"], python),
        "`extract()`, all cached": (lambda: lowshot.extract(videos, "siglip2", out), hashed),
        "`load_features()`, all rows": (
            lambda: lowshot.load_features(out).features,
            ("h5py, without checksums", reading),
        ),
        "`evaluate()`": (lambda: lowshot.evaluate(out), easyfsl),
        "`label()`, all cached": (lambda: lowshot.label(videos, examples=examples), hashed),
    }
    rows = [
        [name, _seconds(ours, space), title, _seconds(theirs, space)]
        for name, (ours, (title, theirs)) in jobs.items()
    ]
    print_table(["Command or call", "Time", "Baseline", "Its time"], rows)
