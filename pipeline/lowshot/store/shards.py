"""The cache's shards: opening, checking and merging them."""

import os
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from lowshot.base.errors import LowshotError
from lowshot.base.files import can_write
from lowshot.datasets.clips import Clip, Key
from lowshot.store.faults import DamagedFileError, FileError, UnreadableFileError
from lowshot.store.feature_file import FeatureRow, Features, load_group, write_features
from lowshot.store.places import recipe_key

_MERGED_BYTES = 512 << 20
_NAME_DIGITS = 20


def shard_name(written_ns: int | str) -> str:
    """Names sort by age."""
    return f"{written_ns:0>{_NAME_DIGITS}}-{uuid.uuid4().hex[:12]}.h5"


def clips_in(file: Features) -> list[Clip]:
    clips = []
    for row, clip_id in enumerate(file.clip_id):
        sha256, start_s, end_s = file.key(row)
        label, group, text = file.label[row], file.group[row], file.text[row]
        clips.append(Clip(clip_id, "", label, start_s, end_s, sha256, group, text=text))
    return clips


def read_rows(file: Features, rows: Sequence[int]) -> Iterator[FeatureRow]:
    values = (features for block in file.blocks(rows) for features in block)
    for row, features in zip(rows, values, strict=True):
        yield FeatureRow(features, file.timestamps_s[row], file.runtime[row], file.revision(row))


def load_shard(path: Path) -> Features:
    """Raises only `FileError`."""
    try:
        shard = load_group(path, "/")
    except FileError:
        raise
    except LowshotError:
        raise FileError(path, "was written by a newer lowshot") from None
    if recipe_key(shard.recipe) != path.parent.name:
        raise DamagedFileError(path, "its recipe is not its folder's")
    return shard


def checked_shard(path: Path) -> Features:
    """With every row read. One that is damaged beyond doubt is deleted before this raises."""
    try:
        shard = load_shard(path)
        for _ in shard.blocks(range(len(shard))):
            pass
    except DamagedFileError:
        try:  # HDF5 may have taken a failed read for nonsense.
            with path.open("rb") as file:
                while file.read(1 << 20):
                    pass
        except OSError as error:
            raise UnreadableFileError(path, error.errno or 0) from None
        with suppress(OSError):  # A shared cache may be read-only for this user.
            path.unlink()
        raise
    return shard


def size_in_bytes(shard: Features) -> int:
    return 2 * shard.shape[0] * shard.shape[1] * shard.shape[2]


def _replace_by_one(kept: list[tuple[Features, list[int]]]) -> None:
    first = kept[0][0]
    if len(kept) == 1 and len(kept[0][1]) == len(first):
        return
    listed = ((clips_in(shard), rows) for shard, rows in kept)
    if clips := [in_shard[row] for in_shard, rows in listed for row in rows]:
        # Merging is not writing, as far as `prune --older-than` goes.
        written = max(shard.path.stat().st_mtime for shard, _ in kept)
        path = first.path.with_name(shard_name(first.path.name[:_NAME_DIGITS]))
        merged = (row for shard, rows in kept for row in read_rows(shard, rows))
        write_features(path, first.recipe, clips, enumerate(merged))
        os.utime(path, (written, written))
    for shard, _ in kept:
        shard.path.unlink(missing_ok=True)


def merge(shards: Iterable[Features], below_bytes: float = float("inf")) -> None:
    """Merge those of one folder's shards that are below this size, and that we may delete.

    A row is dropped if an older shard has the clip from the same sampler. New files are complete
    before old ones go, so a run beside this one loses nothing: it only has to look again.
    """
    seen: set[tuple[Key, int]] = set()
    runs: dict[tuple[int, ...], list[tuple[Features, list[int]]]] = defaultdict(list)
    sizes: dict[tuple[int, ...], int] = defaultdict(int)
    for shard in sorted(shards, key=lambda shard: shard.path.name):
        rows = []
        for row in range(len(shard)):
            if (mark := (shard.key(row), shard.revision(row))) not in seen:
                seen.add(mark)
                rows.append(row)
        if size_in_bytes(shard) < below_bytes and can_write(shard.path):
            shape = shard.shape[1:]
            if runs[shape] and sizes[shape] + size_in_bytes(shard) > _MERGED_BYTES:
                _replace_by_one(runs.pop(shape))
                del sizes[shape]
            runs[shape].append((shard, rows))
            sizes[shape] += size_in_bytes(shard)
    for run in runs.values():
        _replace_by_one(run)
