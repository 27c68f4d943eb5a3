"""The HDF5 feature file. Cache shards, stage outs and `lowshot extract` all use this format."""

import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from lowshot.base.errors import LowshotError, some
from lowshot.base.records import check_version
from lowshot.base.threads import batched
from lowshot.datasets.clips import Clip, Key
from lowshot.store.faults import DamagedFileError, opened
from lowshot.store.new_file import new_hdf5
from lowshot.store.places import shard_paths
from lowshot.video import SAMPLER_REVISION

FORMAT_VERSION = 1
JOINED_VERSION = 2  # A file of several streams, of which version 1 would read only the first.
_BLOCK_ROWS = 256
_STRINGS = ("clip_id", "label", "group", "sha256")


@dataclass(frozen=True)
class FeatureRow:
    features: np.ndarray  # (frames, dim) float16
    timestamps_s: np.ndarray  # (frames,) float64
    runtime: str
    revision: int = SAMPLER_REVISION  # of the sampler that gave its frames


def checksum(key: Key, features: np.ndarray, timestamps_s: np.ndarray) -> int:
    """Covers the key too, so that a row cannot pass for another clip's."""
    sha256, start_s, end_s = key
    crc = zlib.crc32(sha256.encode() + np.array([start_s or -1, end_s or -1], "<f8").tobytes())
    return zlib.crc32(features.tobytes(), zlib.crc32(timestamps_s.tobytes(), crc))


@dataclass(frozen=True)
class Features:
    """A feature file. The arrays are in the same order, and `features` is read on demand."""

    path: Path
    recipe: dict[str, Any]
    clip_id: np.ndarray = field(repr=False)  # (clips,) str, as are the next four
    label: np.ndarray = field(repr=False)
    group: np.ndarray = field(repr=False)
    sha256: np.ndarray = field(repr=False)
    runtime: np.ndarray = field(repr=False)
    span_s: np.ndarray = field(repr=False)  # (clips, 2); NaN for the video's own start or end
    timestamps_s: np.ndarray = field(repr=False)  # (clips, frames)
    shape: tuple[int, int, int]  # clips, frames, dim
    crc32: np.ndarray | None = field(repr=False)  # None in files that other programs wrote
    text: np.ndarray = field(repr=False)  # (clips,): in a text file, what was encoded
    views: int = 0  # augmented views, which `view` opens
    within: str = "/"  # the HDF5 group
    withheld: bool = False  # Its features are not in the file, but in this machine's cache.
    sampler_revision: np.ndarray | None = field(default=None, repr=False)  # (clips,)

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def kind(self) -> str:
        """visual, pixels, pose, joined or text"""
        return self.recipe.get("kind", "visual")

    @property
    def trained_on(self) -> list[str]:
        """The classes that its encoder was fine-tuned on."""
        return self.recipe.get("trained_on", [])

    @property
    def mask(self) -> np.ndarray:
        """(clips, frames): false for the padding of a text's tokens."""
        return ~np.isnan(self.timestamps_s)

    def view(self, number: int) -> Features:
        return load_group(self.path, f"/views/{number}") if number else self

    @property
    def features(self) -> np.ndarray:
        """All rows: (clips, frames, dim) float16. For a file larger than memory, use `blocks`."""
        out = np.empty(self.shape, np.float16)
        for number, block in enumerate(self.blocks(np.arange(len(self)))):
            out[number * _BLOCK_ROWS :][:_BLOCK_ROWS] = block
        return out

    def key(self, row: int) -> Key:
        start_s, end_s = (None if time != time else time for time in self.span_s[row].tolist())
        return self.sha256[row], start_s, end_s

    def revision(self, row: int) -> int:
        return 1 if self.sampler_revision is None else int(self.sampler_revision[row])

    def rows_of(self, clip_ids: Iterable[str]) -> np.ndarray:
        row_of = {clip_id: row for row, clip_id in enumerate(self.clip_id)}
        clip_ids = list(clip_ids)
        if absent := [clip_id for clip_id in clip_ids if clip_id not in row_of]:
            raise LowshotError(f"{self.path} lacks the clips {some(absent, 3)}. Run `dvc repro`.")
        return np.array([row_of[clip_id] for clip_id in clip_ids], int)

    def blocks(self, rows: Sequence[int] | np.ndarray) -> Iterator[np.ndarray]:
        """The features of `rows`, a few hundred at a time, each checked against its checksum."""
        if self.withheld:
            yield from _withheld_blocks(self, np.asarray(rows).tolist())
            return
        with opened(self.path) as file:
            stored = file[self.within]["features"]
            for wanted in batched(np.asarray(rows).tolist(), _BLOCK_ROWS):
                low, high = min(wanted), max(wanted) + 1
                if high - low <= 4 * len(wanted):
                    block = stored[low:high][np.subtract(wanted, low)]
                else:
                    block = np.stack([stored[row] for row in wanted])
                self._verify(wanted, block)
                yield block

    def _verify(self, rows: list[int], block: np.ndarray) -> None:
        for row, values in zip(rows, block, strict=True):
            if self.crc32 is None:
                sound = np.isfinite(values).all()
            else:
                sound = checksum(self.key(row), values, self.timestamps_s[row]) == self.crc32[row]
            if not sound:
                cause = "are not finite" if self.crc32 is None else "do not match their `crc32`"
                raise DamagedFileError(self.path, f"the features of {self.clip_id[row]} {cause}")


