"""Running the sampler once on each clip, so that bad files are known before the long run."""

import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from lowshot.base.console import progress
from lowshot.base.errors import LowshotError
from lowshot.base.files import cache_root
from lowshot.base.hashes import hash_value
from lowshot.base.schema import Count, Section, Share
from lowshot.base.tables import read_table
from lowshot.base.threads import ordered_map
from lowshot.datasets.clips import Clip, Key, clips_of, write_clips
from lowshot.extraction.reading import (
    MAX_SKIPPED,
    MISSING,
    ClipReader,
    judge_skipped,
    may_pass,
    require_videos,
)
from lowshot.pose.openpose_json import holds_keypoints
from lowshot.video.sampling import SAMPLER_VERSION

_THUMBNAIL = 16  # Pixels are not kept.
_FLUSH_S = 20.0

Verdict = tuple[list[float], str]  # the frames' times, and the cause if the clip is unusable


class SampleParams(Section):
    frames: Count = 16
    max_skipped: Share = MAX_SKIPPED


def _verdict(read: ClipReader, clip: Clip) -> Verdict:
    if holds_keypoints(read.root / clip.path):  # The pose stage reads those.
        return [0.0] * read.frames, ""
    sample = read(clip)
    return ([], sample) if isinstance(sample, str) else (sample.timestamps_s.tolist(), "")


def _remembered(path: Path, about: dict[str, int]) -> dict[Key, Verdict]:
    with suppress(OSError, LowshotError):
        columns, stored = read_table(path)
        if stored.items() >= about.items():
            verdicts = zip(columns["timestamps_s"], columns["skipped"], strict=True)
            return dict(zip((clip.key for clip in clips_of(columns)), verdicts, strict=True))
    return {}


def _write(
    path: Path, clips: list[Clip], verdicts: dict[Key, Verdict], about: dict[str, int]
) -> None:
    clips = [clip for clip in clips if clip.key in verdicts]
    times, causes = ([verdicts[clip.key][i] for clip in clips] for i in (0, 1))
    write_clips(path, clips, about, timestamps_s=times, skipped=causes)


def survey(clips: list[Clip], root: Path, params: SampleParams, out: Path) -> None:
    """Write the clip table with each clip's frame times, or the cause why it is skipped."""
    about = {"frames": params.frames, "sampler_version": SAMPLER_VERSION}
    # The memo outlives a failed or killed run; the out also reaches a colleague.
    memo = cache_root() / "surveys" / f"{hash_value([str(root.resolve()), about])[:32]}.parquet"
    verdicts = _remembered(memo, about) | _remembered(out, about)
    verdicts |= {clip.key: ([], MISSING) for clip in clips if not clip.sha256}
    for clip in clips:
        if may_pass(verdicts.get(clip.key, ([], ""))[1]) and (root / clip.path).exists():
            del verdicts[clip.key]
    todo = list({clip.key: clip for clip in clips if clip.key not in verdicts}.values())
    require_videos(root, todo, "Sampling")

    if todo:
        flushed_at = time.monotonic()
        try:
            with progress("Sampling", len(todo), "clips") as advance:
                judge = partial(_verdict, ClipReader(root, params.frames, _THUMBNAIL))
                for clip, verdict in zip(todo, ordered_map(judge, todo), strict=True):
                    verdicts[clip.key] = verdict
                    advance(1)
                    if time.monotonic() - flushed_at > _FLUSH_S:
                        _write(memo, clips, verdicts, about)
                        flushed_at = time.monotonic()
        finally:
            _write(memo, clips, verdicts, about)

    causes = {key: cause for key, (_, cause) in verdicts.items() if cause}
    judge_skipped(clips, causes, params.max_skipped, "sample.max_skipped in params.yaml")
    _write(out, clips, verdicts, about)
