"""Running work ahead of its consumer, in order and in bounded memory."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from lowshot.base.errors import LowshotError

T = TypeVar("T")
R = TypeVar("R")


def count_setting(name: str, default: int) -> int:
    """A positive number from the environment. These change speed, so they are not params."""
    value = os.environ.get(name, "")
    if value and not (value.isdecimal() and int(value) > 0):
        raise LowshotError(f"{name} is '{value}', but must be a whole number above 0.")
    return int(value) if value else default


def worker_count() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return count_setting("LOWSHOT_WORKERS", len(affinity(0)) if affinity else os.cpu_count() or 1)


def ordered_map(
    function: Callable[[T], R], items: Iterable[T], workers: int | None = None
) -> Iterator[R]:
    """`map` on threads, with at most two results a thread waiting to be taken."""
    workers = workers or worker_count()
    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def end_with_parent() -> None:
    """Exit once the parent is gone, so that a killed run leaves nothing working beside the next."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
