"""Content hashes, remembered by size and time so that unchanged files are not read again."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from lowshot.base.console import progress
from lowshot.base.files import read_memo, write_memo
from lowshot.base.threads import ordered_map


def hash_value(value: Any) -> str:
    """SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _members(folder: str | Path, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if not entry.name.startswith("."):
            if entry.is_dir(follow_symlinks=False):
                yield from _members(entry.path, f"{prefix}{entry.name}/")
            elif entry.is_file():
                yield prefix + entry.name, entry


def hash_content(path: Path) -> str:
    """SHA-256 of a file's bytes, or of the names and bytes of a folder's visible files."""
    if path.is_dir():
        return hash_value([(name, hash_content(path / name)) for name, _ in _members(path)])
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp(path: str | Path) -> str:
    """Changes whenever the content may have. ctime catches copies that keep size and mtime."""
    if os.path.isdir(path):
        return hash_value([(name, _stamp(entry.stat())) for name, entry in _members(path)])
    return _stamp(os.stat(path))


def _stamp(stat: os.stat_result) -> str:
    return f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"


def remembered_hashes(root: Path, names: Iterable[str]) -> dict[str, str]:
    """Content hashes of `root / name`. A file that cannot be read gets the empty string."""
    memo_name = f"{hash_value(str(root.resolve()))[:32]}.json"
    memo = read_memo("hashes", memo_name)

    hashes = dict.fromkeys(names, "")
    stale = {}
    for name in hashes:
        with suppress(OSError):
            now = stamp(os.path.join(root, name))
            if memo.get(name, [""])[0] == now:
                hashes[name] = memo[name][1]
            else:
                stale[name] = now

    def read(name: str) -> None:
        with suppress(OSError):
            hashes[name] = hash_content(root / name)
            memo[name] = [stale[name], hashes[name]]

    if stale:
        try:
            with progress("Hashing", len(stale), "files") as advance:
                for _ in ordered_map(read, stale):
                    advance(1)
        finally:
            write_memo(memo, "hashes", memo_name)
    return hashes


def remembered_hash(path: Path) -> str:
    path = path.resolve()
    return remembered_hashes(path.parent, [path.name])[path.name]
