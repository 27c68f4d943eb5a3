"""What the Python API takes as videos: a folder or list, several of them, or frames in memory."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import Any

import av
import numpy as np

from lowshot.base.errors import LowshotError, some
from lowshot.base.sheets import clean
from lowshot.datasets.clips import Clip
from lowshot.datasets.folder import class_folders
from lowshot.datasets.groups import assign_groups, compile_pattern
from lowshot.datasets.listing import LIST_SUFFIXES
from lowshot.datasets.names import same_name
from lowshot.datasets.sources import list_clips, root_of, with_hashes

Where = str | os.PathLike[str]
Video = Where | np.ndarray  # An array is (frames, height, width, 3) uint8 RGB.
Videos = Video | Sequence[Video]
# The clips' paths are as the current folder sees them, so clips of several sources can be mixed.
HERE = Path()


def as_path(value: object, name: str) -> Path:
    if not isinstance(value, str | os.PathLike) or not str(value):
        raise LowshotError(f"`{name}` must be a path, but is {described(value)}.")
    return Path(value)


def described(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with the shape {value.shape}"
    return f"{value!r:.40} ({type(value).__name__})"


def _several(videos: object) -> list[Any]:
    if isinstance(videos, np.ndarray):
        return list(videos) if videos.ndim == 5 or videos.dtype.kind in "UO" else [videos]
    if isinstance(videos, Sequence | Iterator) and not isinstance(videos, str | bytes):
        items = list(videos)
        is_frames = items and all(isinstance(i, np.ndarray) and i.ndim == 3 for i in items)
        return [np.stack(items)] if is_frames and len({i.shape for i in items}) == 1 else items
    return [videos]


def _write_losslessly(frames: np.ndarray, fps: float, path: Path) -> None:
    with av.open(str(path), "w", "mov", container_options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("rawvideo", rate=Fraction(fps).limit_denominator(1001))
        stream.cctx.height, stream.cctx.width, stream.cctx.pix_fmt = *frames.shape[1:3], "rgb24"
        for frame in frames:
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "rgb24")
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))


@dataclass(frozen=True)
class _Reading:
    hashed: bool = True
    labelled: bool = False  # A list's rows without a label are skipped.
    pattern: str | None = None  # that finds the source group in a name


class Sources:
    """Frames in memory become a lossless file for the run, so that they are read like any video."""

    def __init__(self, folder: Path, fps: float) -> None:
        self._folder, self._fps, self._numbers = folder, fps, count()
        self.title = ""  # of the first videos that were read, for a page

    def lasting(self, path: str) -> str:
        """Frames that were given in memory have no path once the run is over."""
        return "" if Path(path).parent == self._folder else path

    def _of_frames(self, frames: np.ndarray, name: str, clip_id: str) -> Clip:
        if frames.dtype != np.uint8 or frames.ndim != 4 or frames.shape[3] != 3 or not frames.size:
            raise LowshotError(
                f"`{name}`: frames must be uint8 RGB with the shape (frames, height, width, 3), "
                f"but are {described(frames)}."
            )
        _write_losslessly(frames, self._fps, path := self._folder / f"{next(self._numbers)}.mov")
        return Clip(clip_id, str(path))

    def _of_path(self, path: Path, reading: _Reading, *, alone: bool) -> list[Clip]:
        if not (alone or path.exists() or path.suffix.lower() in LIST_SUFFIXES):
            return [Clip(clean(path.as_posix()), path.as_posix())]  # It is listed as unusable.
        clips, root = list_clips(path, labelled=reading.labelled), root_of(path)
        if not (clips or (reading.labelled and not alone)):
            raise LowshotError(f"{path} holds no videos.")
        clips = with_hashes(clips, root) if reading.hashed else clips
        # Beside a folder, a list of checked events need not follow the pattern.
        is_extra = reading.labelled and not alone and path.suffix.lower() in LIST_SUFFIXES
        if reading.pattern and not (is_extra and _none_matches(clips, reading.pattern)):
            clips = [
                replace(c, listed_group=c.group) for c in assign_groups(clips, reading.pattern)
            ]
        prefix = "" if alone or root == HERE else f"{clean(root.as_posix())}/"
        return [
            replace(clip, clip_id=prefix + clip.clip_id, path=(root / clip.path).as_posix())
            for clip in clips
        ]

    def _parts(self, videos: object, name: str, reading: _Reading) -> list[tuple[Any, list[Clip]]]:
        """Each source, or else the argument's name, with its clips."""
        if not (items := _several(videos)):
            raise LowshotError(f"`{name}` is empty.")
        parts: list[tuple[Any, list[Clip]]] = []
        for number, item in enumerate(items):
            if isinstance(item, np.ndarray):
                clips = [self._of_frames(item, name, f"{name}[{number}]")]
                parts.append((f"`{name}`", with_hashes(clips, HERE) if reading.hashed else clips))
            elif isinstance(item, str | os.PathLike):
                path = as_path(item, name)
                parts.append((path, self._of_path(path, reading, alone=len(items) == 1)))
            else:
                raise LowshotError(
                    f"`{name}` must be a path, an array of frames, or a list of those, but holds "
                    f"{described(item)}."
                )
        return parts

    def clips(self, videos: Videos, name: str, *, hashed: bool = True) -> list[Clip]:
        parts = self._parts(videos, name, _Reading(hashed))
        is_named = len(parts) == 1 and isinstance(parts[0][0], Path)
        self.title = self.title or (parts[0][0].absolute().name if is_named else "the videos")
        return [clip for _, clips in parts for clip in clips]

    def examples(self, examples: Videos | Mapping[str, Videos], pattern: str | None) -> list[Clip]:
        """Where several sources hold one clip, the last of them gives its class."""
        if isinstance(examples, Mapping):
            if odd := [name for name in examples if not (isinstance(name, str) and clean(name))]:
                raise LowshotError(f"`examples` has the key {described(odd[0])}, which is no name.")
            named = [
                replace(clip, label=clean(label))
                for label, videos in examples.items()
                for _, clips in self._parts(videos, label, _Reading(pattern=pattern))
                for clip in clips
            ]
            parts = [("`examples`", named)]
        else:
            parts = self._parts(examples, "examples", _Reading(labelled=True, pattern=pattern))
        latest, spelling = dict[object, Clip](), dict[str, str]()
        for source, clips in parts:
            earlier = spelling.copy()  # A later source may spell a class otherwise.
            for clip in _checked(source, clips):
                label = earlier.get(same_name(clip.label), clip.label)
                spelling.setdefault(same_name(label), label)
                latest[clip.key if clip.sha256 else clip.clip_id] = replace(clip, label=label)
        if not latest:
            raise LowshotError("`examples` holds no videos.")
        return assign_groups(list(latest.values()), None)


