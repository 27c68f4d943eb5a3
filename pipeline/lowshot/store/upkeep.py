"""Looking at the cache, adding files to it, and giving its space back."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lowshot.base.files import abandoned, cache_root, remove
from lowshot.datasets.clips import Clip, Key
from lowshot.store.cache import Cache, clips_in, features_root, read_rows
from lowshot.store.feature_file import DamagedFileError, Features, load_features, write_features

_DAY_S = 86_400
_MERGED_BYTES = 512 << 20


@dataclass(frozen=True)
class Holding:
    recipe: dict[str, Any]
    rows: int
    shards: int
    bytes: int


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _shards(folder: Path, *, delete_damaged: bool) -> list[Features]:
    shards = []
    for path in sorted(folder.glob("*.h5")):
        try:
            shard = load_features(path)
            if delete_damaged:
                for _ in shard.blocks(range(len(shard))):
                    pass
            shards.append(shard)
        except DamagedFileError:
            if delete_damaged:
                remove(path)
    return shards


def holdings() -> list[Holding]:
    found = []
    for folder in sorted(features_root().glob("*/")):
        if shards := _shards(folder, delete_damaged=False):
            keys = {shard.key(row) for shard in shards for row in range(len(shard))}
            found.append(Holding(shards[0].recipe, len(keys), len(shards), size_of(folder)))
    return found


def import_file(path: Path) -> tuple[int, int]:
    """How many rows of the file were new to the cache, and how many it has."""
    file = load_features(path)
    views = [file.view(number) for number in range(file.views + 1)]
    return sum(Cache(view.recipe).add_file(view) for view in views), len(file) * len(views)


def _merge(shards: list[Features], seen: set[Key]) -> None:
    """Replace shards by one, without the rows that older shards have."""
    clips: list[Clip] = []
    kept = []
    for shard in shards:
        rows = []
        for row, clip in enumerate(clips_in(shard)):
            if clip.key not in seen:
                seen.add(clip.key)
                clips.append(clip)
                rows.append(row)
        kept.append((shard, rows))
    if len(shards) == 1 and len(clips) == len(shards[0]):
        return
    if clips:
        merged = (row for shard, rows in kept for row in read_rows(shard, rows))
        path = shards[0].path.with_name(f"{shards[0].path.name[:20]}-{time.time_ns():x}.h5")
        write_features(path, shards[0].recipe, clips, enumerate(merged))
    for shard in shards:
        remove(shard.path)


def prune(older_than_days: float | None = None) -> int:
    """Drop damaged shards, repeated rows and abandoned files, and merge small shards.

    With `older_than_days`, also drop recipes and converted models that were last written to
    before then. Returns the bytes freed.
    """
    root, now = cache_root(), time.time()
    before = size_of(root)
    for partial in [
        p for name in ("features", "models") for p in (root / name).rglob(".*.partial")
    ]:
        if abandoned(partial) or now - partial.stat().st_mtime > _DAY_S:
            remove(partial)
    if older_than_days is not None:
        for folder in [*features_root().glob("*/"), *(root / "models").glob("*-*/")]:
            written = max((path.stat().st_mtime for path in folder.iterdir()), default=0.0)
            if now - written > older_than_days * _DAY_S:
                remove(folder)
    for folder in features_root().glob("*/"):
        seen: set[Key] = set()
        run: list[Features] = []
        size = 0
        for shard in _shards(folder, delete_damaged=True):
            size += (own := shard.path.stat().st_size)
            if run and size > _MERGED_BYTES:
                _merge(run, seen)
                run, size = [], own
            run.append(shard)
        if run:
            _merge(run, seen)
    return max(before - size_of(root), 0)
