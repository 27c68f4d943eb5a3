"""The cached features of many recordings. Only the blocks that the cache lacks are decoded."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from lowshot.base.console import progress, say
from lowshot.base.errors import LowshotError
from lowshot.base.threads import batched, ordered_map
from lowshot.datasets.clips import Clip
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.flow import DIM, still_vector
from lowshot.encoders.recipe import visual_recipe
from lowshot.encoders.weights import resolve
from lowshot.extraction.block_encoder import BlockEncoder, Job, duration
from lowshot.extraction.reading import judge_skipped
from lowshot.extraction.recording import Recording, decoded_apart, indexed, open_recording
from lowshot.extraction.scanning import BLOCK_S, CHANGED, SCAN_VERSION, Scan
from lowshot.extraction.stepwise import reads_single_frames
from lowshot.store.cache import Cache
from lowshot.store.faults import FileError
from lowshot.video.timeline import UnusableVideoError

_FRAMES_A_JOB = 180  # It bounds a job's memory, and what a kill can lose.


@dataclass(frozen=True)
class Opened:
    recordings: list[Recording]
    notes: list[str]  # of those that were skipped, or are cut short


def check_reads_recordings(pinned: PinnedModel) -> None:
    if not reads_single_frames(pinned):
        raise LowshotError(
            f"recordings need an encoder of single frames, which {pinned.model} is not."
        )


class Archive:
    """`recipe` is that of the clips that the recordings are compared with."""

    def __init__(self, recipe: dict[str, Any], pinned: PinnedModel, scan: Scan) -> None:
        check_reads_recordings(pinned)
        self.scan = scan
        self._encoder = BlockEncoder(pinned, recipe["precision"], recipe["crop"], scan)
        settings = {
            "region": scan.region and list(scan.region),
            "skip_still": scan.skip_still,
            "scan_version": SCAN_VERSION,
        }
        visual = visual_recipe(pinned, scan.frames, recipe["crop"], recipe["precision"])
        flow = visual_recipe(resolve("flow", "visual"), scan.ticks, "none", "exact")
        self._caches = {
            "flow": Cache(flow | settings | {"rate": scan.tick_rate}),
            "visual": Cache(visual | settings | {"rate": scan.frames / BLOCK_S}),
            "changes": Cache(flow | settings | {"rate": scan.tick_rate, "kind": "changes"}),
        }

    def lacking(self, recording: Recording) -> list[int]:
        visual, changes = self._caches["visual"], self._caches["changes"]
        keys = ((number, recording.block(number).key) for number in recording.blocks)
        return [number for number, key in keys if key not in visual or key not in changes]

    def open(
        self, clips: Sequence[Clip], root: Path, engine: str = "local", max_skipped: float = 1.0
    ) -> Opened:
        """Fill the cache for the listed recordings. Unusable ones are listed and left out."""
        found, causes = dict[str, Recording](), dict[str, str]()
        with progress("Indexing", len(clips), "recordings") as advance:
            for clip, outcome in zip(clips, ordered_map(partial(_open, root), clips), strict=True):
                if isinstance(outcome, str):
                    causes[clip.clip_id] = outcome
                else:
                    found[clip.clip_id] = outcome
                advance(1)
        self._fill(found, causes, engine)
        if len(clips) == 1 and causes:
            raise UnusableVideoError(root / clips[0].path, causes[clips[0].clip_id])
        named = [replace(clip, sha256=clip.clip_id) for clip in clips]
        by_key = {clip.key: causes[clip.clip_id] for clip in named if clip.clip_id in causes}
        judge_skipped(named, by_key, max_skipped, "--max-skipped")
        usable = {name: recording for name, recording in found.items() if name not in causes}
        cut = [
            f"Warning: {name} is searched only as far as it goes, because {recording.cut}."
            for name, recording in usable.items()
            if recording.cut
        ]
        for note in cut:
            say(note)
        skipped = [f"Warning: {name} was skipped: {cause}." for name, cause in causes.items()]
        return Opened(list(usable.values()), skipped + cut)

    def _jobs(self, found: dict[str, Recording], causes: dict[str, str]) -> Iterator[Job]:
        size = 1  # The first job is short, so that the time to expect is soon known.
        planned: set[str] = set()
        for name, listed in found.items():
            if not self.lacking(listed):
                continue
            try:  # The file may have grown since it was indexed.
                now, timeline = decoded_apart(listed.path, partial(indexed, listed.path))
            except UnusableVideoError as error:
                causes[name] = error.cause
                continue
            found[name] = now = replace(now, start_s=listed.start_s, end_s=listed.end_s)
            lacking = [number for number in self.lacking(now) if now.digests[number] not in planned]
            planned.update(now.digests[number] for number in lacking)
            for _, run in groupby(enumerate(lacking), lambda pair: pair[1] - pair[0]):
                numbers = [number for _, number in run]
                while numbers:
                    part, numbers = numbers[:size], numbers[size:]
                    yield Job(name, now, timeline, range(part[0], part[-1] + 1))
                    size = max(_FRAMES_A_JOB // self.scan.frames, 1)

    def _fill(self, found: dict[str, Recording], causes: dict[str, str], engine: str) -> None:
        total_s = sum(recording.searched_s for recording in found.values())
        new_s = sum(_seconds(r, self.lacking(r)) for r in found.values())
        count = f"{len(found)} recording{'s' * (len(found) != 1)}, {duration(total_s)} long"
        if found:
            say(
                f"{count}: "
                + (
                    f"{duration(new_s)} to encode, at {self.scan.rate:g} frames a second."
                    if new_s
                    else "all in the cache."
                )
            )
        if not new_s:
            return
        if engine == "ray":
            from lowshot.extraction.ray_blocks import on_ray

            outcomes = on_ray(self._encoder, self._jobs(found, causes))
        else:
            outcomes = self._encoder.run(self._jobs(found, causes))
        with ExitStack() as stack:
            writers = {name: stack.enter_context(c.writer()) for name, c in self._caches.items()}
            advance = stack.enter_context(progress("Encoding", round(new_s), "s"))
            told, encoded = False, 0
            for done in outcomes:
                if done.cause:
                    causes[done.name] = done.cause
                elif not told:
                    told = True
                    say(done.time_to_expect(new_s, self.scan))
                for block, rows in done.rows:
                    for name, row in rows.items():
                        writers[name](block, row)
                encoded += done.encoded
                advance(round(done.footage_s))
        say(f"Encoded {encoded} frames.")

    def _values(self, name: str, recording: Recording, number: int) -> np.ndarray:
        """A block's row. One that was damaged or pruned is computed again."""
        cache, block = self._caches[name], recording.block(number)
        if (row := cache.get(block)) is None:
            now, timeline = decoded_apart(recording.path, partial(indexed, recording.path))
            done = next(self._encoder.run([Job("", now, timeline, range(number, number + 1))]))
            if done.cause or done.rows[0][0].key != block.key:
                raise LowshotError(f"{recording.path} changed during the run. Run it again.")
            with cache.writer() as add:
                add(block, row := done.rows[0][1][name])
        return row.features

    def _rows(self, name: str, recording: Recording, blocks: range) -> np.ndarray:
        cache, keys = self._caches[name], [recording.block(number) for number in blocks]
        with suppress(FileError, KeyError):
            return np.concatenate(cache.values(keys))
        return np.concatenate([self._values(name, recording, number) for number in blocks])

    def changes(self, recording: Recording) -> np.ndarray:
        """(ticks, 3), from the start of the first of its `blocks`. See `extraction.scanning`."""
        return self._rows("changes", recording, recording.blocks)

    def visual(self, recording: Recording, blocks: range) -> np.ndarray:
        """(frames, dim) float16. A frame in which nothing changed repeats the one before."""
        return self._rows("visual", recording, blocks)

    def flow(self, recording: Recording, number: int) -> np.ndarray:
        """(ticks, dim) of one block. Blocks in which nothing moves are not stored."""
        if (
            self.scan.skip_still
            and not self._values("changes", recording, number)[:, CHANGED].any()
        ):
            return np.broadcast_to(still_vector().astype(np.float16), (self.scan.ticks, DIM))
        return self._values("flow", recording, number)

    def frames(self, recording: Recording) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The frames' times (frames,) and vectors (frames, dim), an hour at a time."""
        for numbers in batched(recording.blocks, 3600 // BLOCK_S):
            vectors = self.visual(recording, range(numbers[0], numbers[-1] + 1))
            times_s = numbers[0] * BLOCK_S + self.scan.times_s(len(vectors))
            inside = np.searchsorted(times_s, [recording.start_s, recording.stop_s])
            kept = slice(min(inside[0], len(times_s) - 1), max(inside[1], inside[0] + 1))
            yield times_s[kept], vectors[kept]


def _open(root: Path, clip: Clip) -> Recording | str:
    try:
        recording = open_recording(root / clip.path)
    except UnusableVideoError as error:
        return error.cause
    if (start_s := clip.start_s or 0.0) >= recording.length_s:
        return f"its span starts after the video's {recording.length_s:.2f} s"
    return replace(recording, start_s=start_s, end_s=clip.end_s or np.inf)


def _seconds(recording: Recording, blocks: list[int]) -> float:
    return sum(min(recording.length_s - number * BLOCK_S, BLOCK_S) for number in blocks)
