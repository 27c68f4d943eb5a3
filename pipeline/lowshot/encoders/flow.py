"""The `flow` encoder: how things move from one frame to the next, without the camera's motion.

It has no weights. The optical flow is OpenCV's Dense Inverse Search (Kroeger et al. 2016).
A frame's vector is a grid of (rightward, downward) movements, row by row, in percent of the
frame's side. One constant follows them, so that a still frame's vector is not all zero.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import cv2
import numpy as np

from lowshot.base.threads import batched, ordered_map

GRID = 16
DIM = 2 * GRID * GRID + 1
_CONSTANT = 0.01
_SIDE = 112  # Flow is computed on gray pictures of this many pixels a side.
_CONTRAST = 50.0  # Each picture gets this standard deviation, so that dark footage counts the same.
# A movement is believed only as far as it lowers the squared error of gray values by more than
# this, plus a multiple of the picture's noise.
_MIN_GAIN, _NOISE_MULTIPLE = 50.0, 2.0
_CAMERA_ROUNDS = 5
_CAMERA_STRIDE = 4

_PIXELS = np.dstack(np.meshgrid(*[np.arange(_SIDE, dtype=np.float32)] * 2))
# (1, x, y) of each pixel, with x and y from -0.5 to 0.5: the terms of an affine motion.
_AFFINE_TERMS = np.dstack([np.ones((_SIDE, _SIDE), np.float32), (_PIXELS + 0.5) / _SIDE - 0.5])


def gray_picture(frame: np.ndarray) -> np.ndarray:
    """An RGB uint8 frame of any size -> the small, smoothed picture that flow is computed on."""
    gray = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32)
    small = cv2.GaussianBlur(_shrunk(gray, _SIDE), (0, 0), 1.0)
    return ((small - small.mean()) * (_CONTRAST / (small.std() + 1)) + 128).clip(0, 255)


def _shrunk(picture: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)


def _camera_motion(flow: np.ndarray) -> np.ndarray:
    """The affine motion (pan, zoom and roll) of most pixels, by reweighted least squares."""
    sample = slice(_CAMERA_STRIDE // 2, None, _CAMERA_STRIDE)
    terms, seen = _AFFINE_TERMS[sample, sample].reshape(-1, 3), flow[sample, sample].reshape(-1, 2)
    residuals = seen - np.median(seen, 0)
    for _ in range(_CAMERA_ROUNDS):
        squared = np.square(residuals).sum(1)
        weighted = terms.T / np.square(1 + squared / (np.median(squared) + 1e-3))
        affine = np.linalg.solve(weighted @ terms, weighted @ seen)
        residuals = seen - terms @ affine
    return _AFFINE_TERMS @ affine


def _mismatch(before: np.ndarray, after: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """The local squared error that remains if `flow` is how the picture moved."""
    x, y = cv2.split(_PIXELS + flow)
    moved_back = cv2.remap(after, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return cv2.GaussianBlur(np.square(moved_back - before), (0, 0), 2.0)


def still_vector() -> np.ndarray:
    """The vector of a frame in which nothing moves."""
    return np.append(np.zeros(DIM - 1), _CONSTANT).astype(np.float32)


def pair_vector(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """(DIM,) for two results of `gray_picture`."""
    vector = still_vector()
    if np.array_equal(before, after):
        return vector
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(0)
    search.setVariationalRefinementIterations(2)
    flow = search.calc(before.astype(np.uint8), after.astype(np.uint8), None)  # type: ignore[call-overload]
    camera = _camera_motion(flow)
    by_camera, by_flow = _mismatch(before, after, camera), _mismatch(before, after, flow)
    noise = np.median(by_flow[::_CAMERA_STRIDE, ::_CAMERA_STRIDE])
    belief = ((by_camera - by_flow) / (by_camera + _MIN_GAIN + _NOISE_MULTIPLE * noise)).clip(0)
    vector[:-1] = _shrunk((flow - camera) * belief[..., None], GRID).ravel() * (100 / _SIDE)
    return vector


def flow_vectors(frames: Iterable[np.ndarray]) -> np.ndarray:
    """(frames, DIM) for a run of RGB frames. The last frame repeats the movement before it."""
    vectors = [pair_vector(*pair) for pair in pairwise(map(gray_picture, frames))]
    return np.stack([*vectors, vectors[-1] if vectors else still_vector()])


class FlowRuntime:
    # The size is that of most encoders, so that one decoding can serve both.
    name, size, gflops = "opencv-dis", 224, 0.0

    def __init__(self, frames: int) -> None:
        self.frames = frames

    def encode(self, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        for vectors in ordered_map(flow_vectors, batched(frames, self.frames)):
            yield from vectors
