"""Stages that `dvc exp run --temp` or `--queue` runs in a temporary copy of the workspace.

The copy holds only what git and DVC track. Everything else is taken from the real workspace.
"""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from lowshot.base.errors import LowshotError
from lowshot.base.files import remove, write_text


def real_workspace() -> Path | None:
    """The workspace that this process runs in a copy of, if it does. DVC_ROOT is set by DVC."""
    if (root := os.environ.get("DVC_ROOT")) and Path.cwd().is_relative_to(
        Path(root, ".dvc", "tmp").resolve()
    ):
        return Path(root)
    return None


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)


def _link(path: Path, real: Path) -> None:
    if not os.path.lexists(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(real)
    elif path.is_dir() and real.is_dir() and not path.is_symlink():  # Git may track a part of it.
        for child in real.iterdir():
            _link(path / child.name, child)


def link_untracked(params: Mapping[str, Any]) -> None:
    """Link the files that params name and the copy lacks, such as local models and keypoints."""
    if (real := real_workspace()) is None:
        return
    ingest = params.get("ingest")
    videos = Path(str(ingest.get("videos")) if isinstance(ingest, Mapping) else "")
    for path in map(Path, _texts(params)):
        # `locate` finds the videos.
        if path.is_absolute() or videos.is_relative_to(path) or not os.path.exists(real / path):
            continue
        if ".." in path.parts:
            raise LowshotError(
                f"params.yaml: an experiment in a temporary folder cannot reach {path}. Give its "
                f"absolute path, {(real / path).resolve()}."
            )
        if not (is_checked_out(path) or has_own_version(path)):
            _link(path, real / path)


def _has_sibling(path: Path, suffix: str) -> bool:
    """Whether it, or a folder that it is in, has a file of the same name and this suffix."""
    folders = (path, *path.parents[:-1])
    return any(folder.exists() and Path(f"{folder}{suffix}").exists() for folder in folders)


def is_checked_out(path: Path) -> bool:
    """Whether DVC has put it into the copy, as it does after `dvc add`."""
    return _has_sibling(path, ".dvc")


def has_own_version(path: Path) -> bool:
    return _has_sibling(path, ".own")


def start_own_version(folder: Path) -> None:
    """From now on, the experiment uses a folder of its own in place of the real workspace's."""
    is_inside = folder.resolve().is_relative_to(Path.cwd())  # Git may track a link to a disk.
    if is_inside and not (is_checked_out(folder) or has_own_version(folder)):
        remove(folder)  # It holds only links to the real workspace.
    folder.mkdir(parents=True, exist_ok=True)
    write_text(Path(f"{folder}.own"), "")
