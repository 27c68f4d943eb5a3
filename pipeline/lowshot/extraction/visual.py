"""The extraction loop: decode ahead, encode, and cache each clip as it is finished."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache as once
from functools import partial
from pathlib import Path

import numpy as np

from lowshot.base.console import progress
from lowshot.base.errors import LowshotError
from lowshot.base.files import remove
from lowshot.base.hashes import hash_value
from lowshot.base.threads import batched, ordered_map
from lowshot.datasets.clips import Clip, Key
from lowshot.encoders.catalog import Weights
from lowshot.encoders.recipe import visual_recipe
from lowshot.encoders.runtime import Runtime, open_runtime
from lowshot.extraction.filling import Work, fill_and_write
from lowshot.extraction.params import VisualParams
from lowshot.extraction.reading import ClipReader
from lowshot.store.cache import Cache, as_row
from lowshot.store.feature_file import Row, join_views
from lowshot.video.augment import augmented


def checked_row(
    vectors: Sequence[np.ndarray], timestamps_s: np.ndarray, runtime: Runtime, model: str, clip: str
) -> Row:
    if (row := as_row(np.stack(vectors), timestamps_s, runtime.name)) is None:
        raise LowshotError(
            f"{model} ({runtime.name}) gave features for {clip} that are NaN, all zero or beyond "
            "float16. They were not stored. Check the model's weights, or try `precision: exact`."
        )
    return row


def encode_clips(
    clips: Sequence[Clip],
    root: Path,
    runtime: Runtime,
    params: VisualParams,
    cache: Cache,
    view: int = 0,
) -> dict[Key, str]:
    """Add the clips' rows to the cache. Returns the causes for the unusable ones."""
    read = ClipReader(
        root, params.frames, runtime.size, shape="center" if params.crop == "center" else "square"
    )
    causes: dict[Key, str] = {}
    in_flight: deque[tuple[Clip, np.ndarray]] = deque()

    with cache.writer() as add, progress(Path(params.model).name, len(clips), "clips") as advance:

        def frames() -> Iterator[np.ndarray]:
            for clip, sample in zip(clips, ordered_map(read, clips), strict=True):
                if isinstance(sample, str):
                    causes[clip.key] = sample
                    advance(1)
                else:
                    in_flight.append((clip, sample.timestamps_s))
                    seed = [params.seed, view, int(hash_value(clip.key), 16)]
                    yield from augmented(sample.frames, seed) if view else sample.frames

        for vectors in batched(runtime.encode(frames()), params.frames):
            clip, timestamps_s = in_flight.popleft()
            add(clip, checked_row(vectors, timestamps_s, runtime, params.model, clip.clip_id))
            advance(1)
    return causes


def extract_features(
    clips: Sequence[Clip],
    root: Path,
    weights: Weights,
    params: VisualParams,
    out: Path,
    max_skipped: float | None = None,
) -> Work:
    """Write the clips' feature file. Videos and the model open only for what is not cached."""
    recipe = visual_recipe(weights, params.frames, params.crop, params.precision)
    runtime = once(lambda: open_runtime(weights, params.precision, params.frames))

    def encode(cache: Cache, view: int, todo: list[Clip], work: Work) -> dict[Key, str]:
        work.gflops = runtime().gflops * params.frames
        with work.timed(runtime().name):
            return encode_clips(todo, root, runtime(), params, cache, view)

    def write(view: int, path: Path) -> Work:
        cache = Cache(recipe | {"view": view, "seed": params.seed} if view else recipe)
        if path != out:
            cache.adopt(out)
        title = f"{params.model}, view {view}" if view else params.model
        return fill_and_write(
            cache, clips, root, title, partial(encode, cache, view), path, max_skipped
        )

    if not params.views:
        return write(0, out)
    parts = [out.with_name(f".{out.name}.{view}.partial") for view in range(params.views + 1)]
    try:
        works = [write(view, path) for view, path in enumerate(parts)]
        join_views(parts, out)
    finally:
        for path in parts:
            remove(path)
    return works[0]
