"""Finding the stored rows that a mend of the sampler has made wrong."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import av

from lowshot.base.console import progress, say
from lowshot.base.files import read_memo, write_memo
from lowshot.base.hashes import hash_value, remembered_hashes
from lowshot.base.isolation import CrashError, isolated
from lowshot.base.threads import ordered_map
from lowshot.datasets.clips import Clip, Key
from lowshot.extraction.reading import patience_s
from lowshot.store.cache import Cache
from lowshot.video import SAMPLER_REVISION
from lowshot.video.revisions import needed_revision


def _is_span(clip: Clip) -> bool:
    return clip.start_s is not None or clip.end_s is not None


def _question(clip: Clip) -> str:
    """The spans of one file have one answer."""
    return clip.sha256 + " span" * _is_span(clip)


def _answer(root: Path, clip: Clip) -> int | None:
    path = root / clip.path
    try:
        return isolated(partial(needed_revision, path, is_span=_is_span(clip)), patience_s(path))
    except CrashError, OSError, av.FFmpegError:
        return None


def needed_revisions(clips: Sequence[Clip], root: Path) -> dict[Key, int]:
    """The oldest revision of the sampler whose rows are right for each clip. Nothing is decoded.

    Clips whose videos are not here are left out: their rows are all that there is.
    """
    if not clips:
        return {}
    name = f"{hash_value([str(root.resolve()), SAMPLER_REVISION])[:32]}.json"
    memo = read_memo("revisions", name)
    unknown = [clip for clip in clips if _question(clip) not in memo and clip.path]
    hashes = remembered_hashes(root, (clip.path for clip in unknown))
    todo = {_question(clip): clip for clip in unknown if hashes[clip.path] == clip.sha256}
    if todo:
        try:
            with progress("Checking older results", len(todo), "videos") as advance:
                answers = ordered_map(partial(_answer, root), todo.values())
                for question, answer in zip(todo, answers, strict=True):
                    memo |= {question: answer} if answer else {}
                    advance(1)
        finally:
            write_memo(memo, "revisions", name)
    answered = dict.fromkeys(todo, SAMPLER_REVISION) | memo
    return {
        clip.key: revision
        for clip in clips
        if (revision := answered.get(_question(clip), 1)) > 1 and (root / clip.path).exists()
    }


def reject_outdated(cache: Cache, clips: Sequence[Clip], root: Path) -> None:
    """Make the cache lack the rows that today's sampler would give otherwise."""
    old = [
        c for c in clips if (cache.oldest_revision(c.key) or SAMPLER_REVISION) < SAMPLER_REVISION
    ]
    cache.require(needed_revisions(old, root))
    if count := sum(clip.key not in cache for clip in old):
        say(f"An earlier lowshot read {count} of the clips wrongly, so they are extracted again.")
