"""Several people with BlazePose, whose own detector looks for one face.

DETR finds the people in a few key frames. Their boxes are carried to the frames between, and the
landmark network reads each box. A skeleton counts only if it fits its own box and is no copy of
another.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from PIL import Image
from scipy.optimize import linear_sum_assignment

from lowshot.encoders.catalog import PERSON_FINDER
from lowshot.encoders.pose.landmarks import Landmarks
from lowshot.encoders.runtime import open_runtime
from lowshot.pose.body25 import HIP, JOINTS, NECK
from lowshot.pose.tracking import body_size, pose_distance

_KEY_EVERY = 6  # frames
_MIN_SCORE, _MIN_PRESENCE = 0.6, 0.5
_SAME_BOX = 0.75  # overlap
_SAME_PERSON = 0.05  # of a body's size
_MARGIN = 1.3  # The network was trained on crops of 1.25 times a body's length.


def _distinct(boxes: np.ndarray) -> Iterator[np.ndarray]:
    kept: list[np.ndarray] = []
    for box in boxes:

        def overlap(other: np.ndarray, box: np.ndarray = box) -> float:
            shared = (
                (np.minimum(box[2:], other[2:]) - np.maximum(box[:2], other[:2])).clip(0).prod()
            )
            return shared / ((box[2:] - box[:2]).prod() + (other[2:] - other[:2]).prod() - shared)

        if all(overlap(other) < _SAME_BOX for other in kept):
            kept.append(box)
            yield box


def _between(first: np.ndarray, last: np.ndarray, share: float) -> list[np.ndarray]:
    """The boxes at a share of the way between two key frames. One without a match stays put."""
    sizes = np.hypot(*(first[:, 2:] - first[:, :2]).T)
    costs = np.abs(first[:, None] - last).mean(2) / sizes[:, None]
    pairs = [(i, j) for i, j in zip(*linear_sum_assignment(costs), strict=True) if costs[i, j] < 1]
    alone = [
        np.delete(boxes, [pair[side] for pair in pairs], 0)
        for side, boxes in enumerate((first, last))
    ]
    return [*(first[i] + share * (last[j] - first[i]) for i, j in pairs), *alone[0], *alone[1]]


class BlazePose:
    name = "blazepose"

    def __init__(self, people: int) -> None:
        self.finder = open_runtime(PERSON_FINDER, "fast")
        self.landmarks = Landmarks()
        self.people = people

    def _boxes(self, images: Sequence[Image.Image]) -> Iterator[np.ndarray]:
        """For each image, the largest people's (left, top, right, bottom)."""
        squares = (np.array(image.resize((self.finder.size,) * 2)) for image in images)
        for image, output in zip(images, self.finder.encode(squares), strict=True):
            found = output.reshape(-1, 5)
            found = found[np.argsort(-found[:, 0], kind="stable")]
            centres, sizes = np.hsplit(
                found[found[:, 0] > _MIN_SCORE, 1:] * np.tile(image.size, 2), 2
            )
            boxes = np.reshape(
                list(_distinct(np.c_[centres - sizes / 2, centres + sizes / 2])), (-1, 4)
            )
            yield boxes[np.argsort(-(boxes[:, 2:] - boxes[:, :2]).prod(1))[: self.people]]

    def _read(
        self, image: Image.Image, box: np.ndarray, others: list[np.ndarray]
    ) -> np.ndarray | None:
        width, height = box[2:] - box[:2]
        centre, reach = complex(*(box[:2] + box[2:]) / 2), _MARGIN * max(width, height) / 2
        low, high = box[:2] - 0.1 * max(width, height), box[2:] + 0.1 * max(width, height)

        def attempts() -> Iterator[tuple[Image.Image, complex]]:
            yield image, -1j
            # Hiding the rest of the frame parts people who touch, but may cut off a limb.
            alone = Image.new("RGB", image.size, "gray")
            corners = tuple(box.round().astype(int).tolist())
            alone.paste(image.crop(corners), corners[:2])
            yield alone, -1j
            if width > 0.8 * height:  # Perhaps lying.
                yield from ((image, side) for side in (1, -1))

        for shown, up in attempts():
            person, presence = self.landmarks(shown, centre, up * reach)
            torso = person[[NECK, HIP]]
            middle = torso[torso[:, 2] > 0, :2]
            if (
                presence > _MIN_PRESENCE
                and len(middle)
                and ((low < middle) & (middle < high)).all()
                and abs(middle[:, 0].mean() - centre.real) < 0.45 * width
                and 0.5 < body_size(person) / np.hypot(width, height) < 1.6
                and all(pose_distance(person, other) > _SAME_PERSON for other in others)
            ):
                return person
        return None

    def __call__(self, frames: np.ndarray) -> list[np.ndarray]:
        """Each frame's (people, 25, 3)."""
        images = [Image.fromarray(frame) for frame in frames]
        keys = np.unique(
            np.linspace(0, len(frames) - 1, round(len(frames) / _KEY_EVERY) + 2).round().astype(int)
        ).tolist()
        at_key = dict(zip(keys, self._boxes([images[key] for key in keys]), strict=True))
        boxes = {key: list(found) for key, found in at_key.items()}
        for first, last in pairwise(keys):
            for frame in range(first, last + 1):
                boxes[frame] = _between(
                    at_key[first], at_key[last], (frame - first) / (last - first)
                )
        found = []
        for frame, image in enumerate(images):
            people: list[np.ndarray] = []
            for box in boxes[frame]:
                if (person := self._read(image, box, people)) is not None:
                    people.append(person)
            found.append(np.reshape(people, (-1, len(JOINTS), 3)))
        return found
