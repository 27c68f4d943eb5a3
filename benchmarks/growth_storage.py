"""Time at one size and at ten times that size: spans of one file, and a cache of many shards."""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import av
import numpy as np

from lowshot.datasets.clips import Clip
from lowshot.store.cache import Cache
from lowshot.store.feature_file import FeatureRow, write_features
from lowshot.store.shards import shard_name
from lowshot.video.sampling import sample_clip
from timing import best_of, print_table

FORMATS = {
    "AVI with B-frames": ("a.avi", "mpeg4", {"bf": "2"}),
    "WMV": ("a.wmv", "wmv2", {}),
    "VP8": ("a.webm", "libvpx", {"deadline": "realtime", "cpu-used": "8"}),
    "raw H.264": ("a.h264", "libx264", {"preset": "ultrafast", "bf": "2"}),
    "MP4": ("a.mp4", "libx264", {"preset": "ultrafast", "bf": "2"}),
}
SPANS, SPAN_S, RATE = 10, 3, 25
SHARDS, ROWS_A_SHARD = 500, 3
RECIPE = {"kind": "visual", "revision": "made up"}


def _seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def time_spans(path: Path, codec: str, options: dict[str, str], spans: int) -> float:
    """Every span of a video that is as long as its spans, which is first read here."""
    blocks = np.random.default_rng(0).integers(0, 255, (15, 20, 3), np.uint8)
    picture = blocks.repeat(16, 0).repeat(16, 1)
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, RATE, options | {"g": "50"}, width=320, height=240)
        for number in range(spans * SPAN_S * RATE):
            file.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.roll(picture, number, 1), "rgb24"))
            )
        file.mux(stream.encode(None))
    starts_s = range(0, spans * SPAN_S, SPAN_S)
    return _seconds(
        lambda: [sample_clip(path, 16, 224, start_s=s, end_s=s + 2).scale for s in starts_s]
    )


def time_shards(folder: Path, shards: int) -> list[float]:
    """Writing the feature file of 100 cached clips: the first time, and from then on."""
    os.environ["LOWSHOT_CACHE"] = str(folder)
    clips = [Clip(f"{n}.mp4", "", sha256=f"{n:064x}") for n in range(shards * ROWS_A_SHARD)]
    rows = [FeatureRow(np.ones((16, 768), "<f2"), np.zeros(16), "")] * ROWS_A_SHARD
    shard_folder = Cache(RECIPE).folder
    for number in range(shards):
        part = clips[number * ROWS_A_SHARD :][:ROWS_A_SHARD]
        write_features(shard_folder / shard_name(number), RECIPE, part, enumerate(rows))

    def extract() -> None:
        (folder / "out.h5").unlink(missing_ok=True)
        Cache(RECIPE).assemble(folder / "out.h5", clips[:: len(clips) // 100], lambda lacking: [])

    return [_seconds(extract), best_of(3, extract)]


def main(scale: float = 1.0) -> None:
    spans, shards = max(round(scale * SPANS), 1), max(round(scale * SHARDS), 40)
    times_s = {}
    with tempfile.TemporaryDirectory() as name:
        for title, (file, codec, options) in FORMATS.items():
            timer = partial(time_spans, Path(name, file), codec, options)
            times_s[f"{spans} spans of one {title} file"] = timer(spans), timer(10 * spans)
        first, later = zip(
            *(time_shards(Path(name, str(n)), n) for n in (shards, 10 * shards)), strict=True
        )
    times_s[f"100 cached clips among {shards} shards, which are then merged"] = first
    times_s["The same in every later run"] = later
    print_table(
        ["Growth of storage", "Seconds", "At ten times the size", "Ratio"],
        [[title, f"{a:.2f}", f"{b:.2f}", f"{b / a:.1f}"] for title, (a, b) in times_s.items()],
    )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
