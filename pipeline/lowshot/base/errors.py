"""Errors that the user can mend, and how a program ends on one."""

import difflib
import gc
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class LowshotError(Exception):
    """Bad input. The message names the file or param, the cause and, where known, the mend."""


def unknown(kind: str, value: object, allowed: Iterable[str]) -> str:
    """Say that `value` is not one of `allowed`, and suggest the nearest."""
    choices = list(allowed)
    nearest = difflib.get_close_matches(str(value).lower(), choices, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return f"unknown {kind} '{value}'.{hint} Choose from: {', '.join(choices)}."


def some(items: Iterable[object], limit: int = 5) -> str:
    """The first few of a list that may be too long for a message."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def first_line(error: BaseException) -> str:
    """The gist of a library's error, which often goes on for a page."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0]


@contextmanager
def clean_exit() -> Iterator[None]:
    """End with one message and a non-zero status, not a traceback, on what is not our bug."""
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
    except KeyboardInterrupt:
        print("Interrupted. Finished work is kept.", file=sys.stderr)
        sys.exit(130)
    finally:
        gc.freeze()
