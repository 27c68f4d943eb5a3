"""Features as a caller gives them: arrays, several streams, or files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from lowshot.base.errors import LowshotError, first_line, some
from lowshot.datasets.clips import Clip
from lowshot.datasets.groups import assign_groups
from lowshot.evaluation.sources import Source, file_sources
from lowshot.heads.streams import Kind, Stream
from lowshot.store.feature_file import Features, load_features
from lowshot.store.foreign import is_foreign, read_foreign


class Streams:
    """Several arrays for the same clips, which scikit-learn can split as it does one array.

    `Streams(appearance=a, flow=b)`. A stream named flow or pose is read as lowshot's own.
    """

    def __init__(self, streams: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        self.streams = {
            name: _in_memory(given) for name, given in {**(streams or {}), **more}.items()
        }
        self.shape = (count_of(given_sources(self.streams)),)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Streams:
        rows = np.atleast_1d(np.arange(len(self))[rows])
        return Streams(
            {n: s.take(rows) if isinstance(s, Stream) else s[rows] for n, s in self.streams.items()}
        )


def _in_memory(given: Any) -> Stream | np.ndarray:
    if isinstance(given, Features):
        space = given.recipe.get("revision", "")
        return Stream(given.features, cast(Kind, given.kind), text_space=space)
    return given if isinstance(given, Stream) else np.asarray(given)


def count_of(sources: Mapping[str, Source]) -> int:
    counts = {name: len(source.parts[0][1]) for name, source in sources.items()}
    if len(set(counts.values())) != 1:
        raise LowshotError(f"the streams must hold the same clips, but have the lengths {counts}.")
    return next(iter(counts.values()))


def _array_source(name: str, given: Any) -> Source:
    if isinstance(given, Features):
        return Source(given.recipe, [(given, np.arange(len(given)))])
    stream = given if isinstance(given, Stream) else None
    try:
        values = np.asarray(stream.values if stream else given)
        values = values if values.dtype.kind == "f" else values.astype(np.float32)
    except (TypeError, ValueError) as error:
        raise LowshotError(f"`{name}` is no array of numbers: {first_line(error)}") from None
    if values.ndim not in (2, 3) or not values.size:
        raise LowshotError(
            f"`{name}` has the shape {values.shape}, but must be (clips, frames, dim) or "
            "(clips, dim), and not empty."
        )
    values = values.reshape(len(values), -1, values.shape[-1])
    if stream and stream.missing is not None:
        values = np.where(stream.missing[:, None, None], np.nan, values)
    for row in np.flatnonzero(~np.isfinite(values).all((1, 2))):
        if not np.isnan(values[row]).all():
            raise LowshotError(
                f"clip {row} of `{name}` holds NaN or infinity. Only a clip that is missing from "
                "a stream may, and then all its values are NaN."
            )
    is_pose = name == "pose" and values.shape[2] % 75 == 0
    recipe = {"kind": stream.kind if stream else name if is_pose or name == "flow" else "visual"}
    recipe |= {"revision": stream.text_space} if stream and stream.text_space else {}
    return Source(recipe, [(values, np.arange(len(values)))], stream.weight if stream else 1.0)


def _by_stream(clips: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """From a mapping for each clip, in which a missing stream is absent or None."""
    shapes = {name: np.shape(v) for clip in clips for name, v in clip.items() if v is not None}
    return {
        name: [np.full(shape, np.nan) if clip.get(name) is None else clip[name] for clip in clips]
        for name, shape in shapes.items()
    }


def _paths(given: Any) -> list[Any]:
    several = list(given) if isinstance(given, list | tuple) else [given]
    return several if all(isinstance(item, str | Path | Features) for item in several) else []


def _file(given: str | Path | Features) -> tuple[Path, list[Clip], Features | Source]:
    if not isinstance(given, Features) and is_foreign(path := Path(given)):
        clips, values = read_foreign(path)
        source = Source({"model": path.name}, [(values, np.arange(len(values)))])
        return path, assign_groups(clips, None), source
    file = given if isinstance(given, Features) else load_features(given)
    columns = zip(file.clip_id, file.label, file.group, file.sha256, strict=True)
    clips = [Clip(name, "", label, sha256=sha, group=group) for name, label, group, sha in columns]
    return file.path, clips, file


def read_given(given: Any) -> tuple[list[Clip] | None, dict[str, Source]]:
    """The streams, and the clips if files name them."""
    paths = _paths(given)
    return read_files(paths) if paths else (None, given_sources(given))


def read_files(paths: Sequence[str | Path | Features]) -> tuple[list[Clip], dict[str, Source]]:
    """Several files are streams of the same clips."""
    files = [_file(path) for path in paths]
    (first, clips, _), sources = files[0], dict[str, Source]()
    clip_ids = [clip.clip_id for clip in clips]
    for path, listed, data in files:
        row_of = {clip.clip_id: row for row, clip in enumerate(listed)}
        if odd := sorted(row_of.keys() ^ set(clip_ids)):
            raise LowshotError(
                f"{first} and {path} must hold the same clips, but only one has {some(odd, 3)}."
            )
        if odd := [c.clip_id for c in clips if listed[row_of[c.clip_id]].label != c.label]:
            raise LowshotError(f"{first} and {path} give other labels to {some(odd, 3)}.")
        if isinstance(data, Features):
            found = file_sources(data, clip_ids)
        else:
            found = {path.stem: data.take(np.array([row_of[name] for name in clip_ids]))}
        for name, source in found.items():
            sources[f"{name} {len(sources) + 1}" if name in sources else name] = source
    return clips, sources


def given_sources(given: Any) -> dict[str, Source]:
    if isinstance(given, Streams):
        given = given.streams
    elif isinstance(given, list | tuple | np.ndarray) and len(given):
        given = _by_stream(list(given)) if isinstance(given[0], Mapping) else given
    named = given if isinstance(given, Mapping) else {"features": given}
    sources = {str(name): _array_source(str(name), values) for name, values in named.items()}
    count_of(sources)
    return sources


def column(name: str, values: Any, count: int) -> np.ndarray:
    """Labels or groups, one for each clip."""
    found = np.asarray(values)
    if found.shape != (count,):
        raise LowshotError(f"{name} has the shape {found.shape}, but there are {count} clips.")
    if any(value is None or value != value for value in found.tolist()):
        raise LowshotError(f"{name} holds None or NaN. Every clip needs a value.")
    return found
