"""How fusion's time and memory grow, on random features of SigLIP2's and flow's sizes."""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import lowshot
from lowshot.encoders.catalog import CATALOG
from lowshot.encoders.flow import DIM
from lowshot.heads.streams import Stream
from timing import print_table

JOBS = [
    *(("3,000 episodes", clips) for clips in (800, 8_000, 10_000, 80_000)),
    *(("Fit on 20 a class, and left-out scores", clips) for clips in (800, 8_000)),
]


def _streams(clips: int) -> dict[str, Stream]:
    rng = np.random.default_rng(0)

    def random(dim: int) -> np.ndarray:
        block = rng.standard_normal((800, 16, dim), np.float32).astype(np.float16)
        return np.resize(block, (clips, 16, dim))

    frames = Stream(random(768), text_space=CATALOG["siglip2"].revision)
    return {"frames": frames, "flow": Stream(random(DIM), "flow")}


def _measure(job: str, clips: int) -> list[str]:
    streams, labels, start = _streams(clips), np.arange(clips) // 20, time.process_time()
    if job == JOBS[0][0]:
        lowshot.evaluate(streams, "fusion-visual", labels=labels % 40, shot=5, queries=3)
    else:
        model = lowshot.Classifier("fusion-visual").fit(streams, labels)
        assert len(model.left_out_proba_) == clips
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return [job, f"{clips:,}", f"{time.process_time() - start:.0f}", f"{gigabytes:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--most", type=int, default=80_000, help="clips")
    most, rows = parser.parse_args().most, []
    for job, clips in JOBS:
        if clips <= most:
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                rows.append(fresh.submit(_measure, job, clips).result())
    print_table(["fusion-visual with flow", "Clips", "CPU seconds", "Peak GB"], rows)


if __name__ == "__main__":
    main()
