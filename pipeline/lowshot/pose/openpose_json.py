"""The JSON files that OpenPose writes: one for each frame, in BODY_25 or COCO-18 order."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from lowshot.base.errors import LowshotError
from lowshot.base.files import read_json
from lowshot.pose.body25 import COCO_18, JOINTS, reordered

SUFFIX = "_keypoints.json"
_NAME = re.compile(r"(.*?)_?(\d+)(?:_keypoints)?\.json", re.IGNORECASE)
_MAX_BYTES = 16 << 20
MAX_FRAMES = 1_000_000


def holds_keypoints(path: Path) -> bool:
    return path.is_dir() and any(name.endswith(SUFFIX) for name in os.listdir(path))


def sequences_in(names: Iterable[str]) -> dict[str, dict[int, str]]:
    """File names by their video's name and their frame's number."""
    found: dict[str, dict[int, str]] = {}
    for name in names:
        if not name.startswith(".") and (match := _NAME.fullmatch(name)):
            found.setdefault(match[1], {})[int(match[2])] = name
    return found


def in_order(folder: Path, names: dict[int, str]) -> list[Path | None]:
    """A file for each frame from the first to the last, and None where one is missing."""
    first, last = min(names), max(names)
    if last - first >= MAX_FRAMES:
        raise LowshotError(
            f"{folder} numbers its frames from {first} to {last}, which is over the limit of "
            f"{MAX_FRAMES:,} frames."
        )
    return [folder / names[n] if n in names else None for n in range(first, last + 1)]


def frames_of(folder: Path) -> list[Path | None]:
    """For a folder that holds one video's keypoints."""
    sequences = sequences_in(os.listdir(folder))
    if len(sequences) != 1:
        raise LowshotError(
            f"{folder} must hold the keypoint files of one video, but has those of "
            f"{len(sequences)}."
        )
    return in_order(folder, *sequences.values())


def read_frame(path: Path | None) -> np.ndarray:
    """(people, 25, 3)"""
    people: list[np.ndarray] = []
    if path is not None:
        if path.stat().st_size > _MAX_BYTES:
            raise LowshotError(f"{path} is larger than the limit of 16 MB for one frame.")
        content = read_json(path)
        try:
            for person in content["people"]:
                numbers = person[
                    "pose_keypoints_2d" if "pose_keypoints_2d" in person else "pose_keypoints"
                ]
                points = np.array(numbers, np.float64)
                if points.shape not in ((75,), (54,), (0,)):
                    raise LowshotError(
                        f"{path}: a person has {points.size} numbers, not BODY_25's 75 or "
                        "COCO-18's 54."
                    )
                if not (np.abs(points) < np.finfo(np.float16).max).all():
                    raise ValueError
                points = points.reshape(-1, 3)
                people += (
                    [reordered(points, COCO_18)]
                    if len(points) == 18
                    else [points] * bool(len(points))
                )
        except KeyError, TypeError, ValueError, OverflowError:
            raise LowshotError(
                f"{path} is no OpenPose file: it needs `people`, each with the numbers "
                "`pose_keypoints_2d`."
            ) from None
    return np.array(people, np.float32).reshape(-1, len(JOINTS), 3)
