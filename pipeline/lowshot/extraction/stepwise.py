"""Encoding a few of each clip's frames first, and the others only when they are asked for.

Each step's frames include those of the step before, and have a cache of their own. The last step is
the whole clip, in the cache that `extract` uses. So no frame is encoded twice.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lowshot.base.threads import batched, ordered_map
from lowshot.datasets.clips import Clip, Key
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.runtime import Runtime
from lowshot.encoders.weights import traits_of
from lowshot.extraction.kept import kept_runtime
from lowshot.extraction.loop import checked_row
from lowshot.extraction.outdated import reject_outdated
from lowshot.extraction.params import VisualParams
from lowshot.extraction.reading import MISSING, ClipReader, start_decoders
from lowshot.extraction.visual import Encoder
from lowshot.store.cache import Cache
from lowshot.store.feature_file import FeatureRow
from lowshot.video.pictures import Shape
from lowshot.video.sampling import Sample

DECODED_AT_ONCE = 32  # clips
# Which of a clip's 16 frames each step has.
STEPS = {2: (6, 10), 4: (2, 6, 10, 14), 8: tuple(range(0, 16, 2)), 16: tuple(range(16))}


def reads_single_frames(pinned: PinnedModel) -> bool:
    return pinned.family not in ("flow", "pixels") and "window" not in traits_of(pinned)


def steps_of(pinned: PinnedModel, frames: int) -> dict[int, tuple[int, ...]]:
    return STEPS if frames == 16 and reads_single_frames(pinned) else {frames: (*range(frames),)}


class Pictures:
    """The decoded frames of the last few clips, which all steps and encoders share."""

    def __init__(self, root: Path) -> None:
        self.root, self.skipped = root, dict[Key, str]()
        self._samples: dict[tuple[object, ...], Sample | str] = {}

    def read(self, clips: Sequence[Clip], encoder: Encoder, size: int) -> dict[Key, Sample]:
        """An unusable clip is left out, and its cause is added to `skipped`."""
        frames, window = encoder.params.frames, encoder.window
        shape: Shape = "center" if encoder.params.crop == "center" else "square"
        form = (frames, size, shape, window)
        reader = ClipReader(self.root, frames, size, shape=shape, window=window)
        lacking = [clip for clip in clips if (clip.key, *form) not in self._samples]
        for clip, sample in zip(lacking, ordered_map(reader, lacking), strict=True):
            self._samples[clip.key, *form] = sample
            if isinstance(sample, str):
                self.skipped[clip.key] = sample
        samples = {clip.key: self._samples[clip.key, *form] for clip in clips}
        self._samples = dict(list(self._samples.items())[-2 * DECODED_AT_ONCE :])
        return {key: sample for key, sample in samples.items() if not isinstance(sample, str)}


class StepwiseEncoder(Encoder):
    """Use it within `opened`, which keeps what it encodes."""

    def __init__(self, pinned: PinnedModel, params: VisualParams) -> None:
        super().__init__(pinned, params)
        self.steps, self.encoded = steps_of(pinned, self.params.frames), 0  # frames
        self._caches = {
            count: self.cache()
            if count == self.params.frames
            else Cache(_part_of(self.recipe, positions))
            for count, positions in self.steps.items()
        }
        self._add: dict[int, Callable[[Clip, FeatureRow], None]] = {}

    @cached_property
    def runtime(self) -> Runtime:
        if reads_single_frames(self.pinned):
            return kept_runtime(self.pinned, self.params.precision)
        return super().runtime

    @contextmanager
    def opened(self, clips: Sequence[Clip], root: Path) -> Iterator[None]:
        with ExitStack() as stack:
            for count, cache in self._caches.items():
                reject_outdated(cache, clips, root)
                self._add[count] = stack.enter_context(cache.writer())
            yield

    def cached(self, clips: Sequence[Clip]) -> dict[Key, FeatureRow]:
        """As many frames of each clip as the cache has."""
        rows = {}
        for clip in clips:
            for cache in reversed(self._caches.values()):
                if clip.key in cache and (row := cache.get(clip)):
                    rows[clip.key] = row
                    break
        return rows

    def extend(
        self, rows: dict[Key, FeatureRow], clips: Sequence[Clip], count: int, pictures: Pictures
    ) -> None:
        """Give each usable clip at least `count` frames in `rows`."""
        pictures.skipped.update({clip.key: MISSING for clip in clips if not clip.sha256})
        todo = {
            clip.key: clip
            for clip in clips
            if clip.key not in pictures.skipped
            and (clip.key not in rows or len(rows[clip.key].features) < count)
        }
        for part in batched(todo.values(), DECODED_AT_ONCE):
            self._encode(rows, {clip.key: clip for clip in part}, count, pictures)

    def _encode(
        self, rows: dict[Key, FeatureRow], todo: dict[Key, Clip], count: int, pictures: Pictures
    ) -> None:
        start_decoders(len(todo))
        samples = pictures.read(list(todo.values()), self, self.runtime.size)
        wanted = self.steps[count]
        known = {key: self._by_position(rows.get(key)) for key in samples}
        lacking = [(key, at) for key in samples for at in wanted if at not in known[key]]
        vectors = self.runtime.encode(samples[key].frames[at] for key, at in lacking)
        for (key, at), vector in zip(lacking, vectors, strict=True):
            known[key][at] = vector
            if len(known[key]) == count:
                rows[key] = checked_row(
                    [known[key][at] for at in wanted],
                    samples[key].timestamps_s[list(wanted)],
                    self.runtime,
                    todo[key].clip_id,
                )
                self._add[count](todo[key], rows[key])
        self.encoded += len(lacking)

    def _by_position(self, row: FeatureRow | None) -> dict[int, np.ndarray]:
        return dict(zip(self.steps[len(row.features)], row.features, strict=True)) if row else {}

    def frames(self, row: FeatureRow, count: int) -> np.ndarray:
        """One step's frames, also of a row that has more: results must not depend on the cache."""
        by_position = self._by_position(row)
        return np.stack([by_position[at] for at in self.steps[count]])


def _part_of(recipe: dict[str, Any], positions: tuple[int, ...]) -> dict[str, Any]:
    return recipe | {"frames": len(positions), "of": recipe["frames"], "positions": [*positions]}
