"""The `download` and `ingest` sections."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from lowshot.base.schema import Count, Natural, Section

Embed = Literal["names", "tags"]


class IngestParams(Section):
    videos: str
    group_pattern: str | None = None

    @property
    def name(self) -> str:
        """The dataset's name, without a path or the random part that `lowshot preset` adds."""
        return re.sub(r"-id[0-9a-f]{6}(?=(\.\w+)?$)", "", Path(self.videos).name)


class DownloadParams(Section):
    dataset: Literal["none", "demo", "hmdb51", "ucf101", "kinetics", "hvu-ld"] = "none"
    clips_per_class: Annotated[Count, Field(le=1000)] | None = None  # demo, hvu-ld
    seed: Natural = 0  # demo, hvu-ld
    official_split: Literal[1, 2, 3] | None = None  # hmdb51, ucf101
    subset: Literal[100, 400] = 100  # kinetics
    classes: Annotated[list[Count], Field(min_length=3, max_length=3)] = Field(default=[64, 12, 24])
    encoder: str = "fasttext"  # hvu-ld, as are `classes` and `embed`
    embed: Embed = "names"
    annotations: str | None = None  # a folder with the lists that would be downloaded
    sha256: dict[str, Annotated[str, Field(pattern="^[0-9a-fA-F]{64}$")]] = Field(default={})

    @property
    def per_class(self) -> int:
        return self.clips_per_class or (10 if self.dataset == "demo" else 100)

    def serves(self, videos: str) -> bool:
        """False once `ingest.videos` names the user's own videos, which are never written to."""
        return self.dataset != "none" and Path(videos) == Path("data", self.dataset)