def _none_matches(clips: list[Clip], pattern: str) -> bool:
    return not any(compile_pattern(pattern).search(Path(clip.path).name) for clip in clips)


def _checked(source: str | Path, clips: list[Clip]) -> list[Clip]:
    """One source's examples, each video once: a copy would vouch for the other."""
    if loose := [clip.clip_id for clip in clips if not clip.label]:
        raise LowshotError(
            f"{source}: the examples {some(loose, 3)} have no class. Put each into a subfolder "
            "named after its class."
        )
    labels = {clip.label.casefold() for clip in clips}
    if empty := [name for name in class_folders(Path(source)) if name.casefold() not in labels]:
        raise LowshotError(
            f"{source}: the class folders {some(empty)} hold no video. Add examples, or remove "
            "them."
        )
    first: dict[object, Clip] = {}
    for clip in clips:
        if clip.sha256 and first.setdefault(clip.key, clip).label != clip.label:
            raise LowshotError(
                f"{source}: {first[clip.key].clip_id} and {clip.clip_id} are the same video, in "
                "two classes."
            )
    return [clip for clip in clips if first.get(clip.key, clip) is clip]


@contextmanager
def open_sources(fps: float) -> Iterator[Sources]:
    with tempfile.TemporaryDirectory() as folder:
        yield Sources(Path(folder), fps)
