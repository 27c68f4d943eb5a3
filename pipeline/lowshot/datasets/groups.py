"""Source groups: clips cut from the same footage, which must not meet as support and query."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from posixpath import basename, splitext

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, some
from lowshot.base.sheets import clean
from lowshot.datasets.clips import Clip

_UCF = re.compile(r"v_(.+_g\d\d)_c\d\d")
_HMDB = re.compile(r"(.+)_[fuhl]_(?:cm|nm)_np\d+_(?:fr|ba|le|ri)_(?:goo|med|bad)_\d+")
_KINETICS = re.compile(r"([\w-]{11})_\d{6}_\d{6}")


def compile_pattern(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise LowshotError(
            f"the group pattern '{pattern}' is no regular expression: {error}."
        ) from None


def recognised_group(clip: Clip) -> str:
    """The source that a file name of UCF-101, HMDB-51 or Kinetics tells, else the empty string."""
    stem = splitext(basename(clip.path))[0]
    if match := _HMDB.fullmatch(stem):
        # The action's name ends the prefix. Without it, one film is one group.
        action = "_" + clip.label.replace(" ", "_").lower()
        return match[1][: -len(action)] if match[1].lower().endswith(action) else match[1]
    match = _UCF.fullmatch(stem) or _KINETICS.fullmatch(stem)
    return match[1] if match else ""


def _matched_group(clip: Clip, pattern: re.Pattern[str]) -> str:
    path = clean(clip.path)
    match = pattern.search(path if "/" in pattern.pattern else basename(path))
    return "_".join(filter(None, match.groups() or [match[0]])) if match else ""


def overlapping(clips: Sequence[Clip]) -> Iterator[tuple[int, int]]:
    """Positions of clips with frames in common: enough pairs to link all clips that have some."""
    latest: dict[str, tuple[float, int]] = {}  # for each file, the clip that ends last so far
    for position, clip in sorted(enumerate(clips), key=lambda pair: pair[1].start_s or 0):
        if clip.sha256:
            latest_end_s, earlier = latest.get(clip.sha256, (0.0, position))
            if (clip.start_s or 0) < latest_end_s:
                yield earlier, position
            if (end_s := clip.end_s or math.inf) > latest_end_s:
                latest[clip.sha256] = end_s, position


def assign_groups(clips: Sequence[Clip], pattern: str | None) -> list[Clip]:
    """A clip's group is its listed one, else the pattern's, else a recognised one, else its file.

    Groups that hold the same frames are then merged.
    """
    if pattern:
        compiled = compile_pattern(pattern)
        names = [clip.listed_group or _matched_group(clip, compiled) for clip in clips]
        if unmatched := [clip.path for clip, name in zip(clips, names, strict=True) if not name]:
            raise LowshotError(
                f"the group pattern '{pattern}' does not match {len(unmatched)} of "
                f"{len(clips)} file names: {some(unmatched, 3)}."
            )
    else:
        names = [clip.listed_group or recognised_group(clip) or clean(clip.path) for clip in clips]

    parent = {name: name for name in names}

    def root(name: str) -> str:
        while parent[name] != name:
            parent[name] = parent[parent[name]]
            name = parent[name]
        return name

    def merge(name: str, other: str) -> None:
        first, second = sorted((root(name), root(other)))
        parent[second] = first

    # Only a list can say that two spans of one recording are different sources.
    of_file: dict[str, str] = {}
    for clip, name in zip(clips, names, strict=True):
        if clip.sha256 and not clip.listed_group:
            merge(name, of_file.setdefault(clip.sha256, name))
    joined = set()
    for first, second in overlapping(clips):
        if clips[second].listed_group and root(names[first]) != root(names[second]):
            joined.add(" and ".join(sorted((names[first], names[second]))))
        merge(names[first], names[second])
    if joined:
        say(f"These groups hold the same frames, and so count as one: {some(sorted(joined))}.")
    return [replace(clip, group=root(name)) for clip, name in zip(clips, names, strict=True)]
