"""Messages and progress bars. Both go to standard error, which leaves standard output to data."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[float], object]
# tqdm's own lock is shared between processes, which starts one more process to watch over it.
_BARS_LOCK = threading.RLock()


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(title: str, total: int | None, unit: str) -> Iterator[Advance]:
    """A bar with rate and time left, shown once the work takes a while. Yields `advance(n)`.

    Without a unit, it shows no count.
    """
    from tqdm import tqdm

    tqdm.set_lock(_BARS_LOCK)
    # In a log, each refresh is another line.
    pause_s = 0.2 if sys.stderr.isatty() else 20.0
    with tqdm(
        desc=title,
        total=total,
        unit=unit if unit == "B" else f" {unit}",
        unit_scale=unit == "B",
        bar_format="{l_bar}{bar}| [{elapsed}<{remaining}]" if not unit else None,
        delay=1.0,
        mininterval=pause_s,
        maxinterval=max(pause_s, 10.0),
        smoothing=0.05,
    ) as bar:
        yield bar.update
