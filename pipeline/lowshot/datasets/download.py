"""Filling a dataset's folder. The videos stay outside DVC; the stage's out is the manifest."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from lowshot.base.console import say
from lowshot.base.errors import LowshotError
from lowshot.base.files import write_text
from lowshot.base.schema import Count, Natural, Section
from lowshot.datasets.manifest import Manifest, read_manifest

_MARKER = ".lowshot-download"


class DownloadParams(Section):
    dataset: Literal["none", "demo"] = "none"
    clips_per_class: Annotated[Count, Field(le=1000)] = 10
    seed: Natural = 0

    @property
    def folder(self) -> str:
        return f"data/{self.dataset}"

    def serves(self, videos: str) -> bool:
        """False once `ingest.videos` names the user's own videos, which are never written to."""
        return self.dataset != "none" and Path(videos) == Path(self.folder)


def claim(folder: Path) -> bool:
    """Whether lowshot may write here: the folder was empty or absent when it first came."""
    if not (folder / _MARKER).exists():
        if folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
            return False
        write_text(folder / _MARKER, "lowshot fills this folder, and may replace what is in it.\n")
    return True


def download(params: DownloadParams, videos: str, folder: Path, out: Path) -> None:
    if not params.serves(videos):
        return Manifest().write(out)
    # A colleague who pulled the features has the manifest and no folder, and wants no download.
    with suppress(OSError, LowshotError):
        if not folder.exists() and read_manifest(out).params == params.model_dump():
            return say("Keeping the manifest. To get the videos, run `lowshot videos --download`.")
    from lowshot.datasets.demo.generate import generate_demo

    if not claim(folder):
        raise LowshotError(f"{folder} holds other files, so the demo is not written there.")
    clips = generate_demo(folder, params.clips_per_class, params.seed)
    return Manifest(params.dataset, params.model_dump(), clips).write(out)
