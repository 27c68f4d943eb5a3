"""Looking at the cache, adding files to it, and giving its space back."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lowshot.base.console import say
from lowshot.base.files import abandoned, cache_roots, remove
from lowshot.store.cache import Cache
from lowshot.store.faults import DamagedFileError, FileError
from lowshot.store.feature_file import Features, load_features
from lowshot.store.places import FEATURES, shards_in
from lowshot.store.shards import checked_shard, load_shard, merge

_DAY_S = 86_400


@dataclass(frozen=True)
class Holding:
    recipe: dict[str, Any]
    rows: int
    shards: int
    bytes: int


def size_of(*folders: Path) -> int:
    size = 0
    for path in (path for folder in folders for path in folder.rglob("*")):
        with suppress(OSError):
            size += path.stat().st_size if path.is_file() else 0
    return size


def _shards(folder: Path, load: Callable[[Path], Features]) -> list[Features]:
    shards = []
    for path in shards_in(folder):
        try:
            shards.append(load(path))
        except DamagedFileError:
            continue
        except FileError as error:
            say(f"{error} It is left as it is.")
    return shards


def _folders(pattern: str) -> list[Path]:
    return [folder for root in cache_roots() for folder in sorted(root.glob(pattern))]


def holdings() -> list[Holding]:
    found = []
    for folder in _folders(f"{FEATURES}/*/"):
        if shards := _shards(folder, load_shard):
            keys = {shard.key(row) for shard in shards for row in range(len(shard))}
            found.append(Holding(shards[0].recipe, len(keys), len(shards), size_of(folder)))
    return found


def import_file(path: Path) -> tuple[int, int]:
    """How many rows of the file were new to the cache, and how many it has."""
    file = load_features(path)
    views = [file.view(number) for number in range(file.views + 1)]
    return sum(Cache(view.recipe).add_file(view) for view in views), len(file) * len(views)


def prune(older_than_days: float | None = None) -> int:
    """Drop damaged shards, repeated rows and abandoned files, and merge small shards.

    With `older_than_days`, also drop recipes and converted models that were last written to
    before then. Returns the bytes freed.
    """
    now, before = time.time(), size_of(*cache_roots())
    for partial in [*_folders(f"{FEATURES}/**/.*.partial"), *_folders("models/**/.*.partial")]:
        with suppress(OSError):
            if abandoned(partial) or now - partial.stat().st_mtime > _DAY_S:
                remove(partial)
    if older_than_days is not None:
        for folder in [*_folders(f"{FEATURES}/*/"), *_folders("models/*-*/")]:
            with suppress(OSError):
                written = max((path.stat().st_mtime for path in folder.iterdir()), default=0.0)
                if now - written > older_than_days * _DAY_S:
                    remove(folder)
    for folder in _folders(f"{FEATURES}/*/"):
        try:
            merge(_shards(folder, checked_shard))
        except FileError as error:
            say(f"{error} The shards beside it are not merged.")
    return max(before - size_of(*cache_roots()), 0)
