"""The extraction loop: decode ahead, encode, and cache each clip as it is finished."""

from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from lowshot.base.console import progress, say
from lowshot.base.errors import LowshotError
from lowshot.base.threads import batched, ordered_map
from lowshot.datasets.clips import Clip, Key
from lowshot.encoders.recipe import visual_recipe
from lowshot.encoders.runtime import open_runtime
from lowshot.encoders.weights import Weights
from lowshot.extraction.params import VisualParams
from lowshot.extraction.reading import MISSING, ClipReader, judge_skipped, require_videos
from lowshot.store.cache import Cache, as_row


def encode_clips(
    clips: Sequence[Clip], root: Path, weights: Weights, params: VisualParams, cache: Cache
) -> dict[Key, str]:
    """Add the clips' rows to the cache. Returns the causes for the unusable ones."""
    runtime = open_runtime(weights, params.precision)
    read = ClipReader(root, params.frames, runtime.size, center_crop=params.crop == "center")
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
                    yield from sample.frames

        for vectors in batched(runtime.encode(frames()), params.frames):
            clip, timestamps_s = in_flight.popleft()
            if (row := as_row(np.stack(vectors), timestamps_s, runtime.name)) is None:
                raise LowshotError(
                    f"{params.model} ({runtime.name}) gave features for {clip.clip_id} that are "
                    "NaN, all zero or beyond float16. They were not stored. Check the model's "
                    "weights, or try `precision: exact`."
                )
            add(clip, row)
            advance(1)
    return causes


def extract_features(
    clips: Sequence[Clip],
    root: Path,
    weights: Weights,
    params: VisualParams,
    out: Path,
    max_skipped: float | None = None,
) -> None:
    """Write the clips' feature file. Videos and the model are opened only for what is not cached.

    Without `max_skipped`, the clips are known to be usable and none may be left out.
    """
    cache = Cache(visual_recipe(weights, params.frames, params.crop, params.precision))
    causes = {clip.key: MISSING for clip in clips if not clip.sha256}
    encoded: set[Key] = set()

    def fill(lacking: list[Clip]) -> dict[Key, str]:
        if todo := [clip for clip in lacking if clip.key not in causes]:
            require_videos(root, todo, f"Extracting with {params.model}")
            causes.update(encode_clips(todo, root, weights, params, cache))
            encoded.update(clip.key for clip in todo if clip.key not in causes)
        setting = "`frames` in the sample section" if max_skipped is None else "--max-skipped"
        judge_skipped(clips, causes, max_skipped or 0.0, setting)
        return causes

    cache.assemble(out, clips, fill)
    kept = sum(clip.key not in causes for clip in clips)
    say(f"{params.model}: extracted {len(encoded)} clips, {kept - len(encoded)} from the cache.")
