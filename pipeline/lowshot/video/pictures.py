"""From a decoded frame to the square, upright RGB picture that an encoder takes."""

from dataclasses import dataclass, field

import numpy as np
from av.video.frame import VideoFrame
from av.video.reformatter import VideoReformatter


@dataclass
class Resizer:
    """Resizes frames whole, or crops their centre first. Not for sharing between threads."""

    size: int
    center_crop: bool = False
    _reformatter: VideoReformatter = field(default_factory=VideoReformatter)

    def __call__(self, frame: VideoFrame, pixel_aspect: float = 1.0) -> np.ndarray:
        width = height = self.size
        if self.center_crop:
            aspect = frame.width * pixel_aspect / frame.height
            width, height = round(width * max(aspect, 1)), round(height / min(aspect, 1))
        # One thread: files are decoded side by side, and a thread pool would deadlock after fork.
        picture = self._reformatter.reformat(
            frame, width=width, height=height, format="rgb24", interpolation="BICUBIC", threads=1
        ).to_ndarray()
        top, left = (height - self.size) // 2, (width - self.size) // 2
        return _upright(picture[top : top + self.size, left : left + self.size], frame).copy()


def _upright(picture: np.ndarray, frame: VideoFrame) -> np.ndarray:
    """Apply the display matrix, by which phones turn and mirror what they stored."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return picture
    # A stored point (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        picture, a, d = picture.swapaxes(0, 1), c, b
    return picture[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
