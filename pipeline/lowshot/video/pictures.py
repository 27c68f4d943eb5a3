"""From a decoded frame to the upright RGB picture that an encoder takes."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from av.video.frame import VideoFrame
from av.video.reformatter import VideoReformatter

from lowshot.video.hdr import NITS, tone_mapped

# The whole frame as a square; its central square; or its own shape, with no side above the size.
Shape = Literal["square", "center", "own"]

# The colour matrices that FFmpeg's scaler refuses, by their numbers in ITU-T H.273. Like players,
# we take BT.2020's (9) for its relatives, and the default (2) for the others.
_NEAREST_MATRIX = {3: 2, 8: 2, 10: 9, 11: 2, 12: 9, 13: 9, 14: 9, 15: 2, 16: 2, 17: 2}


@dataclass
class Resizer:
    """For the frames of one clip. Not for sharing between threads."""

    size: int
    shape: Shape = "square"
    grey: bool = False  # for a quick look: (size, size), averaged by area, with HDR left as it is
    scale: float = 1.0  # of its own shape: the video's pixels in one of ours
    _first_size: tuple[int, int] | None = None  # The first frame's, as a video may change its size.
    _reformatter: VideoReformatter = field(default_factory=VideoReformatter)

    def __call__(self, frame: VideoFrame, pixel_aspect: float = 1.0) -> np.ndarray:
        width = height = self.size
        if self.shape == "own":
            if self._first_size is None:
                shown = np.array([frame.width * pixel_aspect, frame.height])
                self.scale = max(shown.max() / self.size, 1.0)
                self._first_size = tuple((shown / self.scale).round().clip(1).astype(int).tolist())
            width, height = self._first_size
        elif self.shape == "center":
            aspect = frame.width * pixel_aspect / frame.height
            width, height = round(width * max(aspect, 1)), round(height / min(aspect, 1))
        is_hdr = frame.color_trc in NITS and not self.grey
        frame.colorspace = _NEAREST_MATRIX.get(frame.colorspace, frame.colorspace)
        # One thread: files are decoded side by side, and a thread pool would deadlock after fork.
        picture = self._reformatter.reformat(
            frame,
            width,
            height,
            "gray" if self.grey else "rgb48le" if is_hdr else "rgb24",
            interpolation="AREA" if self.grey else "BICUBIC",
            threads=1,
        ).to_ndarray()
        if is_hdr:
            picture = tone_mapped(picture, frame)
        top, left = max(height - self.size, 0) // 2, max(width - self.size, 0) // 2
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
