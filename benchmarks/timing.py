"""Timing a whole command."""

import os
import re
import subprocess
import sys
import tempfile
import threading
import time
import timeit
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from lowshot.base.files import write_text


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak_gb: float


def environment() -> dict[str, str]:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"}


def processor() -> str:
    import torch

    return "CUDA" if torch.cuda.is_available() else torch.backends.cpu.get_cpu_capability()


def best_of(runs: int, call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=1, repeat=runs))


def _watch(process: psutil.Process, peak: list[int], done: threading.Event) -> None:
    """The memory of a process and its children together."""
    while not done.wait(0.2):
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak[0] = max(peak[0], sum(own.memory_info().rss for own in family))


def timed(*command: object, cwd: Path | None = None) -> Timed:
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            env=environment(),
            stdout=log,
            stderr=log,
        )
        peak, done = [0], threading.Event()
        threading.Thread(target=_watch, args=(psutil.Process(process.pid), peak, done)).start()
        status, seconds = process.wait(), time.perf_counter() - start
        done.set()
        if status:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()}")
    return Timed(seconds, peak[0] / 1e9)


_tables: dict[str, str] = {}  # by their first cell


def print_table(header: list[str], rows: list[list[str]]) -> None:
    lines = [f"| {' | '.join(row)} |\n" for row in (header, *rows)]
    lines.insert(1, "|---|" + "--:|" * (len(header) - 1) + "\n")
    _tables[header[0]] = "".join(lines)
    print(_tables[header[0]], flush=True)


def write_tables(page: Path) -> None:
    """Each table so far replaces the page's table with the same first cell, or is added."""
    text = page.read_text() if page.exists() else ""
    for title, table in _tables.items():
        old = re.search(rf"(?<![^\n])\| {re.escape(title)} \|.*\n\|---.*\n(\|.*\n)*", text)
        text = text.replace(old[0], table) if old else f"{text}\n{table}"
    write_text(page, text)
