"""From what the user names (a folder, a list or one video) to the clip table."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, some
from lowshot.base.hashes import remembered_hashes
from lowshot.base.sheets import clean
from lowshot.datasets.clips import Clip, Key
from lowshot.datasets.folder import scan_folder
from lowshot.datasets.groups import assign_groups
from lowshot.datasets.listing import LIST_SUFFIXES, read_list

# "fall copy" and "fall (2)" are what file managers call a second "fall".
_COPY_MARK = re.compile(r"[ -]+copy$|\s*\(\d\)$")


def root_of(videos: Path) -> Path:
    """The folder that the clips' paths are relative to."""
    is_file = videos.is_file() if videos.exists() else videos.suffix.lower() in LIST_SUFFIXES
    return videos.parent if is_file else videos


def _one_spelling(clips: list[Clip]) -> list[Clip]:
    """Labels and listed groups that differ only in letter case are the same."""

    def commonest(names: list[str]) -> dict[str, str]:
        ranked = sorted(Counter(names).items(), key=lambda item: (item[1], item[0]))
        chosen = {name.casefold(): name for name, _ in ranked}
        return {
            name: chosen[name.casefold()] for name, _ in ranked if chosen[name.casefold()] != name
        }

    labels = commonest([clip.label for clip in clips])
    groups = commonest([clip.listed_group for clip in clips])
    if not labels and not groups:
        return clips
    say("Reading " + some(f"'{old}' as '{new}'" for old, new in (labels | groups).items()) + ".")
    return [
        replace(
            clip,
            label=labels.get(clip.label, clip.label),
            listed_group=groups.get(clip.listed_group, clip.listed_group),
        )
        for clip in clips
    ]


def _warn_of_near_names(kind: str, names: Iterable[str]) -> None:
    """Such as `fall.` beside `fall`. They may be meant as two, so they are not merged."""
    alike: dict[str, list[str]] = {}
    for name in sorted(set(names)):
        plain = _COPY_MARK.sub("", unicodedata.normalize("NFKC", name).casefold())
        words = "".join(" " if unicodedata.category(c)[0] in "PZC" else c for c in plain)
        key = re.sub(r"(?<!\d) +| +(?![\d ])", "", words)  # 1-12 is not 11-2
        if key:
            alike.setdefault(re.sub(r"(?<=[a-z]{3})s$", "", key), []).append(name)
    if sets := [" and ".join(map(repr, same)) for same in alike.values() if len(same) > 1]:
        say(
            f"Warning: these are read as different {kind}, but have nearly the same name: "
            f"{some(sets)}. If they are the same, give them one name."
        )


def list_clips(videos: Path, *, labelled: bool = False) -> list[Clip]:
    """The clips in order of id, without hashes or groups. No video is decoded.

    With `labelled`, a list's rows with an empty label are skipped, with a message.
    """
    if videos.is_dir():
        clips = scan_folder(videos)
    elif not videos.exists():
        raise LowshotError(f"{videos} does not exist. Give a folder, a CSV list or a video.")
    elif videos.suffix.lower() in LIST_SUFFIXES:
        clips = read_list(videos, labelled=labelled)
    elif videos.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise LowshotError(f"{videos} is a spreadsheet. Save it as CSV (UTF-8).")
    elif videos.suffix.lower() in (".boris", ".eaf"):
        raise LowshotError(
            f"{videos} is a project file. Export its events from BORIS as TSV or CSV, or its "
            "annotations from ELAN as tab-delimited text, and give that file."
        )
    else:
        clips = [Clip(clean(videos.name), videos.name)]
    if twins := [name for name, n in Counter(clip.clip_id for clip in clips).items() if n > 1]:
        raise LowshotError(f"{videos} has two files that read as {twins[0]}. Rename one.")
    clips = _one_spelling(sorted(clips, key=lambda clip: clip.clip_id))
    _warn_of_near_names("classes", (clip.label for clip in clips))
    _warn_of_near_names("groups", (clip.listed_group for clip in clips))
    return clips


def with_hashes(clips: Sequence[Clip], root: Path) -> list[Clip]:
    hashes = remembered_hashes(root, (clip.path for clip in clips))
    return [replace(clip, sha256=hashes[clip.path]) for clip in clips]


def warn_of_twins(clips: Sequence[Clip]) -> None:
    first: dict[Key, Clip] = {}
    twins = [
        f"{other.clip_id} = {clip.clip_id}"
        for clip in clips
        if clip.sha256 and (other := first.setdefault(clip.key, clip)).label != clip.label
    ]
    if twins:
        say(f"Warning: the same video has two labels: {some(twins, 3)}.")


def read_source(videos: Path, group_pattern: str | None, *, labelled: bool = False) -> list[Clip]:
    clips = list_clips(videos, labelled=labelled)
    if not clips:
        raise LowshotError(f"{videos} holds no videos.")
    clips = assign_groups(with_hashes(clips, root_of(videos)), group_pattern)
    warn_of_twins(clips)
    return clips
