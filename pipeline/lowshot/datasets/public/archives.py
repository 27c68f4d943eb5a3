"""Taking files out of archives. No path in an archive is ever used: only a member's last name."""

import gzip
import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from lowshot.base.errors import LowshotError, first_line
from lowshot.base.files import atomic
from lowshot.base.web import Stream

Member = tuple[str, Iterable[bytes]]  # its last name, and its content, to be read before the next

_CHUNK = 1 << 20


def _last_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]


def plain_name(name: str, source: object) -> str:
    """For a class or clip name from a downloaded list, before it becomes part of a path."""
    if not name or name.startswith(".") or re.search(r"[/\\:\0]", name):
        raise LowshotError(f"{source} has the name '{name}', which cannot be a file's.")
    return name


def save(content: Iterable[bytes], path: Path) -> None:
    with atomic(path) as temporary, temporary.open("wb") as file:
        file.writelines(content)


def _unreadable(source: object, error: Exception) -> LowshotError:
    return LowshotError(f"cannot unpack {source}: {first_line(error)}")


def _guarded(content: Iterable[bytes], errors: Any, source: object) -> Iterator[bytes]:
    try:
        yield from content
    except errors as error:
        raise _unreadable(source, error) from None


def require_libarchive() -> Any:
    try:
        import libarchive
    except OSError, AttributeError, TypeError:
        raise LowshotError(
            "RAR archives are read with the libarchive library, which was not found. Install it "
            "(apt install libarchive13, dnf install libarchive, or conda install libarchive)."
        ) from None
    return libarchive


def rar_members(path: Path) -> Iterator[Member]:
    libarchive = require_libarchive()
    try:
        with libarchive.file_reader(str(path)) as archive:
            for entry in archive:
                name = entry.pathname
                name = _last_name(
                    name.decode(errors="replace") if isinstance(name, bytes) else name
                )
                if entry.isreg and not name.startswith("."):
                    yield name, _guarded(entry.get_blocks(_CHUNK), libarchive.ArchiveError, path)
    except libarchive.ArchiveError as error:
        raise _unreadable(path, error) from None


def zip_members(path: Path) -> Iterator[Member]:
    errors = (zipfile.BadZipFile, zlib.error, EOFError)
    try:
        with zipfile.ZipFile(path) as archive:
            for info in archive.infolist():
                if (name := _last_name(info.filename)) and not name.startswith("."):
                    with archive.open(info) as file:
                        yield name, _guarded(iter(partial(file.read, _CHUNK), b""), errors, path)
    except errors as error:
        raise _unreadable(path, error) from None


def streamed_tar_members(url: str) -> Iterator[Member]:
    """The tarball itself never touches the disk. Empty members are passed over."""
    errors = (tarfile.TarError, zlib.error, EOFError, gzip.BadGzipFile)
    try:
        with io.BufferedReader(Stream(url), _CHUNK) as stream:
            # tarfile's own decompression takes a cut stream for a whole one; gzip's does not.
            source: Any = (
                gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == b"\x1f\x8b" else stream
            )
            with tarfile.open(fileobj=source, mode="r|", bufsize=_CHUNK) as archive:
                for info in archive:
                    if info.isreg() and info.size and (file := archive.extractfile(info)):
                        content = iter(partial(file.read, _CHUNK), b"")
                        yield _last_name(info.name), _guarded(content, errors, url)
            while source.read(_CHUNK):
                pass
    except errors as error:
        raise _unreadable(url, error) from None
