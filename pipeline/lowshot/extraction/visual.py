"""Extracting visual features: each clip is cached as soon as it is finished."""

import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path

from lowshot.base.console import Advance, progress, say
from lowshot.base.files import remove
from lowshot.base.threads import worker_count
from lowshot.datasets.clips import Clip
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.recipe import visual_recipe
from lowshot.encoders.runtime import Runtime, open_runtime
from lowshot.extraction.fill_cache import CacheFiller, ClipFeatures, Work, fill, fill_and_write
from lowshot.extraction.loop import Loop, Outcome
from lowshot.extraction.params import VisualParams
from lowshot.extraction.reading import start_decoders
from lowshot.store.cache import Cache
from lowshot.store.feature_file import join_views
from lowshot.video.sampling import Window

# Where the encoder waits for frames for this share of the first clips, decoding is the bottleneck.
STARVED = 0.5
_FIRST_CLIPS = 8  # for each decoder


class Encoder:
    def __init__(self, pinned: PinnedModel, params: VisualParams) -> None:
        self.pinned = pinned
        self.recipe = visual_recipe(pinned, params.frames, params.crop, params.precision)
        # An encoder of whole videos decides how many frames it reads, and how far apart.
        self.params = params.model_copy(update={"frames": self.recipe["frames"]})
        self.window = Window(**self.recipe["window"]) if "window" in self.recipe else None

    @cached_property
    def runtime(self) -> Runtime:
        return open_runtime(self.pinned, self.params.precision, self.params.frames)

    def cache(self, view: int = 0, *, shared: bool = False) -> Cache:
        recipe = self.recipe | ({"view": view, "seed": self.params.seed} if view else {})
        return Cache(recipe, withhold=shared and self.pinned.family == "pixels")

    def loop(self, root: Path, view: int = 0) -> Loop:
        return Loop(root, self.params, view, self.window)

    def takes_the_frames_of(self, other: Encoder) -> bool:
        return all(self.recipe.get(k) == other.recipe.get(k) for k in ("frames", "crop", "window"))


def _store(
    outcomes: Iterable[Outcome], caches: Sequence[Cache], work: Work, advance: Advance
) -> None:
    with ExitStack() as stack:
        writers = [stack.enter_context(cache.writer()) for cache in caches]
        for clip, rows in outcomes:
            if isinstance(rows, str):
                work.skipped[clip.key] = rows
            else:
                work.runtime = rows[0].runtime
                for cache, add, row in zip(caches, writers, rows, strict=True):
                    if clip.key not in cache:
                        add(clip, row)
            advance(1)


def _companions(
    encoder: Encoder, others: Sequence[Encoder], clips: Sequence[Clip]
) -> list[Encoder]:
    """Those that take the same frames, and lack most of these clips."""
    found = []
    for other in others:
        if other.takes_the_frames_of(encoder):
            cache = other.cache()
            if (
                2 * sum(clip.key in cache for clip in clips) < len(clips)
                and other.runtime.size == encoder.runtime.size
            ):
                found.append(other)
    return found


def _encode(
    encoder: Encoder,
    others: Sequence[Encoder],
    loop: Loop,
    cache: Cache,
    clips: list[Clip],
    work: Work,
) -> None:
    title = Path(encoder.params.model).name
    if encoder.params.engine == "ray":
        from lowshot.extraction.ray_engine import on_ray

        with progress(title, len(clips), "clips") as advance, work.timed("ray"):
            return _store(on_ray(loop, clips, encoder.pinned), [cache], work, advance)
    start_decoders(len(clips))
    work.gflops = encoder.runtime.gflops * encoder.params.frames
    first = _FIRST_CLIPS * worker_count() if others else len(clips)
    with progress(title, len(clips), "clips") as advance, work.timed(encoder.runtime.name):
        start = time.perf_counter()
        _store(loop(clips[:first], [encoder.runtime]), [cache], work, advance)
        if rest := clips[first:]:
            starved = loop.starved_s >= STARVED * (time.perf_counter() - start)
            if more := _companions(encoder, others, rest) if starved else []:
                say(
                    f"Decoding is the slow part, so {', '.join(o.params.model for o in more)} get "
                    "these frames too."
                )
            outcomes = loop(rest, [each.runtime for each in (encoder, *more)])
            _store(outcomes, [cache, *(other.cache() for other in more)], work, advance)
    return None


def clip_features(
    clips: Sequence[Clip],
    root: Path,
    pinned: PinnedModel,
    params: VisualParams,
    max_skipped: float | None = None,
) -> ClipFeatures:
    """The clips' features, with no file but the cache. The model opens only for what it lacks."""
    encoder = Encoder(pinned, params)
    cache = encoder.cache()
    encode = partial(_encode, encoder, (), encoder.loop(root), cache)
    return fill(CacheFiller(cache, clips, root, params.model, encode, max_skipped))


def extract_features(
    clips: Sequence[Clip],
    root: Path,
    pinned: PinnedModel,
    params: VisualParams,
    out: Path,
    max_skipped: float | None = None,
    others: Sequence[Encoder] = (),
    *,
    shared: bool = False,
) -> Work:
    """Write the clips' feature file. Videos and the model open only for what is not cached.

    Where decoding is the bottleneck, the same frames also fill the caches of the `others`.
    A `shared` file may be pushed to a remote, and so never holds frames.
    """
    encoder = Encoder(pinned, params)

    def write(view: int, path: Path) -> Work:
        cache = encoder.cache(view, shared=shared)
        if path != out:
            cache.adopt(out)
        title = f"{params.model}, view {view}" if view else params.model
        encode = partial(_encode, encoder, () if view else others, encoder.loop(root, view), cache)
        return fill_and_write(cache, clips, root, title, encode, path, max_skipped)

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
