"""From HDR, which many phones record by default, to the ordinary pictures that encoders know.

Read as they are, HDR frames are grey and flat. The curves are those of ITU-R BT.2100. FFmpeg's own
conversion is not used: it clips highlights, and darkens a file that names its mastering display.
"""

import numpy as np
from av.video.frame import VideoFrame
from av.video.reformatter import ColorPrimaries, ColorTrc

_WHITE_NITS = 203  # BT.2408
_KNEE = 0.7  # Above this share of white, light is compressed so that highlights keep their detail.
_LUMA = np.array([0.2627, 0.6780, 0.0593], np.float32)
_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def _pq_nits(signal: np.ndarray) -> np.ndarray:
    root = signal ** (1 / 78.84375)
    return 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593018)


def _hlg_nits(signal: np.ndarray) -> np.ndarray:
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(signal <= 0.5, signal**2 / 3, bright)
    return 1000 * (scene @ _LUMA)[..., None] ** 0.2 * scene


NITS = {int(ColorTrc.SMPTE2084): _pq_nits, int(ColorTrc.ARIB_STD_B67): _hlg_nits}


def tone_mapped(picture: np.ndarray, frame: VideoFrame) -> np.ndarray:
    """An HDR frame's uint16 RGB as uint8 BT.709."""
    light = NITS[frame.color_trc](picture / np.float32(65535)) / _WHITE_NITS
    if frame.color_primaries != ColorPrimaries.BT709:
        light = (light @ _TO_BT709.T).clip(0)
    over = (light - _KNEE).clip(0)
    light += over / (1 + over / (1 - _KNEE)) - over
    return (255 * light ** (1 / 2.4)).round().astype(np.uint8)
