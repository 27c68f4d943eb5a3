"""Training an experiment's models side by side, which uses cores better than one wide model."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from lowshot.base.console import Advance, progress
from lowshot.base.threads import worker_count

T = TypeVar("T")
R = TypeVar("R")

_AT_ONCE = 8  # With more, the runs wait for Python's lock.


@contextmanager
def _torch_threads(jobs: int) -> Iterator[ThreadPoolExecutor]:
    import torch

    before = torch.get_num_threads()
    cores = min(before, worker_count())
    runs = min(jobs, cores, _AT_ONCE)

    def prepare() -> None:
        # Adam's moments decay into denormal numbers, which are many times slower to compute with.
        torch.set_flush_denormal(True)
        torch.set_num_threads(cores // runs)

    try:
        with ThreadPoolExecutor(runs, initializer=prepare) as pool:
            yield pool
    finally:
        torch.set_num_threads(before)


def side_by_side(
    title: str, fit: Callable[[T, Advance], R], jobs: Sequence[T], *, uses_torch: bool = True
) -> Iterator[R]:
    """The results of `fit(job, advance)`, in order. A run advances by shares that add up to 1."""
    if not jobs:
        return
    ended = threading.Event()
    threads = _torch_threads(len(jobs)) if uses_torch else ThreadPoolExecutor(1)
    with progress(title, len(jobs), "") as bar, threads as pool:

        def advance(share: float) -> None:
            if ended.is_set():  # Ctrl-C, or another run has failed.
                raise CancelledError
            bar(share * (1 - 1e-9))  # Rounding must not carry the bar past its end.

        try:
            yield from pool.map(lambda job: fit(job, advance), jobs)
        finally:
            ended.set()
            pool.shutdown(cancel_futures=True)
