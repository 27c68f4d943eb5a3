"""Recordings' blocks on the machines of a Ray cluster. Rows come back to the driver's cache."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from lowshot.base.errors import LowshotError, first_line
from lowshot.base.threads import batched
from lowshot.encoders.weights import local_path, remember_place
from lowshot.extraction.block_encoder import BlockEncoder, Done, Job
from lowshot.extraction.ray_engine import cluster, workers_of


class _Worker:
    def __init__(self, encoder: BlockEncoder, place: Path | None, cores: int) -> None:
        os.environ["LOWSHOT_WORKERS"] = str(cores)
        self.encoder, self.place = encoder, place

    def run(self, jobs: list[Job]) -> list[Done] | str:
        """A fault travels as data, so that the user gets its message and not Ray's traceback."""
        if absent := [job.recording.path for job in jobs if not job.recording.path.exists()]:
            return f"a Ray worker does not see {absent[0]}. Every node needs the videos there."
        try:
            if self.place:
                remember_place(self.encoder.pinned, self.place)
            return list(self.encoder.run(jobs))
        except (LowshotError, OSError) as error:
            return str(error)


def _anywhere(job: Job) -> Job:
    return replace(job, recording=replace(job.recording, path=job.recording.path.absolute()))


def on_ray(encoder: BlockEncoder, jobs: Iterator[Job]) -> Iterator[Done]:
    pinned = encoder.pinned
    fresh = BlockEncoder(pinned, encoder.precision, encoder.crop, encoder.scan)
    with cluster() as ray:
        count, cores, gpus = workers_of(ray)
        kind = ray.remote(num_cpus=cores, num_gpus=gpus, max_restarts=3, max_task_retries=3)(
            _Worker
        )
        place = local_path(pinned) if pinned.is_local else None
        idle = [kind.remote(fresh, place, cores) for _ in range(count)]
        parts, busy = batched(map(_anywhere, jobs), cores), {}
        try:
            while True:
                while idle and (part := next(parts, None)):
                    busy[idle[-1].run.remote(part)] = idle[-1]
                    idle.pop()
                if not busy:
                    return
                (finished,), _ = ray.wait(list(busy))
                idle.append(busy.pop(finished))
                if isinstance(outcomes := ray.get(finished), str):
                    raise LowshotError(outcomes)
                yield from (replace(done, machines=count) for done in outcomes)
        except ray.exceptions.RayError as error:
            raise LowshotError(
                f"Ray failed: {first_line(error)}\nFinished work stays cached."
            ) from None
