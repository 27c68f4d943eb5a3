"""The per-clip cache: write-once shards in a folder for each recipe. It needs no locks."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lowshot.base.console import say
from lowshot.base.errors import LowshotError
from lowshot.base.files import writable_cache_path
from lowshot.datasets.clips import Clip, Key
from lowshot.store.faults import FileError
from lowshot.store.feature_file import FeatureRow, Features, load_features, write_features
from lowshot.store.index import Index
from lowshot.store.places import FEATURES, accepted_keys, recipe_key
from lowshot.store.shards import clips_in, read_rows, shard_name

# With the time that one clip takes, this bounds what a kill can lose.
_FLUSH_S = 10.0
_FLUSH_BYTES = 256 << 20

# Adds the rows of these clips to the cache, and returns the keys of those that are unusable.
Fill = Callable[[list[Clip]], Iterable[Key]]


def as_row(features: np.ndarray, timestamps_s: np.ndarray, runtime: str) -> FeatureRow | None:
    """None if the features are empty, all zero, or not finite in float16: never to be stored."""
    with np.errstate(over="ignore"):
        half = features.astype("<f2")
    if not (half.any() and np.isfinite(half).all()):
        return None
    return FeatureRow(half, timestamps_s.astype("<f8"), runtime)


class Cache:
    """The rows that satisfy one recipe."""

    def __init__(self, recipe: dict[str, Any], *, withhold: bool = False) -> None:
        """With `withhold`, the files that it assembles only refer to its rows."""
        self.recipe, self.withhold, self.key = recipe, withhold, recipe_key(recipe)
        self._index = Index(recipe)
        self._needed: dict[Key, int] = {}

    @property
    def folder(self) -> Path:
        """Where this user's new shards go."""
        return writable_cache_path(FEATURES, self.key, "shard").parent

    def _find(self, key: Key) -> tuple[Features, int] | None:
        return self._index.find(key, self._needed.get(key, 0))

    def __contains__(self, key: Key) -> bool:
        return self._find(key) is not None

    def _place(self, clip: Clip) -> tuple[Features, int]:
        if (place := self._find(clip.key)) is None:
            raise KeyError(clip.key)
        return place

    def oldest_revision(self, key: Key) -> int | None:
        """The oldest revision of the sampler whose row might be given for this clip."""
        return min((file.revision(row) for file, row in self._index.places(key)), default=None)

    def require(self, revisions: Mapping[Key, int]) -> None:
        """From now on, these clips' rows from an older revision of the sampler count as lacking."""
        self._needed.update(revisions)

    def _write(self, clips: Sequence[Clip], rows: Iterable[FeatureRow]) -> None:
        path = self.folder / shard_name(time.time_ns())
        write_features(path, self.recipe, clips, enumerate(rows))

    def add_file(self, file: Features) -> int:
        """Copy in the rows of a file of this recipe that the cache lacks, and count them."""
        if file.crc32 is None:
            raise LowshotError(
                f"{file.path} has no `crc32`, so it was edited or another program wrote it. Its "
                "rows are not taken for the encoder's own."
            )
        clips = clips_in(file)
        new = {
            clip.key: row
            for row, clip in enumerate(clips)
            if not self._index.find(clip.key, file.revision(row))
        }
        if rows := sorted(new.values()):
            self._write([clips[row] for row in rows], read_rows(file, rows))
            self._index.refresh()
        return len(rows)

    def adopt(self, path: Path) -> None:
        """Keep the rows of a file that is about to be replaced, and prefer them to others.

        So pulled features seed the cache, and a rebuilt file holds the same numbers as before.
        """
        if not path.is_file():
            return
        try:
            if (whole := load_features(path)).withheld:
                return
            files = [whole.view(number) for number in range(whole.views + 1)]
            if any(file.crc32 is None for file in files):
                raise FileError(path, "has no `crc32`, so its rows may have been edited")
            for file in files:
                is_ours = recipe_key(file.recipe) == self.key
                (self if is_ours else Cache(file.recipe)).add_file(file)
        except FileError as error:
            say(f"{error} It will be replaced.")
            return
        accepted = accepted_keys(self.recipe)
        self._index.prefer([file for file in files if recipe_key(file.recipe) in accepted])

    @contextmanager
    def writer(self) -> Iterator[Callable[[Clip, FeatureRow], None]]:
        """Yields `add(clip, row)`. What was added is kept even if the block fails."""
        clips: list[Clip] = []
        rows: list[FeatureRow] = []
        flushed_at = time.monotonic()

        def flush() -> None:
            nonlocal flushed_at
            if rows:
                self._write(clips, rows)
            clips.clear()
            rows.clear()
            self._index.refresh()
            flushed_at = time.monotonic()

        def add(clip: Clip, row: FeatureRow) -> None:
            clips.append(clip)
            rows.append(row)
            due = time.monotonic() - flushed_at > _FLUSH_S
            if due or len(rows) * row.features.nbytes > _FLUSH_BYTES:
                flush()

        try:
            yield add
        finally:
            del clips[len(rows) :]  # Ctrl-C may come between the two appends.
            flush()

    def get(self, clip: Clip) -> FeatureRow | None:
        """None if the cache lacks the row, or cannot read it."""
        while place := self._find(clip.key):
            try:
                return next(read_rows(place[0], [place[1]]))
            except FileError as error:
                self._index.recover(error)
        return None

    def rows(self, clips: Sequence[Clip]) -> Iterable[tuple[int, FeatureRow]]:
        """Each clip's position and row, in any order. For use inside `complete`."""
        files: dict[int, Features] = {}
        wanted: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for position, clip in enumerate(clips):
            file, row = self._place(clip)
            files[id(file)] = file
            wanted[id(file)].append((position, row))
        for key, pairs in wanted.items():
            positions, rows = zip(*pairs, strict=True)
            yield from zip(positions, read_rows(files[key], rows), strict=True)

    def values(self, clips: Sequence[Clip]) -> np.ndarray:
        """(clips, frames, dim) float16. For use inside `complete`."""
        found = dict(self.rows(clips))
        return np.stack([found[position].features for position in range(len(clips))])

    def timestamps_s(self, clip: Clip) -> np.ndarray:
        file, row = self._place(clip)
        return file.timestamps_s[row]

    def complete[T](self, clips: Sequence[Clip], fill: Fill, read: Callable[[list[Clip]], T]) -> T:
        """`read(usable clips)`, once the cache has their rows. Lost rows are filled again."""
        fills: dict[Key, int] = defaultdict(int)
        while True:
            lacking = {clip.key: clip for clip in reversed(clips) if clip.key not in self}
            for key in lacking:
                fills[key] += 1
            if max(fills.values(), default=0) > 2:
                raise LowshotError(
                    f"what is written to {self.folder} cannot be read back. Check that disk, or "
                    "set LOWSHOT_CACHE to another folder."
                )
            left_out = set(fill(list(reversed(lacking.values()))))
            clips = [clip for clip in clips if clip.key not in left_out]
            try:
                if all(clip.key in self for clip in clips):
                    return read(clips)
            except FileError as error:
                self._index.recover(error)

    def assemble(self, out: Path, clips: Sequence[Clip], fill: Fill) -> None:
        """Write `out` from keyed rows alone."""
        self.adopt(out)
        self.write(out, clips, fill)

    def write(self, out: Path, clips: Sequence[Clip], fill: Fill) -> None:
        """As `assemble`, for a caller that has adopted `out`."""

        def write(usable: list[Clip]) -> None:
            write_features(out, self.recipe, usable, self.rows(usable), withhold=self.withhold)

        self.complete(clips, fill, write)
