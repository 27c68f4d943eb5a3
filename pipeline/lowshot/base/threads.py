"""Running work ahead of its consumer, in order and in bounded memory."""

import itertools
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from lowshot.base.errors import LowshotError


def count_setting(name: str, default: int) -> int:
    """A positive number from the environment. These change speed, so they are not params."""
    value = os.environ.get(name, "")
    if value and not (value.isdecimal() and int(value) > 0):
        raise LowshotError(f"{name} is '{value}', but must be a whole number above 0.")
    return int(value) if value else default


def worker_count() -> int:
    return count_setting("LOWSHOT_WORKERS", os.process_cpu_count() or 1)


def ordered_map[T, R](
    function: Callable[[T], R], items: Iterable[T], workers: int | None = None
) -> Iterator[R]:
    """`map` on threads, with at most two results a thread waiting to be taken."""
    workers = workers or worker_count()
    pool = ThreadPoolExecutor(workers)
    try:
        yield from pool.map(function, items, buffersize=2 * workers)
    finally:
        pool.shutdown(cancel_futures=True)


def batched[T](items: Iterable[T], size: int) -> Iterator[list[T]]:
    """In lists, which unlike tuples can index an array's rows."""
    return map(list, itertools.batched(items, size, strict=False))


def end_with_parent() -> None:
    """Exit once the parent is gone, so that a killed run leaves nothing working beside the next."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
