"""Generated pictures on which a fast runtime is compared with fp32 before it is trusted.

They are "dead leaves": shapes of all sizes that hide each other, which have the edge and
frequency statistics of photographs. They only test a runtime; no number is fitted to them.
"""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

MIN_COSINE = 0.99
_BRIGHTNESS = (1.0, 1.0, 1.0, 1.0, 0.4, 0.1)


def probe_frames(size: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    frames = []
    for brightness in _BRIGHTNESS:
        image = Image.new("RGB", (size, size), "gray")
        draw = ImageDraw.Draw(image)
        for radius in np.sort(size / 75 / rng.uniform(0.03, 1, 300))[::-1]:
            x, y = rng.uniform(0, size, 2)
            colour = np.clip(rng.uniform(0, 255) + rng.normal(0, 30, 3), 0, 255) * brightness
            shape = draw.ellipse if rng.random() < 0.5 else draw.rectangle
            box = (x - radius, y - radius * rng.uniform(0.3, 1), x + radius, y + radius)
            shape(box, fill=tuple(colour.astype(int).tolist()))
        frames.append(np.asarray(image.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 1.5)))))
    return np.stack(frames)


def cosines(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = a.astype(np.float64), b.astype(np.float64)
    return (a * b).sum(-1) / (np.linalg.norm(a, axis=-1) * np.linalg.norm(b, axis=-1) + 1e-300)


def faithful(features: np.ndarray, exact: np.ndarray) -> bool:
    return bool(np.isfinite(features).all() and cosines(features, exact).min() >= MIN_COSINE)


def check_repeatable(first: np.ndarray, second: np.ndarray) -> None:
    """For two passes of a model over the same input."""
    if not np.isfinite(first).all():
        raise ValueError("it gives NaN or infinite features")
    if np.abs(first - second).max() > 1e-4 * np.abs(first).max():
        raise ValueError("two passes over the same input give different features")
