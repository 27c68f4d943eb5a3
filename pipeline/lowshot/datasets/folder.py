"""Clips from a folder with a subfolder for each class."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import basename, splitext

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, some
from lowshot.base.sheets import clean
from lowshot.datasets.clips import Clip
from lowshot.pose.openpose_json import SUFFIX as KEYPOINTS
from lowshot.pose.openpose_json import sequences_in

_PAGED_SUFFIXES = (".tif", ".tiff", ".webp")  # a video with several pages, a picture with one
VIDEO_SUFFIXES = (
    *(".264", ".265", ".3g2", ".3gp", ".3gpp", ".amv", ".apng", ".asf", ".avi", ".cine", ".dav"),
    *(".divx", ".dv", ".dvr-ms", ".f4v", ".flv", ".gif", ".h263", ".h264", ".h265", ".hevc"),
    *(".insv", ".ivf", ".m1v", ".m2p", ".m2t", ".m2ts", ".m2v", ".m4v", ".mj2", ".mjpeg", ".mjpg"),
    *(".mkv", ".mod", ".mov", ".mp4", ".mpe", ".mpeg", ".mpg", ".mpv", ".mts", ".mxf", ".nut"),
    *(".ogm", ".ogv", ".qt", ".rm", ".rmvb", ".tod", ".ts", ".vob", ".vro", ".webm", ".wmv"),
    *(".wtv", ".xvid", ".y4m", *_PAGED_SUFFIXES),
)
_PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".pgm", ".ppm", *_PAGED_SUFFIXES)
# Notes, lists, annotations, subtitles, and what cameras and file managers write beside videos.
_SIDE_FILE_ENDINGS = (
    *(".txt", ".md", ".pdf", ".html", ".docx", ".log", "readme", "license", "licence"),
    *(".csv", ".tsv", ".xls", ".xlsx", ".ods", ".json", ".xml", ".yaml", ".yml", ".dvc"),
    *(".eaf", ".pfsx", ".boris", ".srt", ".vtt", ".ass", ".md5", ".sha256", ".labeller"),
    *(".thm", ".lrv", ".moi", ".pgi", ".cpi", ".mpl", ".bdm", ".modd", ".moff", ".xmp", ".aae"),
    *(".nfo", "thumbs.db", "desktop.ini", "icon\r", ":zone.identifier"),
)
# Left by archivers, network drives and Windows, often with copies of the videos' names.
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "#recycle", "System Volume Information"}
_FLOW = re.compile(r"flow[xyuv]?(?![a-z])")
# Beside videos, these are no class and no clip: `frames/` at the top, `thumbnails/` anywhere.
_DERIVED_FOLDER = re.compile(
    r"((raw)?frames|images|imgs?|jpe?gs?|pngs?|(.*/)?(thumb(nail)?|poster|preview|screenshot)s)/",
    re.IGNORECASE,
)
_FRAMES_ENDING = re.compile(r"[ _.-](?:frames|images)$")
_MOST_FILES_TO_OPEN = 100


def frames_in(names: Iterable[str]) -> list[str]:
    """The pictures among these names, by their numbers. Optical flow is often kept beside them."""
    pictures = (
        name
        for name in names
        if name.lower().endswith(_PICTURE_SUFFIXES) and name[0] != "." and not _FLOW.match(name)
    )
    return sorted(pictures, key=lambda name: ([int(n) for n in re.findall(r"\d+", name)], name))


@dataclass
class _Folder:
    """The names of one folder's files, by kind."""

    prefix: str  # its path from the dataset's folder, with a slash after it; or empty
    videos: list[str] = field(default_factory=list)
    pictures: list[str] = field(default_factory=list)
    keypoints: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)


def _has_pages(path: str) -> bool:
    from PIL import Image

    try:
        with Image.open(path) as image:
            return bool(getattr(image, "is_animated", False))
    except OSError, ValueError, Image.DecompressionBombError:
        return False


def _stacks(folder: str, names: list[str]) -> set[str]:
    """The files with several pages. Of very many, the first tells that they are frames."""
    paged = [name for name in names if name.lower().endswith(_PAGED_SUFFIXES)]
    if len(paged) > _MOST_FILES_TO_OPEN and not _has_pages(os.path.join(folder, paged[0])):
        return set()
    return {name for name in paged if _has_pages(os.path.join(folder, name))}


def _walk(path: str, prefix: str, ancestors: frozenset[str]) -> Iterator[_Folder]:
    real = os.path.realpath(path)
    if real in ancestors:  # A link to a folder above itself.
        return
    folder, names = _Folder(prefix), []
    for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
            continue
        if entry.is_dir():
            yield from _walk(entry.path, f"{prefix}{entry.name}/", ancestors | {real})
        else:
            names.append(entry.name)
    stacks = _stacks(path, names)
    for name in names:
        lower = name.lower()
        if lower.endswith(_PICTURE_SUFFIXES) and name not in stacks:
            folder.pictures.append(name)
        elif lower.endswith(VIDEO_SUFFIXES):
            folder.videos.append(name)
        elif lower.endswith(KEYPOINTS):
            folder.keypoints.append(name)
        elif not lower.endswith(_SIDE_FILE_ENDINGS):
            folder.unknown.append(name)
    yield folder


