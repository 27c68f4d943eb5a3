"""The per-clip cache: write-once shards in a folder for each recipe. It needs no locks."""

import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from lowshot.base.console import say
from lowshot.base.errors import LowshotError
from lowshot.base.files import cache_root
from lowshot.base.hashes import hash_value
from lowshot.datasets.clips import Clip, Key
from lowshot.store.feature_file import (
    DamagedFileError,
    Features,
    Row,
    load_features,
    write_features,
)

# With the time that one clip takes, this bounds what a kill can lose.
_FLUSH_S = 10.0
_FLUSH_BYTES = 256 << 20

T = TypeVar("T")
# Adds the rows of these clips to the cache, and returns the keys of those that are unusable.
Fill = Callable[[list[Clip]], Iterable[Key]]


def features_root() -> Path:
    return cache_root() / "features"


def recipe_key(recipe: dict[str, Any]) -> str:
    # The revision names the weights; a local folder's name is not part of them.
    return hash_value({key: value for key, value in recipe.items() if key != "model"})[:24]


def as_row(features: np.ndarray, timestamps_s: np.ndarray, runtime: str) -> Row | None:
    """None if the features are empty, all zero, or not finite in float16: never to be stored."""
    with np.errstate(over="ignore"):
        half = features.astype("<f2")
    if not (half.any() and np.isfinite(half).all()):
        return None
    return Row(half, timestamps_s.astype("<f8"), runtime)


def clips_in(file: Features) -> list[Clip]:
    clips = []
    for row, clip_id in enumerate(file.clip_id):
        sha256, start_s, end_s = file.key(row)
        clips.append(
            Clip(
                clip_id,
                "",
                file.label[row],
                start_s,
                end_s,
                sha256,
                file.group[row],
                text=file.text[row],
            )
        )
    return clips


def read_rows(file: Features, rows: Sequence[int]) -> Iterator[Row]:
    values = (features for block in file.blocks(rows) for features in block)
    for row, features in zip(rows, values, strict=True):
        yield Row(features, file.timestamps_s[row], file.runtime[row])


