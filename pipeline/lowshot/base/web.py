"""Downloads that resume, retry, verify and keep TLS checks on."""

import io
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import requests
import urllib3
from filelock import FileLock

from lowshot.base.console import progress, say
from lowshot.base.errors import LowshotError, first_line
from lowshot.base.files import cache_path, share
from lowshot.base.hashes import hash_content, hash_value

RETRY_WAITS_S = (0.0, 1.0, 4.0, 15.0)
_TIMEOUT_S = 60
_CHUNK = 1 << 16
_SPARE_BYTES = 100 << 20


def mirrored(url: str) -> str:
    """With `LOWSHOT_MIRROR`, https://HOST/PATH is asked of MIRROR/HOST/PATH."""
    mirror = os.environ.get("LOWSHOT_MIRROR", "").rstrip("/")
    return f"{mirror}/{url.partition('://')[2]}" if mirror else url


def require_space(folder: Path, size: float, purpose: str) -> None:
    free = shutil.disk_usage(next(p for p in (folder, *folder.parents) if p.exists())).free
    if free < size + _SPARE_BYTES:
        raise LowshotError(
            f"{purpose} needs about {(size + _SPARE_BYTES) / 1e9:.1f} GB in {folder}, but only "
            f"{free / 1e9:.1f} GB are free."
        )


class Stream(io.RawIOBase):
    """The bytes at an address, from `offset`. A dropped connection is taken up where it ended."""

    def __init__(self, url: str, offset: int = 0) -> None:
        self.url, self.offset = mirrored(url), offset
        self.size: int | None = None
        self._response: requests.Response | None = None

    def readable(self) -> bool:
        return True

    def _disconnect(self) -> None:
        if self._response is not None:
            self._response.close()
        self._response = None

    def close(self) -> None:
        self._disconnect()
        super().close()

    def _connect(self) -> requests.Response:
        headers = {"Accept-Encoding": "identity"}
        if self.offset:
            headers["Range"] = f"bytes={self.offset}-"
        self._response = response = requests.get(
            self.url, headers=headers, stream=True, timeout=_TIMEOUT_S
        )
        status = response.status_code
        if status == 416:  # All of it is here already.
            self.size = self.offset
            return response
        if 400 <= status < 500 and status not in (408, 429):
            raise LowshotError(f"cannot download {self.url}: {status} {response.reason}.")
        response.raise_for_status()
        start = self.offset if status == 206 else 0
        if length := response.headers.get("Content-Length"):
            self.size = start + int(length)
        if "text/html" in response.headers.get("Content-Type", ""):
            raise self._web_page()
        while start < self.offset:  # This server sends only whole files.
            if not (skipped := response.raw.read(min(_CHUNK, self.offset - start))):
                raise requests.ConnectionError("the file is shorter than before")
            start += len(skipped)
        return response

    def _web_page(self) -> LowshotError:
        return LowshotError(
            f"{self.url} gave a web page in place of the file. The host may have moved it, or a "
            "proxy may want a login."
        )

    def _read(self, count: int) -> bytes:
        response = self._connect() if self._response is None else self._response
        if self.offset == self.size:
            return b""
        data = response.raw.read1(count)
        if not self.offset and data.lstrip()[:14].lower().startswith((b"<!doctype html", b"<html")):
            raise self._web_page()
        if not data and self.size is not None:
            raise requests.ConnectionError("the connection closed early")
        return data

    def readinto(self, buffer: Any) -> int:
        for wait_s in (*RETRY_WAITS_S, None):
            try:
                data = self._read(len(buffer))
                break
            except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
                self._disconnect()
                if wait_s is None or isinstance(error, requests.exceptions.SSLError):
                    raise LowshotError(
                        f"cannot download {self.url}: {first_line(error)}\n"
                        "What has arrived is kept, so run again to go on."
                    ) from None
                time.sleep(wait_s)
        buffer[: len(data)] = data
        self.offset += len(data)
        return len(data)


@contextmanager
def _alone(path: Path) -> Iterator[None]:
    """Two runs that appended to one partial file would spoil it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock"), mode=0o666):
        yield


def fetch(url: str, path: Path, sha256: str | None = None, *, copies: float = 1) -> Path:
    """Download to `path` unless it is there. The disk must hold `copies` times the file's size."""
    if path.exists():
        return path
    part = path.with_name(f".{path.name}.download")
    with _alone(path):
        if path.exists():
            return path
        say(f"Downloading {mirrored(url)}")
        with part.open("ab") as file, Stream(url, start := file.tell()) as stream:
            chunk = stream.read(_CHUNK)
            require_space(path.parent, copies * (stream.size or 0) - start, path.name)
            with progress(path.name, stream.size and stream.size - start, "B") as advance:
                while chunk:
                    advance(file.write(chunk))
                    chunk = stream.read(_CHUNK)
        if sha256 and (found := hash_content(part)) != sha256.lower():
            part.unlink()
            raise LowshotError(
                f"{mirrored(url)} has the SHA-256 {found}, not the expected {sha256}. It was "
                "deleted; run again. If the host has changed the file, see download.sha256."
            )
        share(part)
        return part.rename(path)


def fetch_cached(url: str, sha256: str | None = None) -> Path:
    path = cache_path("downloads", hash_value(mirrored(url))[:16], url.rpartition("/")[2])
    return fetch(url, path, sha256)