def _withheld_blocks(file: Features, rows: list[int]) -> Iterator[np.ndarray]:
    """From this machine's cache: the rows with the file's checksums, or else the newest."""
    wanted = {file.key(row): row for row in rows}
    places: dict[Key, list[tuple[bool, int, Features, int]]] = {key: [] for key in wanted}
    for path in shard_paths(file.recipe):
        with suppress(LowshotError):
            shard = load_group(path, "/")
            for row in range(len(shard)):
                if (key := shard.key(row)) in wanted:
                    assert file.crc32 is not None
                    is_same = (
                        shard.crc32 is not None and shard.crc32[row] == file.crc32[wanted[key]]
                    )
                    places[key].append((is_same, shard.revision(row), shard, row))
    if not all(places.values()):
        raise LowshotError(
            f"{file.path} stands for the videos' own frames, which are never shared, and this "
            "machine's cache lacks them. With the videos here, run `dvc repro --force "
            f"--single-item features@{file.path.stem}`. Without, remove the entries of params.yaml "
            f"that name {file.path.stem}."
        )
    for block in batched(rows, _BLOCK_ROWS):
        best = (max(places[file.key(row)], key=lambda place: place[:2]) for row in block)
        yield np.concatenate([next(shard.blocks([row])) for _, _, shard, row in best])


def load_features(path: str | Path) -> Features:
    """Open a feature file. `.features` is (clips, frames, dim), in the order of `.label`."""
    path = Path(path)
    if not path.exists():
        raise LowshotError(f"{path} does not exist.")
    return load_group(path, "/")


def load_group(path: Path, within: str) -> Features:
    with opened(path) as whole:
        file = whole[within]
        check_version(path, int(file.attrs["format_version"]), JOINED_VERSION)
        shape = file["features"].shape
        if len(shape) != 3:
            raise ValueError(f"`features` has the shape {shape}, not (clips, frames, dim)")

        def column(name: str, default: np.ndarray | None = None) -> np.ndarray:
            if default is not None and name not in file:
                return default
            values = (file[name].asstr("utf-8") if file[name].dtype.kind in "OS" else file[name])[:]
            if len(values) != shape[0]:
                raise ValueError(f"`{name}` has {len(values)} rows, and `features` {shape[0]}")
            return values

        return Features(
            path=path,
            recipe=dict(json.loads(file.attrs["recipe"])),
            **{name: column(name) for name in _STRINGS},
            runtime=column("runtime", np.full(shape[0], "", object)),
            span_s=column("span_s", np.full((shape[0], 2), np.nan)),
            timestamps_s=column("timestamps_s"),
            shape=shape,
            crc32=column("crc32") if "crc32" in file else None,
            text=column("text", np.full(shape[0], "", object)),
            views=len(file.get("views", ())),
            within=within,
            withheld="withheld" in file.attrs,
            sampler_revision=column("sampler_revision") if "sampler_revision" in file else None,
        )


def write_features(
    path: Path,
    recipe: dict[str, Any],
    clips: Sequence[Clip],
    rows: Iterable[tuple[int, FeatureRow]],
    *,
    withhold: bool = False,
) -> None:
    """`rows` gives each clip's position and row once, in any order. They are not held in memory.

    With `withhold`, the file gets all but their features.
    """
    runtimes = np.full(len(clips), None, object)
    checksums, revisions = np.zeros(len(clips), np.uint32), np.zeros(len(clips), np.uint16)
    with new_hdf5(path) as file:
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["recipe"] = json.dumps(recipe, sort_keys=True)
        if withhold:
            file.attrs["withheld"] = True
        stored, times = None, np.empty((len(clips), 0))
        for block in batched(rows, _BLOCK_ROWS):
            if stored is None:
                shape = (len(clips), *block[0][1].features.shape)
                stored, times = file.create_dataset("features", shape, "<f2"), np.empty(shape[:2])
            for position, row in block:
                times[position], runtimes[position] = row.timestamps_s, row.runtime
                revisions[position] = row.revision
                checksums[position] = checksum(clips[position].key, row.features, times[position])
            if withhold:
                continue
            positions = [position for position, _ in block]
            values = np.stack([row.features for _, row in block])
            if positions == list(range(positions[0], positions[0] + len(block))):
                stored[positions[0] : positions[0] + len(block)] = values
            else:
                for position, value in zip(positions, values, strict=True):
                    stored[position] = value
        if stored is None:
            file.create_dataset("features", (0, 0, 0), "<f2")
        if None in runtimes:
            raise RuntimeError(f"{path} would lack rows")

        columns = [*_STRINGS, *["text"] * (recipe.get("kind") == "text")]
        strings = {name: [getattr(clip, name) for clip in clips] for name in columns}
        for name, texts in (strings | {"runtime": runtimes.tolist()}).items():
            file.create_dataset(name, data=np.array(texts, object), dtype=h5py.string_dtype())
        file["span_s"] = np.array([(c.start_s, c.end_s) for c in clips], "<f8").reshape(-1, 2)
        file["timestamps_s"] = times
        file["crc32"], file["sampler_revision"] = checksums, revisions


def join_views(parts: Sequence[Path], out: Path) -> None:
    """The first file, with the others as its groups views/1, views/2 and so on."""
    with new_hdf5(out) as file:
        for number, path in enumerate(parts):
            group = file.create_group(f"views/{number}") if number else file
            with h5py.File(path, "r", locking=False) as part:
                group.attrs.update(part.attrs)
                for name in part:
                    part.copy(name, group)
