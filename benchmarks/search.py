"""A sentence search over 100 cached hours, whose features are made up. It needs 1 GB of disk."""

import os
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

import lowshot
from lowshot.base.files import write_memo
from lowshot.base.hashes import hash_value, stamp
from lowshot.encoders.recipe import visual_recipe
from lowshot.encoders.weights import resolve
from lowshot.extraction.archive import Archive
from lowshot.extraction.recording import Recording
from lowshot.extraction.scanning import BLOCK_S, SCAN_VERSION, Scan
from lowshot.labelling.search import sentence_query
from lowshot.store.feature_file import FeatureRow
from lowshot.video import SAMPLER_REVISION
from timing import print_table, timed

SENTENCE = "a person falls to the floor"
_BLOCKS = 3600 // BLOCK_S


def fill(folder: Path, hours: int) -> tuple[str, float]:
    """An empty file stands for each hour, in which no frame is idle. Returns the planted match."""
    pinned, scan, rng = resolve("siglip2", "visual"), Scan(), np.random.default_rng(0)
    vector = sentence_query(SENTENCE, pinned).vector
    caches = Archive(visual_recipe(pinned, 16, "none", "fast"), pinned, scan)._caches
    changes = FeatureRow(
        np.ones((scan.ticks, 3), np.float16), np.arange(scan.ticks, dtype=float), ""
    )
    folder.mkdir(parents=True)
    for hour in range(hours):
        (path := folder / f"{hour:03}.mp4").write_text("made up")
        digests = [hash_value([hour, block]) for block in range(_BLOCKS)]
        about = {"stamp": [stamp(path), SCAN_VERSION, SAMPLER_REVISION], "length_s": 3600.0}
        memo = f"{hash_value(str(path.resolve()))[:32]}.json"
        write_memo(about | {"digests": digests, "cut": ""}, "recordings", memo)
        frames = rng.standard_normal((_BLOCKS, scan.frames, len(vector)), np.float32)
        frames[40, :6] += 10 * vector * (hour == hours // 2)
        with caches["visual"].writer() as add, caches["changes"].writer() as add_changes:
            for number, block in enumerate(frames.astype(np.float16)):
                key = Recording(path, 3600, digests).block(number)
                add(key, FeatureRow(block, scan.times_s(scan.frames), ""))
                add_changes(key, changes)
    return f"{hours // 2:03}.mp4", 40.0 * BLOCK_S


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(work: Path, hours: int = 100) -> None:
    planted, out = fill(folder := work / "hours", hours), work / "hits.csv"
    command = "lowshot", "search", folder, "--text", SENTENCE, "--out", out
    timed(*command)  # The cache merges its small shards once.
    before_s, whole = _children_cpu_s(), timed(*command)
    rows = [["The whole command", whole.seconds, _children_cpu_s() - before_s, whole.peak_gb]]
    start_s, start_cpu_s = time.perf_counter(), time.process_time()
    best = lowshot.search(folder, text=SENTENCE)[0]
    rows.append(
        ["`lowshot.search`", time.perf_counter() - start_s, time.process_time() - start_cpu_s]
    )
    assert (Path(best.recording).name, round(best.start_s)) == planted, best
    print_table(
        [f"Search of {hours} cached hours", "Seconds", "CPU seconds", "Peak GB"],
        [[name, *(f"{value:.2f}" for value in values), ""][:4] for name, *values in rows],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LOWSHOT_CACHE"] = str(Path(scratch, "cache"))
        run(Path(scratch))
