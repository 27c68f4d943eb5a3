"""Training an experiment's models side by side, which uses cores better than one wide model."""

import random
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import numpy as np

from lowshot.base.console import Advance, progress
from lowshot.base.threads import worker_count

_AT_ONCE = 8  # With more, the runs wait for Python's lock.


@contextmanager
def seeded_globally(seed: int | None) -> Iterator[None]:
    """Seed the global generators of Python, NumPy and PyTorch, and put them back afterwards."""
    if seed is None:
        yield
        return
    states, torch = (random.getstate(), np.random.get_state()), sys.modules.get("torch")
    with torch.random.fork_rng(devices=[]) if torch else nullcontext():
        random.seed(seed)
        np.random.seed(seed % 2**32)
        if torch:
            torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])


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


def side_by_side[T, R](
    title: str,
    fit: Callable[[T, Advance], R],
    jobs: Sequence[T],
    *,
    uses_torch: bool = True,
    together: bool = True,
) -> Iterator[R]:
    """The results of `fit(job, advance)`, in order. A run advances by shares that add up to 1.

    Runs that share a global generator must not be `together`. They run in the caller's thread,
    where a debugger finds them.
    """
    if uses_torch:
        import torch  # noqa: F401  It must be there for `seeded_globally` to seed it.
    if not (jobs and uses_torch and together):
        with progress(title, len(jobs), "") as bar:
            yield from (fit(job, lambda share: bar(share * (1 - 1e-9))) for job in jobs)
        return
    ended = threading.Event()
    with progress(title, len(jobs), "") as bar, _torch_threads(len(jobs)) as pool:

        def advance(share: float) -> None:
            if ended.is_set():  # Ctrl-C, or another run has failed.
                raise CancelledError
            bar(share * (1 - 1e-9))  # Rounding must not carry the bar past its end.

        try:
            yield from pool.map(lambda job: fit(job, advance), jobs)
        finally:
            ended.set()
            pool.shutdown(cancel_futures=True)
