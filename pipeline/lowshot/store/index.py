"""Which file holds each clip's row, kept up to date while other runs add and merge shards."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from lowshot.base.console import say
from lowshot.base.files import can_write
from lowshot.datasets.clips import Key
from lowshot.store.faults import DamagedFileError, FileError, UnreadableFileError
from lowshot.store.feature_file import Features
from lowshot.store.places import shard_paths
from lowshot.store.shards import checked_shard, load_shard, merge, size_in_bytes

# Opening a shard takes milliseconds, and a day's extraction writes thousands. So where a folder
# has more than this many small ones, they are merged.
_MAX_SMALL_SHARDS = 32
_SMALL_BYTES = 32 << 20

Place = tuple[Features, int]  # a file, and a row in it


class Index:
    def __init__(self, recipe: dict[str, Any]) -> None:
        self._recipe = recipe
        self._preferred: list[Features] = []
        self._shards: dict[Path, Features] = {}
        self._set_aside: set[Path] = set()
        self._given_another_try: set[Path] = set()
        self._places: dict[Key, list[Place]] = {}
        self._may_merge = True
        self.refresh()

    def places(self, key: Key) -> list[Place]:
        return self._places.get(key, [])

    def find(self, key: Key, revision: int) -> Place | None:
        """The preferred or else the oldest row that is from this revision or a later one."""
        for file, row in self.places(key):
            if file.revision(row) >= revision:
                return file, row
        return None

    def prefer(self, files: list[Features]) -> None:
        self._preferred = files
        self._rebuild()

    def _add(self, file: Features) -> None:
        for row in range(len(file)):
            self._places.setdefault(file.key(row), []).append((file, row))

    def _rebuild(self) -> None:
        self._places = {}
        for file in (*self._preferred, *self._shards.values()):
            self._add(file)

    def refresh(self) -> None:
        """Take in the shards that have appeared, from this run or from one beside it."""
        self._load()
        folders: dict[Path, list[Features]] = defaultdict(list)
        for path, shard in self._shards.items():
            folders[path.parent].append(shard)
        for shards in folders.values():
            small = [shard.path for shard in shards if size_in_bytes(shard) < _SMALL_BYTES]
            if self._may_merge and sum(map(can_write, small)) > _MAX_SMALL_SHARDS:
                self._merge(shards)

    def _merge(self, shards: list[Features]) -> None:
        try:
            merge(shards, _SMALL_BYTES)
        except FileError as error:
            self.recover(error)
        except OSError:  # On a full disk the small shards still serve.
            self._may_merge = False
        self._load()

    def _load(self) -> None:
        known, faults, has_moved = self._shards, [], True
        loaded = dict(known)
        while has_moved:
            self._shards, has_moved = {}, False
            for path in shard_paths(self._recipe):
                if path in self._set_aside:
                    continue
                try:
                    loaded[path] = self._shards[path] = loaded.get(path) or _loaded(path)
                except FileError as error:
                    self._set_aside.add(path)
                    if _is_gone(error):  # Another run has merged it into a new shard.
                        has_moved = True
                    else:
                        faults.append(error)
        _report(faults)
        if known.keys() <= self._shards.keys():
            for path, shard in self._shards.items():
                if path not in known:
                    self._add(shard)
        else:
            self._rebuild()

    def recover(self, error: FileError) -> None:
        """After a failed read. A shard that reads well now gets one more try."""
        path = error.path
        if path in self._shards and path not in self._given_another_try:
            self._given_another_try.add(path)
            try:
                checked_shard(path)
                return
            except FileError as confirmed:
                error = confirmed
        _report([] if _is_gone(error) else [error])
        self._set_aside.add(path)
        self._load()
        self.prefer([file for file in self._preferred if file.path != path])


def _loaded(path: Path) -> Features:
    with suppress(FileError):
        return load_shard(path)
    return checked_shard(path)


def _is_gone(error: FileError) -> bool:
    return isinstance(error, UnreadableFileError) and error.is_gone


def _report(faults: list[FileError]) -> None:
    if faults:
        others = f" So it is with {len(faults) - 1} more shards." if len(faults) > 1 else ""
        kept = "" if isinstance(faults[0], DamagedFileError) else "It is left as it is. "
        say(f"{faults[0]} {kept}Its rows will be computed again.{others}")
