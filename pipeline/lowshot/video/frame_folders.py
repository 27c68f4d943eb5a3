"""A clip that is stored as a folder of pictures."""

from pathlib import Path

import numpy as np
from av.video.frame import VideoFrame
from PIL import Image, ImageOps

from lowshot.video.pictures import Resizer
from lowshot.video.timeline import UnusableVideoError

# Pictures carry no times. This is UCF-101's rate.
FRAME_S = 1 / 25


def read_picture(path: Path, resize: Resizer) -> np.ndarray:
    try:
        with Image.open(path) as image:
            pixels = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
    except (OSError, Image.DecompressionBombError):
        raise UnusableVideoError(path.parent, f"its picture {path.name} cannot be read") from None
    return resize(VideoFrame.from_ndarray(pixels, "rgb24"))
