"""Small pictures of clips, for the page."""

import io
from pathlib import Path

from PIL import Image

from lowshot.datasets.clips import Clip
from lowshot.video.sampling import sample_clip
from lowshot.video.timeline import UnusableVideoError

_SIDE, _HEIGHT = 240, 84


def thumbnail(root: Path, clip: Clip, frames: int = 1) -> bytes:
    """A JPEG of evenly spaced frames side by side. Empty if the clip cannot be read."""
    try:
        sample = sample_clip(
            root / clip.path, frames, _SIDE, start_s=clip.start_s, end_s=clip.end_s, shape="own"
        )
    except UnusableVideoError:
        return b""
    _, height, width, _ = sample.frames.shape
    strip = Image.fromarray(sample.frames.swapaxes(0, 1).reshape(height, -1, 3))
    jpeg = io.BytesIO()
    strip.resize((max(frames * width * _HEIGHT // height, 1), _HEIGHT)).save(
        jpeg, "JPEG", quality=75
    )
    return jpeg.getvalue()
