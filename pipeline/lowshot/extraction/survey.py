"""Running the sampler once on each clip, so that bad files are known before the long run."""

import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lowshot.base.console import progress
from lowshot.base.errors import LowshotError
from lowshot.base.files import cache_roots, writable_cache_path
from lowshot.base.hashes import hash_value
from lowshot.base.schema import Count, Section, Share
from lowshot.base.tables import read_table
from lowshot.base.threads import ordered_map
from lowshot.datasets.clips import Clip, Key, clips_of, write_clips
from lowshot.extraction.outdated import needed_revisions
from lowshot.extraction.reading import (
    MAX_SKIPPED,
    MISSING,
    ClipReader,
    by_file,
    judge_skipped,
    may_pass,
    require_videos,
)
from lowshot.pose.openpose_json import holds_keypoints
from lowshot.video import SAMPLER_REVISION, SAMPLER_VERSION

_THUMBNAIL = 16  # Pixels are not kept.
_FLUSH_S = 20.0


class Verdict(NamedTuple):
    timestamps_s: list[float]
    skipped: str = ""  # the cause, if the clip is unusable
    sampler_revision: int = SAMPLER_REVISION


class SampleParams(Section):
    frames: Count = 16
    max_skipped: Share = MAX_SKIPPED


def _verdict(read: ClipReader, clip: Clip) -> Verdict:
    if holds_keypoints(read.root / clip.path):  # The pose stage reads those.
        return Verdict([0.0] * read.frames)
    sample = read(clip)
    return Verdict([], sample) if isinstance(sample, str) else Verdict(sample.timestamps_s.tolist())


def _remembered(path: Path, about: dict[str, int]) -> dict[Key, Verdict]:
    with suppress(OSError, LowshotError):
        columns, stored = read_table(path)
        if stored.items() >= about.items():
            columns.setdefault("sampler_revision", [1] * len(columns["skipped"]))
            verdicts = map(Verdict, *(columns[name] for name in Verdict._fields), strict=True)
            return dict(zip((clip.key for clip in clips_of(columns)), verdicts, strict=True))
    return {}


def _write(
    path: Path, clips: list[Clip], verdicts: dict[Key, Verdict], about: dict[str, int]
) -> None:
    clips = [clip for clip in clips if clip.key in verdicts]
    columns = {name: [getattr(verdicts[c.key], name) for c in clips] for name in Verdict._fields}
    write_clips(path, clips, about, **columns)


def _to_judge_again(clips: list[Clip], root: Path, verdicts: dict[Key, Verdict]) -> set[Key]:
    """Where the machine may have been at fault, or a sampler that has been mended since."""
    judged = [(clip, verdicts[clip.key]) for clip in clips if clip.key in verdicts]
    older = [clip for clip, verdict in judged if verdict.sampler_revision < SAMPLER_REVISION]
    needed = needed_revisions(older, root)
    return {
        clip.key
        for clip, (_, cause, revision) in judged
        if revision < needed.get(clip.key, 0)
        or (
            cause
            and (may_pass(cause) or revision < SAMPLER_REVISION)
            and (root / clip.path).exists()
        )
    }


def survey(clips: list[Clip], root: Path, params: SampleParams, out: Path) -> None:
    """Write the clip table with each clip's frame times, or the cause why it is skipped."""
    about = {"frames": params.frames, "sampler_version": SAMPLER_VERSION}
    # The memo outlives a failed or killed run; the out also reaches a colleague.
    memo = "surveys", f"{hash_value([str(root.resolve()), about])[:32]}.parquet"
    verdicts: dict[Key, Verdict] = {}
    for path in [*(folder.joinpath(*memo) for folder in cache_roots()), out]:
        verdicts |= _remembered(path, about)
    verdicts |= {clip.key: Verdict([], MISSING) for clip in clips if not clip.sha256}
    for key in _to_judge_again(clips, root, verdicts):
        del verdicts[key]
    todo = by_file({clip.key: clip for clip in clips if clip.key not in verdicts}.values())
    require_videos(root, todo, "Sampling")

    def remember() -> None:
        with suppress(OSError):
            _write(writable_cache_path(*memo), clips, verdicts, about)

    if todo:
        flushed_at = time.monotonic()
        try:
            with progress("Sampling", len(todo), "clips") as advance:
                judge = partial(_verdict, ClipReader(root, params.frames, _THUMBNAIL))
                for clip, verdict in zip(todo, ordered_map(judge, todo), strict=True):
                    verdicts[clip.key] = verdict
                    advance(1)
                    if time.monotonic() - flushed_at > _FLUSH_S:
                        remember()
                        flushed_at = time.monotonic()
        finally:
            remember()

    causes = {key: verdict.skipped for key, verdict in verdicts.items() if verdict.skipped}
    judge_skipped(clips, causes, params.max_skipped, "sample.max_skipped in params.yaml")
    _write(out, clips, verdicts, about)
