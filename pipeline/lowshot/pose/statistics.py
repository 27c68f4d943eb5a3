"""A clip's poses as a fixed number of statistics over time."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from lowshot.pose.body25 import BONES, HIP, JOINT, JOINTS, MAIN
from lowshot.pose.descriptors import DESCRIPTORS, Descriptor, held, in_torsos, mean_of, over_people

_OTHER_SIDE = [
    JOINT[{"r_": "l_", "l_": "r_"}.get(name[:2], name[:2]) + name[2:]] for name in JOINTS[:MAIN]
]
_RIGHT_LIMBS = [JOINT[f"r_{name}"] for name in ("elbow", "wrist", "knee", "ankle")]
_SPEED, _NEARNESS = 4, 5  # channels of the motion descriptor


def _series(tracks: np.ndarray, descriptor: Descriptor) -> list[np.ndarray]:
    """Kinds of quantity, each (clips, frames, people, ...)."""
    values = DESCRIPTORS[descriptor](tracks)
    if descriptor != "motion":
        return list(np.moveaxis(values, -1, 0))
    # Everyone is made right-handed: the side that moves more comes first.
    speed = np.nan_to_num(mean_of(values[..., _SPEED], 1, keep=True))
    left = (speed[..., _OTHER_SIDE] - speed)[..., _RIGHT_LIMBS].sum(-1, keepdims=True) > 0
    values = np.where(left[..., None], values[..., _OTHER_SIDE, :], values)
    points = np.where(left, in_torsos(tracks)[..., _OTHER_SIDE], in_torsos(tracks))
    first, second = np.triu_indices(MAIN, 1)
    start, end = np.transpose(BONES)
    bones = values[..., end, :2] - values[..., start, :2]
    return [
        values[..., :2],
        values[..., HIP, 2:4],
        values[..., _SPEED],
        values[..., _NEARNESS],
        np.abs(points[..., first] - points[..., second]),
        bones / (np.linalg.norm(bones, axis=-1, keepdims=True) + 1e-3),
    ]


def statistics(tracks: np.ndarray, descriptor: Descriptor) -> list[np.ndarray]:
    """(clips, dim) blocks, one for each kind of quantity and each statistic."""
    frames, blocks = tracks.shape[1], []
    waves = np.cos(np.pi * np.outer([1, 2], np.arange(frames) + 0.5) / frames) * 2 / frames
    for series in _series(tracks, descriptor):
        values = gaussian_filter1d(
            held(series.reshape(*series.shape[:3], -1)), 1, axis=1, mode="nearest"
        )
        steps = np.abs(np.diff(values, axis=1, prepend=values[:, :1]))
        changes = [values.std(1), steps.mean(1), *np.einsum("kt,ntpd->knpd", waves, values)]
        blocks += [
            over_people(summary, 1) for summary in (values.mean(1), values.min(1), values.max(1))
        ]
        # The root keeps a few large movements from hiding the small ones.
        blocks += [
            np.sign(change) * np.sqrt(np.abs(change))
            for change in (over_people(c, 1) for c in changes)
        ]
    return blocks
