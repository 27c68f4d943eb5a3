"""From runs of a recording's blocks to their rows. Both engines use it."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from lowshot.base.isolation import start_ahead
from lowshot.base.threads import ordered_map, worker_count
from lowshot.datasets.clips import Clip
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.recipe import Crop, Precision
from lowshot.encoders.runtime import Runtime
from lowshot.extraction.kept import kept_runtime
from lowshot.extraction.loop import checked_row
from lowshot.extraction.recording import Recording, decoded_apart
from lowshot.extraction.scanning import BLOCK_S, CHANGED, Scan, ScannedBlock, scan_blocks
from lowshot.store.feature_file import FeatureRow
from lowshot.video.pictures import Shape
from lowshot.video.timeline import Timeline, UnusableVideoError

_MAX_SCANNERS = 16  # Each may hold 80 MB of pictures.


@dataclass(frozen=True)
class Job:
    name: str
    recording: Recording
    timeline: Timeline
    blocks: range


@dataclass
class Done:
    name: str
    footage_s: float
    cause: str = ""  # why the recording is unusable
    rows: list[tuple[Clip, dict[str, FeatureRow]]] = field(default_factory=list)
    encoded: int = 0  # frames
    scan_s: float = 0.0  # of the whole machine, as is the next
    encode_s: float = 0.0
    machines: int = 1

    def time_to_expect(self, footage_s: float, scan: Scan) -> str:
        """For so much footage, if it goes as this job did."""
        frame_s = self.encode_s / max(self.encoded, 1)
        idle, busy = (
            footage_s * (self.scan_s / self.footage_s + rate * frame_s) / self.machines
            for rate in (1 / BLOCK_S if scan.skip_still else scan.rate, scan.rate)
        )
        if duration(idle) == duration(busy):
            return f"That will take about {duration(busy)}."
        return (
            f"That will take about {duration(busy)} if something always moves, and "
            f"{duration(idle)} if nothing does."
        )


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.1f} hours"


class BlockEncoder:
    def __init__(self, pinned: PinnedModel, precision: Precision, crop: Crop, scan: Scan) -> None:
        self.pinned, self.precision, self.crop, self.scan = pinned, precision, crop, scan

    @cached_property
    def runtime(self) -> Runtime:
        return kept_runtime(self.pinned, self.precision)

    def _scan(self, size: int, job: Job) -> tuple[Job, dict[int, ScannedBlock] | str]:
        path = job.recording.path
        shape: Shape = "center" if self.crop == "center" else "square"
        call = partial(scan_blocks, path, job.timeline, self.scan, job.blocks, size, shape)
        try:
            return job, decoded_apart(path, call)
        except UnusableVideoError as error:
            return job, error.cause

    def _rows(self, block: ScannedBlock, vectors: np.ndarray, name: str) -> dict[str, FeatureRow]:
        scan, ticks_s = self.scan, (np.arange(self.scan.ticks) + 0.5) / self.scan.tick_rate
        frames = list(vectors[block.shown])
        rows = {
            "visual": checked_row(frames, scan.times_s(scan.frames), self.runtime, name),
            "changes": FeatureRow(block.changes, ticks_s, "opencv"),
        }
        if block.changes[:, CHANGED].any() or not scan.skip_still:
            rows["flow"] = FeatureRow(block.flow, ticks_s, "opencv")
        return rows

    def run(self, jobs: Iterable[Job]) -> Iterator[Done]:
        """Several jobs are scanned at once, while this thread encodes their pictures."""
        cores, scanners = worker_count(), min(worker_count(), _MAX_SCANNERS)
        start_ahead(1, scan_blocks.__module__)
        for job, blocks in ordered_map(partial(self._scan, self.runtime.size), jobs, scanners):
            recording = job.recording
            end_s = min(job.blocks.stop * BLOCK_S, recording.length_s)
            done = Done(job.name, end_s - job.blocks.start * BLOCK_S)
            if isinstance(blocks, str):
                done.cause = blocks
                yield done
                continue
            pictures = [picture for block in blocks.values() for picture in block.pictures]
            start = time.perf_counter()
            vectors, done.encoded = np.stack(list(self.runtime.encode(pictures))), len(pictures)
            # Fewer pictures than cores leave some of them idle.
            done.encode_s = (time.perf_counter() - start) * min(len(pictures) / cores, 1)
            for number, block in blocks.items():
                count, key = len(block.pictures), recording.block(number)
                done.rows.append((key, self._rows(block, vectors[:count], key.clip_id)))
                done.scan_s += block.cost_s / scanners
                vectors = vectors[count:]
            yield done
