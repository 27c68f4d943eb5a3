"""Calling functions in processes of their own, so that a crash or a hang costs only that call."""

import atexit
import importlib
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from lowshot.base.threads import end_with_parent


class CrashError(Exception):
    """The process ended, or was ended, before it answered."""

    def __init__(self, *, hung: bool) -> None:
        super().__init__()
        self.hung = hung


def serve(module: str) -> None:
    """Pickles pass only through the pipes between a process and its own child."""
    end_with_parent()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Nothing that a library prints may get into them.
    importlib.import_module(module)
    with suppress(EOFError, BrokenPipeError):
        while True:
            folder, call = pickle.load(sys.stdin.buffer)
            try:
                os.chdir(folder)
                answer = True, call()
            except Exception as error:
                answer = False, error
            pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()


def _start(module: str = __name__) -> subprocess.Popen[bytes]:
    source = str(Path(__file__).resolve().parents[2])
    code = f"import sys; sys.path.insert(0, {source!r}); from {__name__} import serve; "
    code += f"serve({module!r})"
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", code],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,  # Ctrl-C is for the parent, and must not look like a crash.
    )
    if sys.platform == "linux" and process.stdout:
        import fcntl

        with suppress(OSError):  # With fewer reads, readers take the GIL less often.
            fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, 256 << 10)
    return process


_idle: queue.LifoQueue[subprocess.Popen[bytes]] = queue.LifoQueue()


def start_ahead(count: int, module: str) -> None:
    """Have `count` idle processes, which import `module` while the caller does other work."""
    for _ in range(count - _idle.qsize()):
        _idle.put(_start(module))


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with suppress(OSError, ValueError):
        process.communicate()


@atexit.register
def _end_idle() -> None:
    while not _idle.empty():
        _end(_idle.get())


def _forget() -> None:
    global _idle
    _idle = queue.LifoQueue()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)


def _ask(
    process: subprocess.Popen[bytes], call: Callable[[], Any], limit_s: float
) -> tuple[bool, Any]:
    assert process.stdin is not None
    assert process.stdout is not None
    hung = threading.Event()

    def give_up() -> None:
        hung.set()
        process.kill()

    (timer := threading.Timer(limit_s, give_up)).daemon = True
    timer.start()
    try:
        pickle.dump((os.getcwd(), call), process.stdin)
        process.stdin.flush()
        answer = pickle.load(process.stdout)
    except EOFError, BrokenPipeError, pickle.UnpicklingError:
        _end(process)
        raise CrashError(hung=hung.is_set()) from None
    finally:
        timer.cancel()
    _idle.put(process)
    return answer


def isolated[R](call: Callable[[], R], limit_s: float) -> R:
    """`call()` in an idle process. A crash, which may not be its own, is tried again."""
    try:
        process = _idle.get_nowait()
    except queue.Empty:
        process = _start()
    try:
        worked, value = _ask(process, call, limit_s)
    except CrashError as error:
        if error.hung:
            raise
        worked, value = _ask(_start(), call, limit_s)
    if not worked:
        raise value
    return value
