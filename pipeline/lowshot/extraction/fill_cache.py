"""Filling the cache with the clips that it lacks, and writing their feature file."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from lowshot.base.console import say
from lowshot.base.errors import LowshotError
from lowshot.base.records import write_record
from lowshot.base.threads import batched
from lowshot.datasets.clips import Clip, Key
from lowshot.extraction.outdated import reject_outdated
from lowshot.extraction.reading import MISSING, by_file, judge_skipped, require_videos
from lowshot.store.cache import Cache


@dataclass
class Work:
    """What an extraction cost, without loading its model."""

    recipe: str  # its key
    clips: int = 0
    seconds: float = 0.0
    runtime: str = ""
    gflops: float | None = None  # a clip
    skipped: dict[Key, str] = field(default_factory=dict)  # with the cause

    @contextmanager
    def timed(self, runtime: str) -> Iterator[None]:
        start, self.runtime = time.perf_counter(), runtime
        yield
        self.seconds += time.perf_counter() - start

    def write(self, path: Path) -> None:
        """A run that found everything in the cache keeps the figures of the one that did not."""
        if self.clips or not path.exists() or self.recipe not in path.read_text(encoding="utf-8"):
            figures = {key: value for key, value in vars(self).items() if key != "skipped"}
            write_record(path, figures)


class CacheFiller:
    """Adds to a cache what it lacks of `clips`.

    `encode` adds clips to the cache, and the causes for unusable ones to `work.skipped`. Without
    `max_skipped`, the clips are known to be usable and none may be left out.
    """

    def __init__(
        self,
        cache: Cache,
        clips: Sequence[Clip],
        root: Path,
        title: str,
        encode: Callable[[list[Clip], Work], None],
        max_skipped: float | None,
    ) -> None:
        self.cache, self.clips, self.root, self.title = cache, clips, root, title
        self.encode, self.max_skipped = encode, max_skipped
        self.work = Work(cache.key, skipped={c.key: MISSING for c in clips if not c.sha256})

    def __call__(self, lacking: list[Clip]) -> dict[Key, str]:
        causes = self.work.skipped
        if todo := by_file(clip for clip in lacking if clip.key not in causes):
            require_videos(self.root, todo, f"Extracting with {self.title}")
            self.encode(todo, self.work)
            self.work.clips += sum(clip.key not in causes for clip in todo)
        if any(clip.key in causes for clip in lacking):
            is_stage = self.max_skipped is None
            setting = "`frames` in the sample section" if is_stage else "--max-skipped"
            judge_skipped(self.clips, causes, self.max_skipped or 0.0, setting)
        return causes

    def report(self) -> None:
        usable, new = sum(c.key not in self.work.skipped for c in self.clips), self.work.clips
        say(f"{self.title}: extracted {new} clips, {max(usable - new, 0)} from the cache.")


@dataclass(frozen=True)
class ClipFeatures:
    """The features of the usable clips, which are read from the cache on demand."""

    clips: list[Clip]
    timestamps_s: np.ndarray  # (clips, frames)
    _filler: CacheFiller = field(repr=False)

    @property
    def recipe(self) -> dict[str, Any]:
        return self._filler.cache.recipe

    @property
    def skipped(self) -> dict[Key, str]:
        """The cause for each unusable clip, by `Clip.key`."""
        return self._filler.work.skipped

    @property
    def values(self) -> np.ndarray:
        """(clips, frames, dim) float16. For more than memory holds, use `blocks`."""
        return self._read(self.clips)

    def blocks(self, size: int = 256) -> Iterator[np.ndarray]:
        """`values`, for `size` clips at a time."""
        return map(self._read, batched(self.clips, size))

    def _read(self, clips: list[Clip]) -> np.ndarray:
        cache = self._filler.cache
        values = cache.complete(clips, self._filler, cache.values)
        if len(values) < len(clips):
            raise LowshotError("a clip became unusable during the run. Run it again.")
        return values


def fill(filler: CacheFiller) -> ClipFeatures:
    reject_outdated(filler.cache, filler.clips, filler.root)
    usable = filler.cache.complete(filler.clips, filler, list)
    filler.report()
    return ClipFeatures(usable, np.array([filler.cache.timestamps_s(c) for c in usable]), filler)


def fill_and_write(
    cache: Cache,
    clips: Sequence[Clip],
    root: Path,
    title: str,
    encode: Callable[[list[Clip], Work], None],
    out: Path,
    max_skipped: float | None,
) -> Work:
    """See `CacheFiller`."""
    filler = CacheFiller(cache, clips, root, title, encode, max_skipped)
    cache.adopt(out)
    reject_outdated(cache, clips, root)
    cache.write(out, clips, filler)
    filler.report()
    return filler.work
