"""Where the videos are on this machine: a git-ignored local setting, else the param."""

import io
import secrets
from pathlib import Path

from pydantic import Field
from ruamel.yaml import YAML

from lowshot.base.errors import LowshotError
from lowshot.base.files import write_text
from lowshot.base.schema import Section, parse
from lowshot.datasets.params import IngestParams
from lowshot.datasets.sources import root_of
from lowshot.workspace.params import Params, read_yaml
from lowshot.workspace.temporary import has_own_version, is_checked_out, real_workspace

LOCAL = "params.local.yaml"
_HEADER = "# Where each value of ingest.videos is on this machine. Set by `lowshot videos PATH`.\n"


class _Local(Section):
    # By the param's value, so that a setting for one dataset is never taken for another.
    videos: dict[str, str] = Field(default_factory=dict)


def _places(workspace: Path) -> dict[str, str]:
    path = workspace / LOCAL
    return parse(_Local, read_yaml(path), f"{LOCAL}:").videos if path.exists() else {}


def _place(videos: str, workspace: Path) -> Path:
    return workspace / Path(_places(workspace).get(videos, videos)).expanduser()


def locate(videos: str, workspace: Path = Path()) -> Path:
    if (real := real_workspace()) is None:
        return _place(videos, workspace)
    copied, place = Path(videos), _place(videos, real)
    if has_own_version(copied) or (is_checked_out(copied) and videos not in _places(real)):
        return copied
    # Git tracks this list, but the videos that it names are only beside the real one.
    if copied.is_file() and place.is_file() and copied.read_bytes() != place.read_bytes():
        raise LowshotError(
            f"{videos} has changed since this experiment was queued. Queue it again, or give each "
            "version of the list its own name."
        )
    return place


def name_for(path: Path, workspace: Path) -> str:
    """The value of ingest.videos for a dataset outside the workspace.

    It has a random part, because datasets on other branches and machines may have the same name.
    """
    for videos, place in _places(workspace).items():
        if Path(place) == path and IngestParams(videos=videos).name == path.name:
            return videos
    stem, suffix = (path.stem, path.suffix) if path.is_file() else (path.name, "")
    return f"data/{stem}-id{secrets.token_hex(3)}{suffix}"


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
