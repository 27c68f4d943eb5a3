"""Filling a dataset's folder. The videos stay outside DVC; the stage's out is the manifest."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from lowshot.base.console import say
from lowshot.base.errors import LowshotError
from lowshot.base.files import write_text
from lowshot.datasets.clips import Clip
from lowshot.datasets.demo.drawn import demo_clips
from lowshot.datasets.manifest import Manifest, is_current
from lowshot.datasets.params import DownloadParams
from lowshot.datasets.public import hmdb51, kinetics, ucf101, youtube

_MARKER = ".lowshot-download"
_LOCK = ".lock"  # Queued experiments run side by side, and fill the same folder.
_DOWNLOADERS: dict[str, Callable[[Manifest, DownloadParams, Path], None]] = {
    "hmdb51": hmdb51.download,
    "ucf101": ucf101.download,
    "kinetics": kinetics.download,
    "hvu-ld": youtube.download,
}


def claim(folder: Path) -> bool:
    """Whether lowshot may write here: the folder was empty or absent when it first came."""
    if not (folder / _MARKER).exists():
        if folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
            return False
        write_text(folder / _MARKER, "lowshot fills this folder, and may replace what is in it.\n")
    return True


def draw_demo(folder: Path, params: DownloadParams) -> list[Clip]:
    if not claim(folder):
        raise LowshotError(f"{folder} holds other files, so the demo is not written there.")
    with FileLock(folder / _LOCK):
        return demo_clips(folder, params)


def download(selection: Manifest, params: DownloadParams, folder: Path, out: Path) -> None:
    if selection.dataset == "none":
        selection.write(out)
    elif not folder.exists() and is_current(out, selection.made_from):
        # A colleague who pulled the features has the manifest and no folder, and wants no download.
        say("Keeping the manifest. To get the videos, run `lowshot videos --download`.")
    elif selection.dataset == "demo":
        # Without their hashes, which depend on the machine's video encoder.
        clips = [replace(clip, sha256="") for clip in draw_demo(folder, params)]
        replace(selection, clips=clips).write(out)
    else:
        if claim(folder):
            with FileLock(folder / _LOCK):
                _DOWNLOADERS[selection.dataset](selection, params, folder)
        else:
            say(f"Using the copy of {selection.dataset} in {folder} as it is.")
        selection.write(out)