class Cache:
    """The rows that satisfy one recipe."""

    def __init__(self, recipe: dict[str, Any], *, withhold: bool = False) -> None:
        """With `withhold`, the files that it assembles only refer to its rows."""
        self.recipe, self.withhold = recipe, withhold
        self.folder = features_root() / recipe_key(recipe)
        # `fast` is a tolerance, which exact rows meet too.
        exact = recipe | {"precision": "exact"} if "precision" in recipe else recipe
        self._accepted = list(dict.fromkeys(map(recipe_key, (recipe, exact))))
        self._index: dict[Key, tuple[Features, int]] = {}
        self._seen: set[Path] = set()
        self.refresh()

    def __contains__(self, key: Key) -> bool:
        return key in self._index

    def refresh(self) -> None:
        """Take in the shards that have appeared, from this run or from one beside it."""
        for key in self._accepted:
            for path in sorted(set((features_root() / key).glob("*.h5")) - self._seen):
                self._seen.add(path)
                try:
                    shard = load_features(path)
                    if recipe_key(shard.recipe) != key:
                        raise DamagedFileError(path, "its recipe is not its folder's")
                except DamagedFileError as error:
                    self.discard(error)
                    continue
                for row in range(len(shard)):
                    self._index.setdefault(shard.key(row), (shard, row))

    def discard(self, error: DamagedFileError) -> None:
        say(f"{error} Its rows will be computed again.")
        if error.path.is_relative_to(features_root()):
            with suppress(OSError):  # A shared cache may be read-only for this user.
                error.path.unlink()

    def _shard_path(self) -> Path:
        # Names sort by age, so that every run prefers the same one of two rows for a clip.
        return self.folder / f"{time.time_ns():020d}-{uuid.uuid4().hex[:12]}.h5"

    def add_file(self, file: Features) -> int:
        """Copy in the rows of a file of this recipe that the cache lacks, and count them."""
        clips = clips_in(file)
        new = {clip.key: row for row, clip in enumerate(clips) if clip.key not in self}
        if rows := sorted(new.values()):
            copies = (
                replace(row, features=row.features.astype("<f2")) for row in read_rows(file, rows)
            )
            write_features(
                self._shard_path(), self.recipe, [clips[row] for row in rows], enumerate(copies)
            )
            self.refresh()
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
            for file in files:
                own = recipe_key(file.recipe) == self._accepted[0]
                (self if own else Cache(file.recipe)).add_file(file)
        except DamagedFileError as error:
            say(f"{error} It will be replaced.")
            return
        for file in files:
            if recipe_key(file.recipe) in self._accepted:
                self._index.update({file.key(row): (file, row) for row in range(len(file))})

    @contextmanager
    def writer(self) -> Iterator[Callable[[Clip, Row], None]]:
        """Yields `add(clip, row)`. What was added is kept even if the block fails."""
        clips: list[Clip] = []
        rows: list[Row] = []
        flushed_at = time.monotonic()

        def flush() -> None:
            nonlocal flushed_at
            if rows:
                write_features(self._shard_path(), self.recipe, clips, enumerate(rows))
            clips.clear()
            rows.clear()
            flushed_at = time.monotonic()

        def add(clip: Clip, row: Row) -> None:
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
            self.refresh()

    def row(self, clip: Clip) -> Row:
        file, row = self._index[clip.key]
        return next(read_rows(file, [row]))

    def rows(self, clips: Sequence[Clip]) -> Iterable[tuple[int, Row]]:
        files: dict[int, Features] = {}
        wanted: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for position, clip in enumerate(clips):
            file, row = self._index[clip.key]
            files[id(file)] = file
            wanted[id(file)].append((position, row))
        for key, pairs in wanted.items():
            positions, rows = zip(*pairs, strict=True)
            yield from zip(positions, read_rows(files[key], rows), strict=True)

    def values(self, clips: Sequence[Clip]) -> np.ndarray:
        """(clips, frames, dim) float16, of clips that the cache has."""
        found = dict(self.rows(clips))
        return np.stack([found[position].features for position in range(len(clips))])

    def timestamps_s(self, clip: Clip) -> np.ndarray:
        file, row = self._index[clip.key]
        return file.timestamps_s[row]

    def complete(self, clips: Sequence[Clip], fill: Fill, read: Callable[[list[Clip]], T]) -> T:
        """`read(usable clips)`, once the cache has their rows. Damaged rows are filled again."""
        damaged: set[Path] = set()
        while True:
            lacking = {clip.key: clip for clip in reversed(clips) if clip.key not in self}
            left_out = set(fill(list(reversed(lacking.values()))))
            clips = [clip for clip in clips if clip.key not in left_out]
            fresh = {self._index[key][0].path for key in lacking.keys() - left_out}
            try:
                return read(clips)
            except DamagedFileError as error:
                if error.path in fresh and damaged:  # The disk spoils what is written to it.
                    raise
                self.discard(error)
                damaged.add(error.path)
                self._index, self._seen = {}, set(damaged)
                self.refresh()

    def assemble(self, out: Path, clips: Sequence[Clip], fill: Fill) -> None:
        """Write `out` from keyed rows alone."""

        def write(usable: list[Clip]) -> None:
            write_features(out, self.recipe, usable, self.rows(usable), withhold=self.withhold)

        self.adopt(out)
        self.complete(clips, fill, write)


def withheld_blocks(file: Features, blocks: Iterable[list[int]]) -> Iterator[np.ndarray]:
    cache, clips = Cache(file.recipe), clips_in(file)
    if not all(clip.key in cache for clip in clips):
        raise LowshotError(
            f"{file.path} stands for the videos' own frames, which are never shared, and this "
            "machine's cache lacks them. With the videos here, run `dvc repro --force "
            f"--single-item features@{file.path.stem}`. Without, remove the entries of params.yaml "
            f"that name {file.path.stem}."
        )
    for rows in blocks:
        yield cache.values([clips[row] for row in rows])
