"""Errors that the user can mend."""

import difflib
from collections.abc import Iterable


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
