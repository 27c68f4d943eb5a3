"""What heads see of a pose. None of it depends on the frame's size or the clip's duration.

Tracks are (clips, frames, people, 25, 3). A descriptor is (clips, frames, people, joints,
channels), with NaN where a joint is missing.
"""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from lowshot.pose.body25 import HIP, JOINT, JOINTS, MAIN, NECK

Descriptor = Literal["motion", "shand", "angles", "ratios", "coordinates"]

_SHAND_JOINTS = [joint for joint in range(MAIN) if joint not in (NECK, HIP)]
_LIMIT = 8.0  # torso lengths; beyond it a point is a fault of the pose model


def mean_of(values: np.ndarray, axis: int | tuple[int, ...], *, keep: bool = False) -> np.ndarray:
    """Of those that are not NaN. Unlike np.nanmean, it does not warn where there are none."""
    along: dict[str, Any] = {"axis": axis, "keepdims": keep}
    count = np.isfinite(values).sum(dtype=np.float32, **along)
    return np.nansum(values, **along) * (1 / np.where(count, count, np.nan))


def _points(tracks: np.ndarray) -> np.ndarray:
    """The main joints as x + iy, with y upward."""
    main = tracks[..., :MAIN, :]
    return np.where(main[..., 2] > 0, main[..., 0] - 1j * main[..., 1], complex(np.nan, np.nan))


def shand(tracks: np.ndarray) -> np.ndarray:
    """Eq. 1 to 3. With C the mid-hip, B the neck and M a joint: |CM| / |CB|, and their angle."""
    points = _points(tracks)
    from_hip = points - points[..., HIP, None]
    torso = from_hip[..., NECK, None]
    with np.errstate(invalid="ignore"):
        relative = from_hip[..., _SHAND_JOINTS] / np.where(torso == 0, np.nan, torso)
    return np.stack([np.abs(relative).clip(max=_LIMIT), np.abs(np.angle(relative))], -1)


def in_torsos(tracks: np.ndarray) -> np.ndarray:
    """Points from the clip's mean hip, in the mean length of its people's torsos."""
    points = _points(tracks)
    length = mean_of(np.abs(points[..., NECK] - points[..., HIP]), (1, 2), keep=True)
    centre = mean_of(points[..., HIP], (1, 2), keep=True)
    with np.errstate(invalid="ignore"):
        return (points - centre[..., None]) / np.where(length > 0, length, np.nan)[..., None]


def coordinates(tracks: np.ndarray) -> np.ndarray:
    points = in_torsos(tracks)
    return np.stack([points.real, points.imag], -1).clip(-_LIMIT, _LIMIT)


def motion(tracks: np.ndarray) -> np.ndarray:
    """Ours. It sees which way is up, how the body moves, and how near another person is.

    The channels: forward of and above the hip; the hip's own path; speed; the nearness of another
    person's torso; and the distance from the hip. Forward is toward the others, or else where the
    face and knees point, so the side from which an action is filmed does not matter.
    """
    points = in_torsos(tracks)
    hips = points[..., HIP, None]
    local, path = points - hips, hips - mean_of(hips, 1, keep=True)
    toward = mean_of(mean_of(hips, 2, keep=True).real - hips.real, 1, keep=True)
    front = local[..., [JOINT[name] for name in ("nose", "r_knee", "l_knee")]].real
    facing = np.nan_to_num(mean_of(front, (1, 3), keep=True))
    sign = np.where(np.where(np.abs(toward) > 0.1, toward, facing) < 0, -1, 1)

    torsos = (points[..., NECK] + points[..., HIP]) / 2
    apart = np.abs(points[:, :, :, None] - torsos[:, :, None, :, None])
    apart[:, :, np.eye(tracks.shape[2], dtype=bool)] = np.nan
    nearness = 2 * np.nan_to_num(np.exp(-apart / 1.5)).max(3)

    frames = tracks.shape[1]
    steps = np.abs(np.diff(points, axis=1, prepend=points[:, :1])) * frames / 8
    channels = [sign * local.real, local.imag, sign * path.real, path.imag]
    channels += [np.log1p(np.nan_to_num(steps)), nearness, np.abs(local)]
    stacked = np.stack(np.broadcast_arrays(*channels), -1).clip(-_LIMIT, _LIMIT)
    return np.where(np.isnan(local.real)[..., None], np.nan, stacked)


DESCRIPTORS: dict[Descriptor, Callable[[np.ndarray], np.ndarray]] = {
    "motion": motion,
    "shand": shand,
    "angles": lambda tracks: shand(tracks)[..., 1:],
    "ratios": lambda tracks: shand(tracks)[..., :1],
    "coordinates": coordinates,
}


def joint_names(count: int) -> list[str]:
    return [JOINTS[joint] for joint in (range(MAIN) if count == MAIN else _SHAND_JOINTS)]


def has_pose(tracks: np.ndarray) -> np.ndarray:
    """(clips,): whether anyone's torso was found, on which every descriptor is built."""
    points = _points(tracks)
    return (np.abs(points[..., NECK] - points[..., HIP]) > 0).any((1, 2))


def held(values: np.ndarray) -> np.ndarray:
    """Along the frames, a missing value takes the last one before it, or else the first one."""
    found = np.isfinite(values)
    frames = np.arange(values.shape[1]).reshape(-1, *[1] * (values.ndim - 2))
    last = np.maximum.accumulate(np.where(found, frames, -1), 1)
    return np.take_along_axis(values, np.where(last < 0, found.argmax(1, keepdims=True), last), 1)


def over_people(values: np.ndarray, axis: int) -> np.ndarray:
    """Their mean, and how far they differ, side by side on the last axis. Their order is lost."""
    spread = np.fmax.reduce(values, axis) - np.fmin.reduce(values, axis)
    return np.nan_to_num(np.concatenate([mean_of(values, axis), spread], -1))


def frame_features(tracks: np.ndarray, descriptor: Descriptor) -> np.ndarray:
    """(clips, frames, dim) for any head."""
    values = over_people(held(DESCRIPTORS[descriptor](tracks)), 2)
    return values.reshape(*values.shape[:2], -1).astype(np.float32)
