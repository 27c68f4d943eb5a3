"""A clip that is stored as pictures: a folder of them, or the pages of one TIFF or WebP file."""

import functools
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import numpy as np
from av.video.frame import VideoFrame
from PIL import Image, ImageOps

from lowshot.base.hashes import stamp
from lowshot.datasets.folder import frames_in
from lowshot.video.packets import UnusableVideoError
from lowshot.video.pictures import Resizer

# Pictures carry no times. This is UCF-101's rate.
FRAME_S = 1 / 25
# FFmpeg reads only the first page of these, or none.
STACK_SUFFIXES = (".tif", ".tiff", ".webp")
# Cameras with fewer than 16 bits store them in the low bits of 16. Floats often run from 0 to 1.
_WHITES = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
_DESCRIPTION, _SUBFILE_TYPE = 270, 254  # TIFF tags

Page = tuple[Path, int]


def holds_pictures(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in STACK_SUFFIXES


def picture_files(clip: Path) -> list[Path]:
    return [clip / name for name in frames_in(os.listdir(clip))] if clip.is_dir() else [clip]


@contextmanager
def open_picture(clip: Path, file: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(file) as image:
            yield image
    except (
        OSError,
        EOFError,
        SyntaxError,
        TypeError,
        ValueError,
        Image.DecompressionBombError,
    ) as error:
        if getattr(error, "errno", None):  # The disk's fault, which may pass.
            raise
        raise UnusableVideoError(clip, f"its picture {file.name} cannot be read") from None


def is_deep(image: Image.Image) -> bool:
    """Whether it is grey with more than 8 bits, which Pillow's conversion turns white."""
    return image.mode.startswith(("I", "F"))


def _check_imagej(clip: Path, file: Path, description: str, pages: int) -> None:
    counts = {name: int(n) for name, n in re.findall(r"^(\w+)=(\d+)$", description, re.MULTILINE)}
    if counts.get("images", pages) > pages:
        cause = f"{file.name} is a stack of {counts['images']} images, but only {pages} can be read"
        raise UnusableVideoError(clip, f"{cause}. Save it as an image sequence")
    if sum(counts.get(axis, 1) > 1 for axis in ("channels", "slices", "frames")) > 1:
        cause = f"{file.name} has several channels or slices for each frame"
        raise UnusableVideoError(clip, f"{cause}. Save it with one, or as RGB")


def _page_lengths(clip: Path, file: Path) -> dict[int, float]:
    """How long each page is shown, in seconds."""
    is_stack = file.suffix.lower() in STACK_SUFFIXES
    return _stack_lengths(clip, file, stamp(file)) if is_stack else {0: FRAME_S}


@functools.lru_cache(maxsize=16)  # A list may cut hundreds of spans from one clip.
def _stack_lengths(clip: Path, file: Path, _stamp: str) -> dict[int, float]:
    """A TIFF's thumbnails are left out."""
    lengths_s = {}
    with open_picture(clip, file) as image:
        pages = getattr(image, "n_frames", 1)
        description = str(getattr(image, "tag_v2", {}).get(_DESCRIPTION, ""))
        for page in range(pages):
            image.seek(page)
            if image.format == "WEBP" and pages > 1:
                image.load()  # Only then is its duration known.
            if pages == 1 or not getattr(image, "tag_v2", {}).get(_SUBFILE_TYPE, 0) & 1:
                lengths_s[page] = image.info.get("duration", 0) / 1000 or FRAME_S
    if description.startswith("ImageJ=") and (pages > 1 or file == clip):
        _check_imagej(clip, file, description, pages)
    return lengths_s


def list_pages(clip: Path) -> tuple[list[Page], np.ndarray]:
    """The clip's frames, and how long each is shown, in seconds."""
    lengths_s = {
        (file, page): length_s
        for file in picture_files(clip)
        for page, length_s in _page_lengths(clip, file).items()
    }
    if not lengths_s:
        raise UnusableVideoError(clip, "the folder holds no pictures")
    return list(lengths_s), np.array(list(lengths_s.values()))


def _as_bytes(greys: dict[Page, np.ndarray]) -> Iterator[tuple[Page, np.ndarray]]:
    """With one scale for all frames, so that a change of brightness stays one."""
    finite = {page: np.nan_to_num(grey, posinf=0, neginf=0) for page, grey in greys.items()}
    black = min(0, *(float(grey.min()) for grey in finite.values()))
    peak = max(float(grey.max()) for grey in finite.values()) - black
    white = next((white for white in _WHITES if white >= peak), peak)
    for page, grey in finite.items():
        levels = ((grey.astype(np.float32) - black) * (255 / white)).round().astype(np.uint8)
        yield page, np.repeat(levels[..., None], 3, 2)


def read_pages(clip: Path, pages: Sequence[Page], resize: Resizer) -> list[np.ndarray]:
    pictures, greys = {}, {}
    for file, in_file in groupby(dict.fromkeys(pages), lambda page: page[0]):
        with open_picture(clip, file) as image:
            for page in in_file:
                image.seek(page[1])
                upright = ImageOps.exif_transpose(image)
                if is_deep(upright):
                    greys[page] = np.asarray(upright)
                else:
                    pixels = np.asarray(upright.convert("RGB"))
                    pictures[page] = resize(VideoFrame.from_ndarray(pixels, "rgb24"))
    for page, pixels in _as_bytes(greys) if greys else ():
        pictures[page] = resize(VideoFrame.from_ndarray(pixels, "rgb24"))
    return [pictures[page] for page in pages]
