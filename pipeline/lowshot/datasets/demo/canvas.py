"""A camera, and solid shapes drawn through it from far to near."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from lowshot.datasets.demo.body import rotation

WIDTH, HEIGHT = 320, 240
OVERSAMPLE = 2  # Pillow draws without anti-aliasing.

Colour = tuple[int, ...]


def shade(colour: Sequence[float], factor: float) -> Colour:
    return tuple(min(int(channel * factor), 255) for channel in colour)


@dataclass(frozen=True)
class Camera:
    turn: float
    tilt: float
    distance: float
    shift: float

    def project(self, points: Any) -> np.ndarray:
        """(n, 3) metres -> (n, 3): x and y in pixels, and the pixels a metre at that depth."""
        view = (np.asarray(points) - (0, 0.95, 0)) @ (
            rotation(0, self.tilt) @ rotation(1, self.turn)
        ).T
        scale = 1.5 * HEIGHT / (self.distance - view[:, 2])
        x, y = WIDTH / 2 + (view[:, 0] + self.shift) * scale, HEIGHT / 2 - view[:, 1] * scale
        return np.stack([x, y, scale], 1)

    @property
    def horizon(self) -> float:
        """The pixel row at which the ground meets the backdrop, 5 m behind the action."""
        return float(self.project([rotation(1, -self.turn) @ (0, 0, -5)])[0, 1])


class Canvas:
    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        self._shapes: list[tuple[float, list[list[float]], float, Colour, bool]] = []

    def add(self, points: Any, radius: float, colour: Colour, *, filled: bool = False) -> None:
        """A ball at one point, or a tube through several, with its inside if `filled`."""
        seen = (self.camera.project(points) * OVERSAMPLE).tolist()
        scale = sum(point[2] for point in seen) / len(seen)
        self._shapes.append((scale, [point[:2] for point in seen], radius * scale, colour, filled))

    def paint(self, image: Image.Image) -> None:
        draw = ImageDraw.Draw(image)
        for _, points, radius, colour, filled in sorted(self._shapes, key=lambda shape: shape[0]):
            for r, ink in ((radius + 1, shade(colour, 0.6)), (radius - 0.5, colour)):
                if filled:
                    draw.polygon(points, ink)
                draw.line(points + points[:1] * filled, ink, max(round(2 * r), 1))
                for point in points:
                    draw.circle(point, max(r, 0.5), ink)
