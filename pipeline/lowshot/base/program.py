"""How a command or a stage ends: with one message and a non-zero status, if it is not our bug."""

import gc
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType

from lowshot.base.errors import LowshotError


def quiet_on_interrupt() -> None:
    """After Ctrl-C no traceback is shown, even if a library has turned it into another error."""

    def report(_: type[BaseException], __: BaseException, ___: TracebackType | None) -> None:
        print("Interrupted. Finished work is kept.", file=sys.stderr)

    def interrupt(*_: object) -> None:
        sys.excepthook, sys.unraisablehook = report, lambda _: None
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)


@contextmanager
def clean_exit() -> Iterator[None]:
    quiet_on_interrupt()
    # Importing PyTorch makes a million lasting objects. Searching them for cycles, again and again
    # and once more at exit, takes seconds.
    gc.set_threshold(100_000)
    try:
        yield
    except LowshotError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {where}{error.strerror or error}")
    finally:
        gc.freeze()