class _Videos:
    """Tells what was made from the dataset's videos from what is footage of its own."""

    def __init__(self, paths: list[str]) -> None:
        self.paths = paths
        self.all_in_classes = all("/" in path for path in paths)
        self._stems = {splitext(basename(path))[0] for path in paths}
        self._in_class = {(path.partition("/")[0], splitext(basename(path))[0]) for path in paths}

    def have_name(self, name: str) -> bool:
        """As a thumbnail has: `a.jpg` or `a.mp4.jpg` for `a.mp4`."""
        return name in self._stems or splitext(name)[0] in self._stems

    def gave_frames(self, folder: _Folder) -> bool:
        """As in `fall/a/`, `fall/a_frames/` or `out/fall/a/` for `fall/a.mp4`."""
        parts = folder.prefix.split("/")[:-1]
        name = _FRAMES_ENDING.sub("", parts[-1])
        stems = (name, splitext(name)[0])
        return self.have_name(name) and (
            len(parts) == 1
            or any((part, stem) in self._in_class for part in parts[:-1] for stem in stems)
        )


def _is_clip(folder: _Folder, videos: _Videos) -> bool:
    """Whether the folder is one clip, of frames or of keypoints."""
    if not folder.prefix or folder.videos:
        return False
    frames = frames_in(folder.pictures)
    if not videos.paths:
        return max(len(frames), len(folder.keypoints)) > 1
    # Beside videos, pictures may also be thumbnails, posters or frames taken from those videos.
    return (
        len(frames) > 1
        and all(re.search(r"\d", name) for name in frames[1:-1] or frames)
        and not (folder.prefix.count("/") == 1 and videos.all_in_classes)
        and not all(videos.have_name(splitext(name)[0]) for name in frames)
        and not _DERIVED_FOLDER.match(folder.prefix)
        and not videos.gave_frames(folder)
    )


def _left_out(folder: _Folder, videos: _Videos) -> Iterator[str]:
    """The pictures and keypoints of a folder that is no clip, but for the videos' side files."""
    pictures = [
        name for name in frames_in(folder.pictures) if not videos.have_name(splitext(name)[0])
    ]
    if len(pictures) > 2:
        yield f"{len(pictures)} pictures in {folder.prefix or './'}"
    else:
        yield from (folder.prefix + name for name in pictures)
    names = [basename(folder.prefix[:-1])], sequences_in(folder.keypoints)
    if folder.keypoints and not any(all(map(videos.have_name, group)) for group in names):
        yield f"{len(folder.keypoints)} keypoint files in {folder.prefix or './'}"


def class_folders(root: Path) -> list[str]:
    folders = (path.name for path in root.iterdir() if path.is_dir()) if root.is_dir() else ()
    return sorted(clean(n) for n in folders if not n.startswith(".") and n not in _SYSTEM_FOLDERS)


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def scan_folder(root: Path) -> list[Clip]:
    """A clip's label is its first folder under `root`. Clips directly in `root` have none.

    A clip is a video, a TIFF stack or a folder of frames. Where there is no video, a folder of
    keypoints is one too. Everything else is named in a message, but for known side files.
    """
    folders = list(_walk(str(root), "", frozenset()))
    videos = _Videos([folder.prefix + name for folder in folders for name in folder.videos])
    paths, left_out = list(videos.paths), list[str]()
    for folder in folders:
        if _is_clip(folder, videos):
            paths.append(folder.prefix[:-1])
        else:
            left_out += _left_out(folder, videos)
    clips = []
    for path in paths:
        if path != _printable(path):
            raise LowshotError(
                f"{root}: the name '{_printable(path)}' is not valid UTF-8. Rename the file."
            )
        label = path.partition("/")[0] if "/" in path else ""
        clips.append(Clip(clean(path), path, clean(label)))

    messages = []
    if videos.paths and (frame_folders := paths[len(videos.paths) :]):
        messages.append(
            f"beside the videos, {len(frame_folders)} folders of frames are read as clips: "
            f"{some(frame_folders, 3)}."
        )
    if left_out:
        messages.append(
            f"left out, since they are no clips of their own: {some(left_out)}. A clip of frames "
            "is a folder of numbered pictures inside its class's folder."
        )
    if unknown := [folder.prefix + name for folder in folders for name in folder.unknown]:
        suffixes = sorted({splitext(name)[1] or "no suffix" for name in unknown})
        messages.append(
            f"{len(unknown)} files are left out, since they are of no known video format "
            f"({some(suffixes, 20)}): {some(unknown)}. To read one anyway, name it in a CSV list."
        )
    filled = {clean(path.partition("/")[0]) for path in paths}
    filled |= {clean(folder.prefix.partition("/")[0]) for folder in folders if folder.keypoints}
    if paths and (empty := [name for name in class_folders(root) if name not in filled]):
        messages.append(f"no video of a known format is in the folders {some(empty)}.")
    for message in messages:
        say(_printable(f"{root}: {message}"))
    return clips
