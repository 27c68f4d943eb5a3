"""Checking what `label` and `find` are given, before the long run."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, StrictBool, StrictStr

from lowshot.base.errors import LowshotError
from lowshot.base.files import can_write, check_out
from lowshot.base.schema import Positive, Share, parse
from lowshot.extraction.scanning import Region
from lowshot.labelling.sources import as_path, described

# What each output may end in. The first is usual, and a name without a suffix gets its format.
SUFFIXES = {
    "out": (".csv", ".txt", ".vtt", ".json"),
    "scores": (".csv", ".txt"),
    "html": (".html", ".htm"),
    "save": (".labeller", ".safetensors"),
}
_TYPES: dict[str, Any] = {
    "classes": StrictStr | list[StrictStr] | None,
    "options": dict[StrictStr, Any] | None,
    "group_pattern": StrictStr | None,
    "false_rejections": Annotated[Share, Field(lt=0.5)],
    "recall": Annotated[Share, Field(gt=0.5)],
    "max_skipped": Share,
    "rate": Annotated[Positive, Field(le=60)],
    "fps": Annotated[Positive, Field(ge=0.01, le=1000)],
    "flow": StrictBool,
    "all_frames": StrictBool,
}


def checked(name: str, value: Any) -> Any:
    return parse(_TYPES[name], value, name)


def _paths_in(given: object) -> Iterator[Path]:
    if isinstance(given, str | os.PathLike):
        yield Path(given).resolve()
    elif isinstance(given, Mapping | list | tuple):
        for item in given.values() if isinstance(given, Mapping) else given:
            yield from _paths_in(item)


def checked_outs(inputs: list[object], **outs: object) -> dict[str, Path]:
    """Those that are given. None may replace an input, or hide its format behind another suffix."""
    taken = set(_paths_in(inputs))
    paths = {name: as_path(out, name) for name, out in outs.items() if out is not None}
    for name, path in paths.items():
        if path.resolve() in taken:
            raise LowshotError(
                f"--{name} names {path}, which this run also reads or writes. Choose another name."
            )
        suffixes = SUFFIXES[name]
        if not path.exists() and path.suffix.lower() not in ("", *suffixes):
            raise LowshotError(
                f"--{name} cannot write a {path.suffix} file. Give {path.name} one of the "
                f"suffixes {', '.join(suffixes)}."
            )
        check_out(path, tuple(suffix for suffix in suffixes if suffix != ".txt"))
        taken.add(path.resolve())
    return paths


def checked_cut(inputs: list[object], cut: object) -> Path | None:
    if cut is None:
        return None
    if (folder := as_path(cut, "cut")).is_file() or not can_write(folder / "clip"):
        raise LowshotError(f"--cut names {folder}, which is no folder that can be written to.")
    if inside := [path for path in _paths_in(inputs) if folder.resolve().is_relative_to(path)]:
        raise LowshotError(
            f"--cut names a folder in {inside[0]}, so the next run would read the clips as its "
            "input. Choose a folder outside it."
        )
    return folder


def region_of(given: object) -> Region | None:
    if given is None:
        return None
    try:
        parts: Any = given.replace(",", " ").split() if isinstance(given, str) else given
        left, top, right, bottom = map(float, parts)
        if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
            return None if right - left == bottom - top == 1 else (left, top, right, bottom)
    except TypeError, ValueError:
        pass
    raise LowshotError(
        f"--region is {described(given)}, but must be LEFT,TOP,RIGHT,BOTTOM as shares of the "
        "picture from 0 to 1. For example, 0.5,0,1,1 is the right half."
    )
