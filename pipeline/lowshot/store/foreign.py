"""Features from elsewhere: an .npz, HDF5 or Parquet file that another program wrote."""

import hashlib
import math
import zipfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, first_line, some
from lowshot.base.sheets import clean
from lowshot.datasets.clips import Clip
from lowshot.store.feature_file import FeatureRow, load_features, write_features
from lowshot.store.joined_file import load_streams

SUFFIXES = (".npz", ".h5", ".hdf5", ".parquet")
_ARRAYS = ("features", "label", "clip_id", "group")


def names_features(path: str | Path) -> bool:
    return Path(path).suffix.lower() in SUFFIXES


def is_foreign(path: Path) -> bool:
    """Whether it is a file of features that is not in lowshot's own format."""
    if not (names_features(path) and path.is_file()):
        return False
    if not h5py.is_hdf5(path):
        return path.suffix.lower() in (".npz", ".parquet")
    with h5py.File(path, "r", locking=False) as file:
        return "format_version" not in file.attrs


def _from_parquet(column: Any) -> np.ndarray:
    import pyarrow as pa

    values, shape = column.combine_chunks(), [len(column)]
    if isinstance(values, pa.FixedShapeTensorArray):
        return values.to_numpy_ndarray()
    while hasattr(values, "value_lengths"):
        if len(lengths := set(values.value_lengths().to_pylist())) != 1 or None in lengths:
            raise ValueError(f"its rows differ in length ({some(lengths, 3)})")
        values, shape = values.flatten(), [*shape, *lengths]
    return values.to_numpy(zero_copy_only=False).reshape(shape)


def _arrays(path: Path) -> dict[str, np.ndarray]:
    import pyarrow.parquet as pq

    def read(names: Sequence[str], get: Any) -> dict[str, np.ndarray]:
        if lacking := [name for name in _ARRAYS[:2] if name not in names]:
            raise LowshotError(f"{path} has no `{lacking[0]}`. It holds: {some(names, 10)}.")
        if (unused := [name for name in names if name not in _ARRAYS]) and is_foreign(path):
            say(f"{path.name}: not using {some(unused, 10)}. Only {', '.join(_ARRAYS)} are read.")
        found = {}
        for name in set(names) & set(_ARRAYS):
            try:
                found[name] = np.asarray(get(name))
            except (ValueError, TypeError) as error:
                cause = first_line(error)
                if "allow_pickle" in cause:
                    cause = "it holds pickled Python objects. Save text with .astype(str)"
                raise LowshotError(f"{path}: `{name}` cannot be read: {cause}.") from None
        return found

    try:
        if path.suffix.lower() == ".parquet":
            table = pq.read_table(path)
            return read(table.column_names, lambda name: _from_parquet(table[name]))
        if path.suffix.lower() == ".npz":
            zipfile.ZipFile(path).close()  # NumPy takes any other file for a pickle.
            with np.load(path, allow_pickle=False) as arrays:
                return read(arrays.files, arrays.__getitem__)
        with h5py.File(path, "r", locking=False) as file:
            return read(list(file), lambda name: file[name][()])
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise LowshotError(f"{path} cannot be read: {first_line(error)}") from None


def _texts(path: Path, name: str, values: np.ndarray, count: int) -> list[str]:
    if values.shape not in ((count,), (count, 1)):
        raise LowshotError(
            f"{path}: `{name}` has the shape {values.shape}, but `features` has {count} clips."
        )
    cells = values.ravel().tolist()
    try:
        texts = [
            "" if c is None or c != c else clean(c.decode() if isinstance(c, bytes) else str(c))
            for c in cells
        ]
    except UnicodeDecodeError:
        raise LowshotError(f"{path}: `{name}` is not UTF-8 text.") from None
    if name != "group" and "" in texts:
        raise LowshotError(f"{path}: `{name}` is empty in row {texts.index('')}.")
    return texts


