"""From the frames' scores to hits: each is a peak of the score, as wide as its upper half."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_FRAMES_AT_ONCE = 256  # They stay in the processor's cache.
_GROUND = 0.25  # the quantile of a recording's scores that stands for its ordinary footage
# A peak is only the shoulder of a better one, unless the score falls between them by this share of
# its height above the ground.
_LEAST_DIP = 0.25


@dataclass(frozen=True)
class Hit:
    recording: str  # from the current folder; empty for frames that were given in memory
    start_s: float
    end_s: float
    score: float  # the cosine with the sentence or clip, averaged over the hit's best window


@dataclass(frozen=True)
class Curve:
    """The scores of one recording's frames."""

    recording: str
    borders_s: np.ndarray  # (frames + 1,)
    scores: np.ndarray  # (frames,), each a mean over `width` frames
    width: int

    @cached_property
    def ground(self) -> float:
        return float(np.quantile(self.scores, _GROUND))

    def peaks(self) -> np.ndarray:
        """Of equal neighbours, as in idle footage, the first."""
        around = np.r_[-np.inf, self.scores, -np.inf]
        return np.flatnonzero((self.scores > around[:-2]) & (self.scores >= around[2:]))

    def extent(self, peak: int) -> tuple[int, int] | None:
        """The first frame and the stop. None for a shoulder."""
        height, base = self.scores[peak], self.ground
        sides = self.scores[peak::-1], self.scores[peak:]
        for side in sides:
            if higher := int((side > height).argmax()):
                base = max(base, side[:higher].min())
        is_shoulder = height <= base or height - base < _LEAST_DIP * (height - self.ground)
        if is_shoulder and height < self.scores.max():
            return None
        before, after = (int((side < (height + base) / 2).argmax()) or len(side) for side in sides)
        first = peak - max(before - 1, self.width // 2)
        stop = peak + max(after, self.width // 2 + 1)
        return max(first, 0), min(stop, len(self.scores))


def cosines(frames: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """(frames, dim) float16 and a unit vector -> (frames,). Equal frames get equal values."""
    found = np.empty(len(frames), np.float32)
    for at in range(0, len(frames), _FRAMES_AT_ONCE):
        # OpenCV turns float16 into float32 many times faster than NumPy does.
        part = cv2.add(frames[at : at + _FRAMES_AT_ONCE], 0.0, dtype=cv2.CV_32F)
        found[at : at + len(part)] = np.vecdot(part, vector) / np.sqrt(np.vecdot(part, part))
    return found


def smoothed(scores: np.ndarray, width: int) -> np.ndarray:
    """The mean of an odd number of neighbours."""
    return sliding_window_view(np.pad(scores, width // 2, "symmetric"), width).mean(1)


def best_hits(curves: Sequence[Curve], top: int) -> list[Hit]:
    """The best first. A hit that overlaps a better one is merged into it."""
    peaks = [curve.peaks() for curve in curves]
    heights = np.concatenate([c.scores[frames] for c, frames in zip(curves, peaks, strict=True)])
    owners, frames = np.repeat(range(len(curves)), list(map(len, peaks))), np.concatenate(peaks)
    taken = [np.zeros(len(curve.scores), bool) for curve in curves]
    hits: dict[int, Hit] = {}  # by the peak's number
    of_recording: dict[str, list[int]] = {}
    for number in np.argsort(-heights, kind="stable").tolist():
        curve, peak = curves[owners[number]], frames[number]
        if taken[owners[number]][peak] or not (extent := curve.extent(peak)):
            continue
        taken[owners[number]][slice(*extent)] = True
        start_s, end_s = curve.borders_s[list(extent)].round(2).tolist()
        hit = Hit(curve.recording, start_s, end_s, round(float(heights[number]), 4))
        others = of_recording.setdefault(curve.recording, [])
        if met := [n for n in others if n in hits and _overlap(hits[n], hit)]:
            parts = [hit, *(hits.pop(n) for n in met[1:]), hits[met[0]]]
            start_s, end_s = min(p.start_s for p in parts), max(p.end_s for p in parts)
            hits[met[0]] = replace(hits[met[0]], start_s=start_s, end_s=end_s)
        elif len(hits) == top:
            break
        else:
            hits[number] = hit
            others.append(number)
    return list(hits.values())


def _overlap(a: Hit, b: Hit) -> bool:
    return a.start_s < b.end_s and b.start_s < a.end_s
