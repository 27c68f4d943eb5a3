"""How fusion's time and memory grow, on random features of SigLIP2's and flow's sizes."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import lowshot
from lowshot.encoders.catalog import CATALOG
from lowshot.encoders.flow import DIM
from lowshot.encoders.recipe import visual_recipe
from lowshot.encoders.weights import resolve
from lowshot.extraction.stepwise import STEPS
from lowshot.heads.streams import Stream
from lowshot.labelling.clip_reader import flow_recipe
from lowshot.labelling.clips import ClipLabeller
from lowshot.labelling.labeller import Examples, Footage, Labeller
from timing import print_table

JOBS = [
    *(("3,000 episodes", clips) for clips in (800, 8_000, 10_000, 80_000)),
    *(("`label`: 20 examples a class, then 100 clips", clips) for clips in (800, 8_000)),
]


def _streams(clips: int) -> dict[str, Stream]:
    rng = np.random.default_rng(0)

    def random(dim: int) -> np.ndarray:
        """Each 20 clips share a centre, so that the classes can be told apart."""
        values = np.empty((clips, 16, dim), np.float16)
        noise = rng.standard_normal((20, 16, dim), np.float32)
        for start in range(0, clips, 20):
            values[start : start + 20] = noise + rng.standard_normal(dim, np.float32)
        return values

    frames = Stream(random(768), text_space=CATALOG["siglip2"].revision)
    return {"frames": frames, "flow": Stream(random(DIM), "flow")}


def _label(streams: dict[str, Stream], labels: np.ndarray) -> None:
    """All that `label` does with features, at each of its steps."""
    pinned, count = resolve("siglip2", "visual"), len(labels)
    frames, flow = streams["frames"].values, streams["flow"].values
    labeller = Labeller(
        visual_recipe(pinned, 16, "none", "fast"),
        [str(number) for number in range(labels[-1] + 1)],
        Examples(frames, np.zeros((count, 16)), labels, np.arange(count), flow),
        [""] * count,
        flow_recipe=flow_recipe(),
    )
    clips = ClipLabeller(labeller, pinned, 0.05)
    for step in clips.steps:
        clips.judge_of(step)(Footage(frames[:100, STEPS[step]], flow[:100]))


def _measure(job: str, clips: int) -> list[str]:
    streams, labels, start = _streams(clips), np.arange(clips) // 20, time.process_time()
    if job == JOBS[0][0]:
        lowshot.evaluate(streams, "fusion-visual", labels=labels % 40, shot=5, queries=3)
    else:
        _label(streams, labels)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return [job, f"{clips:,}", f"{time.process_time() - start:.0f}", f"{gigabytes:.1f}"]


def run() -> None:
    rows = []
    for job, clips in JOBS:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            rows.append(fresh.submit(_measure, job, clips).result())
    print_table(["fusion-visual with flow", "Clips", "CPU seconds", "Peak GB"], rows)
