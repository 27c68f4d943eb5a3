"""Source groups: clips cut from the same footage, which must not meet as support and query."""

import re
from collections.abc import Sequence
from dataclasses import replace
from posixpath import basename, splitext

from lowshot.base.errors import LowshotError, some
from lowshot.base.sheets import clean
from lowshot.datasets.clips import Clip, Key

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


def assign_groups(clips: Sequence[Clip], pattern: str | None) -> list[Clip]:
    """A clip's group is its listed one, else the pattern's, else a recognised one, else its file.

    Groups that hold the same bytes are then merged.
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

    seen: dict[Key | str, str] = {}
    for clip, name in zip(clips, names, strict=True):
        if clip.sha256:
            # Only a list can say that two spans of one recording are different sources.
            twin = seen.setdefault(clip.key if clip.listed_group else clip.sha256, name)
            first, second = sorted((root(name), root(twin)))
            parent[second] = first
    return [replace(clip, group=root(name)) for clip, name in zip(clips, names, strict=True)]
