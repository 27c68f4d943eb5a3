"""OpenPose's BODY_25 order. A joint is (x, y, confidence) in pixels, and zeros if it is missing."""

import numpy as np

JOINTS = (
    *("nose", "neck", "r_shoulder", "r_elbow", "r_wrist", "l_shoulder", "l_elbow", "l_wrist"),
    *("mid_hip", "r_hip", "r_knee", "r_ankle", "l_hip", "l_knee", "l_ankle"),
    *("r_eye", "l_eye", "r_ear", "l_ear"),
    *("l_big_toe", "l_small_toe", "l_heel", "r_big_toe", "r_small_toe", "r_heel"),
)
JOINT = {name: number for number, name in enumerate(JOINTS)}
NECK, HIP = JOINT["neck"], JOINT["mid_hip"]
MAIN = 15  # The first joints, without the face and feet.
BONES = (
    *((0, 1), (1, 2), (2, 3), (3, 4), (1, 5), (5, 6), (6, 7)),
    *((1, 8), (8, 9), (9, 10), (10, 11), (8, 12), (12, 13), (13, 14)),
)
# The confidence of a joint that was interpolated. Found ones are above it.
FILLED = 2.0**-10

# For each of our joints, the joints of another order that it lies midway between.
COCO_18 = (
    *((n,) for n in range(8)),
    (8, 11),
    *((n,) for n in range(8, 18)),
    *[()] * 6,
)
BLAZEPOSE = (
    *((0,), (11, 12), (12,), (14,), (16,), (11,), (13,), (15,)),
    *((23, 24), (24,), (26,), (28,), (23,), (25,), (27,)),
    *((5,), (2,), (8,), (7,), (31,), (), (29,), (32,), (), (30,)),
)


def reordered(points: np.ndarray, order: tuple[tuple[int, ...], ...]) -> np.ndarray:
    """One person's (joints, 3) in another order -> (25, 3)."""
    out = np.zeros((len(JOINTS), 3), np.float32)
    for joint, sources in enumerate(order):
        if sources and (parts := points[list(sources)])[:, 2].min() > 0:
            out[joint] = *parts[:, :2].mean(0), parts[:, 2].min()
    return out


def as_tracks(rows: np.ndarray) -> np.ndarray:
    """A pose file's (..., frames, people x 75) -> (..., frames, people, 25, 3)"""
    return rows.reshape(*rows.shape[:-1], -1, len(JOINTS), 3)


def people_found(tracks: np.ndarray) -> np.ndarray:
    """(..., frames): how many people were found, not interpolated."""
    return (tracks[..., 2] > FILLED).any(-1).sum(-1)
