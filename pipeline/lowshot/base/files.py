"""Writing files so that a reader never sees half of one, and the cache folder."""

import atexit
import errno
import glob
import hashlib
import json
import os
import shutil
import socket
import stat
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs
import psutil

from lowshot.base.errors import LowshotError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_temporary_roots: list[Path] = []


def cache_root() -> Path:
    """The folder for everything that can be made again: `LOWSHOT_CACHE`, or the user's cache."""
    named = os.environ.get("LOWSHOT_CACHE")
    return Path(named).expanduser().absolute() if named else platformdirs.user_cache_path("lowshot")


def cache_roots() -> list[Path]:
    """The cache, and then the folders for what this user may not write to it."""
    root = cache_root()
    name = hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
    return [root, platformdirs.user_cache_path("lowshot") / "beside" / name, *_temporary_roots]


def can_write(path: Path) -> bool:
    """Whether this user may create, replace and delete the file."""
    try:
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if folder.stat().st_mode & stat.S_ISVTX and path.exists():
            # In a sticky folder, such as /tmp, only a file's owner may replace it.
            return os.geteuid() in (0, path.stat().st_uid, folder.stat().st_uid)
        return folder.is_dir() and os.access(folder, os.R_OK | os.W_OK | os.X_OK)
    except OSError:
        return False


def writable_cache_path(*parts: str) -> Path:
    """A place for a file or folder in the cache or, if this user may not write there, beside it."""
    for root in cache_roots():
        if can_write(path := root.joinpath(*parts)):
            with suppress(OSError):
                make_folder(path.parent)
                return path
    # Not even the user's home is writable, as in some containers.
    _temporary_roots.append(root := Path(tempfile.mkdtemp(prefix="lowshot-")))
    atexit.register(remove, root)
    make_folder((path := root.joinpath(*parts)).parent)
    return path


def cache_path(*parts: str) -> Path:
    """Where the cache has this file or folder, or else where it can be made."""
    for root in reversed(cache_roots()):
        if os.access(path := root.joinpath(*parts), os.R_OK):
            return path
    return writable_cache_path(*parts)


def read_memo(*parts: str) -> dict[str, Any]:
    """A memo only saves time, so one that cannot be read or written is done without."""
    memo: dict[str, Any] = {}
    for root in cache_roots():
        with suppress(OSError, LowshotError, TypeError, ValueError):
            memo |= read_json(root.joinpath(*parts))
    return memo


def write_memo(memo: dict[str, Any], *parts: str) -> None:
    with suppress(OSError):
        write_text(writable_cache_path(*parts), json.dumps(memo))


def share(path: Path) -> None:
    """In a cache folder that others may write to, let them use what we add, whatever our umask."""
    with suppress(OSError):
        folder, is_folder = path.parent.stat(), path.is_dir()
        if path.parent.is_relative_to(cache_root()) and folder.st_mode & 0o022:
            path.chmod(path.stat().st_mode | folder.st_mode & (0o3777 if is_folder else 0o044))
            for inner in path.iterdir() if is_folder else ():
                share(inner)
            if path.stat().st_gid != folder.st_gid:
                os.chown(path, -1, folder.st_gid)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        share(folder)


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
    make_folder(path.parent)
    stem = f".{path.name[:80]}~"
    writer = f"{socket.gethostname()}+{os.getpid()}+{threading.get_native_id()}"
    partial = path.with_name(f"{stem}{writer}.partial")
    if path.exists():
        for left in filter(abandoned, path.parent.glob(f"{glob.escape(stem)}*.partial")):
            with suppress(OSError):  # It may be another user's.
                remove(left)
    try:
        yield partial
        if partial.is_dir():
            remove(path)
        else:
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
        share(partial)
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
    present = read_text(path).splitlines() if path.exists() else []
    write_text(path, "\n".join([*present, *(line for line in lines if line not in present), ""]))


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
