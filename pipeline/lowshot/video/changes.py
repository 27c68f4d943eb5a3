"""Telling what has changed in a recording from its sensor noise."""

import cv2
import numpy as np

SIDE = 160  # of the grey pictures that are compared
# A pixel has changed if it differs by this many times what nine in ten pixels stay below.
# Compression gives noise long tails, so the median would be a poor guide.
_NOISE_MULTIPLE = 4.5
# In grey levels: a smaller difference is always noise, and a larger one never is.
_ALWAYS_NOISE_IN_THE_DARK, _ALWAYS_NOISE, _NEVER_NOISE = 2.0, 6.0, 20.0
_DARK_SHARE = 0.08  # of the picture's brightness
_SAMPLE = (slice(2, None, 5),) * 2


class ChangeDetector:
    """Compares each picture with the last one that changed, so that slow movers add up."""

    def __init__(self, first: np.ndarray) -> None:
        self._anchor = _smooth(first)
        self._layout = _layout(self._anchor)

    def __call__(self, grey: np.ndarray) -> tuple[float, float]:
        """The share of pixels that have changed, and the mean step from the picture before.

        The step is in units of the picture's contrast. It peaks at a cut.
        """
        now = _smooth(grey)
        difference = now - self._anchor
        sample = np.sort(difference[_SAMPLE], None)
        offset = sample[len(sample) // 2]  # A camera's exposure control moves all pixels alike.
        noise = (sample[-len(sample) // 20] - sample[len(sample) // 20]) / 2
        brightness, contrast = (float(value[0, 0]) for value in cv2.meanStdDev(now))
        least = min(max(_DARK_SHARE * brightness, _ALWAYS_NOISE_IN_THE_DARK), _ALWAYS_NOISE)
        limit = max(min(_NOISE_MULTIPLE * noise, contrast, _NEVER_NOISE), least)
        changed = np.count_nonzero(np.abs(difference - offset) > limit) / difference.size
        changed = 1.0 if abs(offset) > _NEVER_NOISE else changed
        layout = _layout(now)
        step = cv2.norm(layout, self._layout, cv2.NORM_L1) / layout.size / (contrast + least)
        self._layout, self._anchor = layout, now if changed else self._anchor
        return changed, step


def _layout(picture: np.ndarray) -> np.ndarray:
    """So coarse that a cut changes it much more than any movement does."""
    return cv2.resize(picture, (10, 10), interpolation=cv2.INTER_AREA)


def _smooth(grey: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(grey.astype(np.float32), (3, 3), 0)
