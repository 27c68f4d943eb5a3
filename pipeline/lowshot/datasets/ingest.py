"""Keeping a workspace's clip table current, also where the videos are absent."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, some
from lowshot.base.hashes import hash_value
from lowshot.base.tables import read_table
from lowshot.datasets.clips import Clip, clips_of, write_clips
from lowshot.datasets.groups import assign_groups
from lowshot.datasets.manifest import Manifest
from lowshot.datasets.params import IngestParams
from lowshot.datasets.sources import list_clips, root_of, warn_of_twins, with_hashes


def _kept(params: IngestParams, videos: Path, listed: list[Clip], table: Path) -> list[Clip]:
    """The clips of the table that was pulled or made before. A list that is here still counts."""
    if listed:
        absent = (
            f"none of the files that {videos} lists exists ({some(c.path for c in listed[:2])})"
        )
    else:
        absent = f"{videos} " + ("holds no videos" if videos.exists() else "does not exist")
    if not table.exists():
        raise LowshotError(
            f"ingest.videos: {absent}. Mend the path, or run `dvc pull` to work from a "
            "colleague's features."
        )
    columns, about = read_table(table)
    if about["videos_hash"] != hash_value(params.videos):
        raise LowshotError(
            f"ingest.videos: {absent}, and {table} was made for another dataset "
            f"({about['videos']}). Mend the path, or run `dvc pull`."
        )
    clips = clips_of(columns)
    say(f"No videos here: {absent}. Keeping the table of {len(clips)} clips.")
    hashes = {clip.path: clip.sha256 for clip in clips}
    # Absolute paths in a list become other relative ones where the videos are absent.
    if not any(clip.path in hashes for clip in listed):
        return clips
    return [replace(clip, sha256=hashes.get(clip.path, "")) for clip in listed]


def _holds(table: Path, clips: list[Clip], about: dict[str, Any]) -> bool:
    """This stage runs every time, and reading is much quicker than a first write."""
    with suppress(OSError, LowshotError, KeyError):
        columns, stored = read_table(table)
        return stored.items() >= about.items() and clips_of(columns) == clips
    return False


def ingest(
    params: IngestParams,
    videos: Path,
    manifest: Manifest,
    table: Path,
    given: list[Clip] | None = None,
) -> None:
    """`given` are the clips of a file of features, which stands in for the videos."""
    found = list_clips(videos) if videos.exists() and not given else []
    clips = with_hashes(manifest.annotate(found), root_of(videos)) if found else given or []
    if found and not clips:
        raise LowshotError(
            f"none of the {len(found)} videos in {videos} is a clip of {manifest.dataset}: "
            f"{some((clip.path for clip in found), 3)}."
        )
    if not any(clip.sha256 for clip in clips):
        clips = _kept(params, videos, clips, table)
    if unlabelled := [clip.clip_id for clip in clips if not clip.label]:
        raise LowshotError(
            f"{videos}: {len(unlabelled)} of {len(clips)} clips have no label: "
            f"{some(unlabelled, 3)}. Put each video in its class's folder, or give it a label "
            "in the list."
        )
    clips = assign_groups(clips, params.group_pattern)
    warn_of_twins(clips)
    about = {
        "dataset": manifest.dataset,
        "distances": manifest.distances,
        "missing": manifest.missing(clips),
        # The param may be an absolute path, which a shared table must not hold.
        "videos": params.name,
        "videos_hash": hash_value(params.videos),
    }
    if not _holds(table, clips, about):
        write_clips(table, clips, about)
    classes, groups = {clip.label for clip in clips}, {clip.group for clip in clips}
    say(f"{len(clips)} clips, {len(classes)} classes, {len(groups)} source groups.")