def read_foreign(path: Path) -> tuple[list[Clip], np.ndarray]:
    """The clips, and their (clips, frames, dim) values. A clip's hash is that of its values."""
    arrays, foreign = _arrays(path), is_foreign(path)
    if not foreign and (
        load_features(path).kind in ("pixels", "text") or load_streams(path).keys() != {path.stem}
    ):
        raise LowshotError(
            f"{path} holds frames, texts or several streams. Name a file of one encoder's features."
        )
    values = arrays.pop("features")
    if values.dtype.kind not in "fiub" or values.ndim not in (2, 3) or not values.size:
        raise LowshotError(
            f"{path}: `features` has the shape {values.shape} and the type {values.dtype}, but "
            "must be numbers, as (clips, frames, dim) or (clips, dim)."
        )
    count = len(values)
    values = values.reshape(count, -1, values.shape[-1])
    values = values if values.dtype.kind == "f" else values.astype(np.float32)
    texts = {name: _texts(path, name, column, count) for name, column in arrays.items()}
    clip_ids = texts.get("clip_id") or [f"{row:0{len(str(count))}}" for row in range(count)]
    if twice := [name for name, times in Counter(clip_ids).items() if times > 1]:
        raise LowshotError(f"{path}: `clip_id` holds {some(twice, 3)} more than once.")
    if foreign and len(
        bad := np.flatnonzero([not (np.isfinite(v).all() and v.any()) for v in values])
    ):
        raise LowshotError(
            f"{path}: `features` is NaN, infinite or all zeros for the clips "
            f"{some(clip_ids[row] for row in bad)}."
        )
    columns = clip_ids, texts["label"], texts.get("group") or [""] * count, values
    clips = [
        Clip(name, name, label, sha256=hashlib.sha256(v.tobytes()).hexdigest(), listed_group=group)
        for name, label, group, v in zip(*columns, strict=True)
    ]
    return clips, values


def _rows_for(path: Path, listed: Sequence[Clip], clips: Sequence[Clip]) -> list[int]:
    """A clip is named by its id or, where that is unique, by its file's name with no suffix."""
    stems = Counter(Path(clip.clip_id).stem for clip in listed)
    by_stem = {Path(c.clip_id).stem: row for row, c in enumerate(listed)}
    row_of = {name: row for name, row in by_stem.items() if stems[name] == 1}
    row_of |= {clip.clip_id: row for row, clip in enumerate(listed)}
    rows = [row_of.get(c.clip_id, row_of.get(Path(c.clip_id).stem, -1)) for c in clips]
    uses = Counter(rows)
    if lacking := [
        c.clip_id for c, row in zip(clips, rows, strict=True) if row < 0 or uses[row] > 1
    ]:
        raise LowshotError(
            f"{path}: `clip_id` lacks {len(lacking)} of the dataset's clips: {some(lacking, 3)}. "
            f"Its own begin with {listed[0].clip_id}."
        )
    if len(listed) > len(clips):
        say(f"{path.name}: not using {len(listed) - len(clips)} clips that the dataset lacks.")
    return rows


def import_foreign(path: Path, clips: Sequence[Clip], recipe: dict[str, Any], out: Path) -> None:
    """Write the dataset's clips in lowshot's own format."""
    if not path.exists():  # A colleague has the features, but not the file that they came from.
        kept = load_features(out) if out.exists() else None
        same = kept and kept.recipe.get("file") == recipe["file"]
        if kept and same and {clip.clip_id for clip in clips} <= set(kept.clip_id):
            return
        raise LowshotError(f"{path} does not exist. Put it there, or run `dvc pull`.")
    listed, values = read_foreign(path)
    rows = _rows_for(path, listed, clips)
    # Rows are stored as float16. A power of two brings them into its range and changes no digit.
    largest, factor = float(np.abs(values).max()), 1.0
    if is_foreign(path) and not 2**-6 < largest < 2**15:
        factor = 2.0 ** (10 - math.ceil(math.log2(largest)))
        say(f"{path.name}: `features` are multiplied by {factor:g} to fit float16.")
    times = np.arange(values.shape[1], dtype="<f8")
    stored = (
        FeatureRow((values[row] * np.float64(factor)).astype("<f2"), times, "given") for row in rows
    )
    recipe = recipe | {"frames": values.shape[1]}
    write_features(out, recipe, clips, enumerate(stored))
