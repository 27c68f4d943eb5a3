"""Writing files so that a reader never sees half of one, and the cache folder."""

import errno
import glob
import json
import os
import shutil
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs
import psutil

from lowshot.base.errors import LowshotError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def cache_root() -> Path:
    """The folder for everything that can be made again: `LOWSHOT_CACHE`, or the user's cache."""
    named = os.environ.get("LOWSHOT_CACHE")
    return Path(named).expanduser().absolute() if named else platformdirs.user_cache_path("lowshot")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def abandoned(partial: Path) -> bool:
    """Whether a temporary file's writer ran on this machine and is gone."""
    host, _, rest = partial.name.rpartition("~")[2].partition("+")
    pid = rest.partition("+")[0]
    return host == socket.gethostname() and pid.isdigit() and not psutil.pid_exists(int(pid))


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name beside `path`, for a file or a folder, and rename it on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    stem = f".{path.name[:80]}~"
    writer = f"{socket.gethostname()}+{os.getpid()}+{threading.get_native_id()}"
    partial = path.with_name(f"{stem}{writer}.partial")
    if path.exists():
        for left in filter(abandoned, path.parent.glob(f"{glob.escape(stem)}*.partial")):
            remove(left)
    try:
        yield partial
        if partial.is_dir():
            remove(path)
        else:
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    except Exception as error:
        # Libraries that write files report a full disk in ways of their own, and name no file.
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            raise OSError(error.errno, error.strerror, str(path)) from None
        if not isinstance(error, LowshotError) and not shutil.disk_usage(path.parent).free:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path)) from None
        raise
    finally:
        remove(partial)


def check_out(out: Path, suffixes: tuple[str, ...]) -> None:
    """Before the long run, and so that a slip of the hand cannot replace another kind of file."""
    if out.is_dir():
        raise LowshotError(f"{out} is a folder. Name a file, such as {out / f'out{suffixes[0]}'}.")
    if out.exists() and out.suffix.lower() not in suffixes:
        raise LowshotError(f"{out} exists and is no {suffixes[0]} file. Choose another name.")
    out.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(out.parent, os.W_OK):
        raise LowshotError(
            f"{out.parent} cannot be written to. Choose another place for {out.name}."
        )


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def add_lines(path: Path, lines: Iterable[str]) -> None:
    """Those that the file lacks."""
    own = read_text(path).splitlines() if path.exists() else []
    write_text(path, "\n".join([*own, *(line for line in lines if line not in own), ""]))


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise LowshotError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise LowshotError(f"{path} is not valid JSON: {error}.") from None
