"""What the datasets' downloads have in common."""

from collections.abc import Callable
from pathlib import Path

from lowshot.base.errors import LowshotError
from lowshot.base.files import read_text, write_text
from lowshot.base.web import fetch, fetch_cached
from lowshot.datasets.folder import scan_folder
from lowshot.datasets.params import DownloadParams


def annotation(url: str, params: DownloadParams, sha256: str | None = None) -> Path:
    """A dataset's list: from the folder `download.annotations` if that is set, else downloaded."""
    name = url.rpartition("/")[2]
    if params.annotations is None:
        return fetch_cached(url, params.sha256.get(name, sha256))
    if not (path := Path(params.annotations).expanduser() / name).is_file():
        raise LowshotError(f"download.annotations: {path} does not exist.")
    return path


def unpack_once(
    url: str, sha256: str, params: DownloadParams, folder: Path, unpack: Callable[[Path], None]
) -> None:
    """Download an archive, unpack it and delete it, unless all its videos are still there."""
    done, name = folder / ".unpacked", url.rpartition("/")[2]
    if done.exists() and len(scan_folder(folder)) >= int(read_text(done)):
        return
    archive = fetch(url, folder / ".archives" / name, params.sha256.get(name, sha256), copies=2.1)
    unpack(archive)
    write_text(done, str(len(scan_folder(folder))))
    archive.unlink()
