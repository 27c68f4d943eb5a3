"""Filling the cache with the clips that it lacks, and writing their feature file."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from lowshot.base.console import say
from lowshot.base.records import write_record
from lowshot.datasets.clips import Clip, Key
from lowshot.extraction.reading import MISSING, judge_skipped, require_videos
from lowshot.store.cache import Cache


@dataclass
class Work:
    """What an extraction cost, without loading its model."""

    recipe: str  # its key
    clips: int = 0
    seconds: float = 0.0
    runtime: str = ""
    gflops: float | None = None  # a clip
    skipped: dict[Key, str] = field(default_factory=dict)  # with the cause

    @contextmanager
    def timed(self, runtime: str) -> Iterator[None]:
        start, self.runtime = time.perf_counter(), runtime
        yield
        self.seconds += time.perf_counter() - start

    def write(self, path: Path) -> None:
        """A run that found everything in the cache keeps the figures of the one that did not."""
        if self.clips or not path.exists() or self.recipe not in path.read_text(encoding="utf-8"):
            figures = {key: own for key, own in vars(self).items() if key != "skipped"}
            write_record(path, figures)


def fill_and_write(
    cache: Cache,
    clips: Sequence[Clip],
    root: Path,
    title: str,
    encode: Callable[[list[Clip], Work], None],
    out: Path,
    max_skipped: float | None,
) -> Work:
    """`encode` adds clips to the cache, and the causes for unusable ones to `work.skipped`.

    It is called only for what is not cached. Without `max_skipped`, the clips are known to be
    usable and none may be left out.
    """
    causes = {clip.key: MISSING for clip in clips if not clip.sha256}
    work = Work(cache.folder.name, skipped=causes)

    def fill(lacking: list[Clip]) -> dict[Key, str]:
        if todo := [clip for clip in lacking if clip.key not in causes]:
            require_videos(root, todo, f"Extracting with {title}")
            encode(todo, work)
            work.clips += sum(clip.key not in causes for clip in todo)
        setting = "`frames` in the sample section" if max_skipped is None else "--max-skipped"
        judge_skipped(clips, causes, max_skipped or 0.0, setting)
        return causes

    cache.assemble(out, clips, fill)
    kept = sum(clip.key not in causes for clip in clips)
    say(f"{title}: extracted {work.clips} clips, {max(kept - work.clips, 0)} from the cache.")
    return work
