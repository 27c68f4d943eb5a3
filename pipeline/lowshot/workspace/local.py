"""Where the videos are on this machine: a git-ignored local setting, else the param."""

import io
from pathlib import Path

from pydantic import Field
from ruamel.yaml import YAML

from lowshot.base.files import write_text
from lowshot.base.schema import Section, parse
from lowshot.datasets.params import IngestParams
from lowshot.datasets.sources import root_of
from lowshot.workspace.params import Params, read_yaml

LOCAL = "params.local.yaml"
_HEADER = "# Where each value of ingest.videos is on this machine. Set by `lowshot videos PATH`.\n"


class _Local(Section):
    # By the param's value, so that a setting for one dataset is never taken for another.
    videos: dict[str, str] = Field(default_factory=dict)


def _places(workspace: Path) -> dict[str, str]:
    path = workspace / LOCAL
    return parse(_Local, read_yaml(path), f"{LOCAL}:").videos if path.exists() else {}


def locate(videos: str, workspace: Path = Path()) -> Path:
    return workspace / Path(_places(workspace).get(videos, videos)).expanduser()


def videos_root(params: Params) -> Path:
    return root_of(locate(params.section("ingest", IngestParams).videos))


def set_place(videos: str, path: Path | None, workspace: Path = Path()) -> None:
    before = _places(workspace)
    places = {name: place for name, place in before.items() if name != videos}
    if path is not None:
        places[videos] = str(path.absolute())
    if places != before:
        text = io.StringIO()
        YAML().dump({"videos": places}, text)
        write_text(workspace / LOCAL, _HEADER + text.getvalue())
