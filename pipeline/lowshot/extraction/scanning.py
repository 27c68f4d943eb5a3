"""One pass over part of a recording: what changes, how it moves, and which frames to encode.

A recording is looked at in ticks, several for each frame that the large encoder may see. It is cut
into blocks of 30 s, and a block's result depends on its own frames and on the tick before it alone.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import av
import cv2
import numpy as np

from lowshot.encoders.flow import gray_picture, pair_vector, still_vector
from lowshot.video.changes import SIDE, ChangeDetector
from lowshot.video.pictures import Resizer, Shape
from lowshot.video.stream import stream_frames
from lowshot.video.timeline import Timeline

BLOCK_S = 30
# Part of every cache key. Raise it when a change gives other numbers.
SCAN_VERSION = 2
# The columns of a block's `changes`: see ChangeDetector, and the states below.
CHANGED, STEP, STATE = range(3)
# A tick shows no picture, a new frame, or the same frame again in a video with few frames a second.
ABSENT, NEW, REPEATED = range(3)
_MAX_SIDE = 2048
_SKIP_ABOVE = 4  # frames a tick; decoding is most of the work for idle footage

Region = tuple[float, float, float, float]  # left, top, right and bottom, from 0 to 1


@dataclass(frozen=True)
class Scan:
    rate: float = 1.5  # frames a second for the large encoder
    region: Region | None = None
    skip_still: bool = True

    @property
    def frames(self) -> int:
        """In a block."""
        return max(round(self.rate * BLOCK_S), 1)

    @property
    def ticks_per_frame(self) -> int:
        """For 6 to 12 ticks a second, unless the rate itself is higher."""
        rate = self.frames / BLOCK_S
        return max(int(np.ceil(6 / rate)), min(int(12 / rate), 4))

    @property
    def ticks(self) -> int:
        return self.frames * self.ticks_per_frame

    @property
    def tick_rate(self) -> float:
        return self.ticks / BLOCK_S

    def times_s(self, frames: int) -> np.ndarray:
        """Of the first so many frames, from the start of a block."""
        step = self.ticks_per_frame
        return (np.arange(frames) * step + step // 2 + 0.5) / self.tick_rate


@dataclass
class ScannedBlock:
    changes: np.ndarray  # (ticks, 3)
    flow: np.ndarray  # (ticks, dim): the movement from the tick before
    shown: np.ndarray  # (frames,): which of the pictures stands for each frame
    pictures: list[np.ndarray]
    cost_s: float = 0.0  # of one core


def _empty_block(scan: Scan, *pictures: np.ndarray) -> ScannedBlock:
    return ScannedBlock(
        np.zeros((scan.ticks, 3), np.float16),
        np.tile(still_vector().astype(np.float16), (scan.ticks, 1)),
        np.zeros(scan.frames, int),
        list(pictures),
    )


class _Viewer:
    """Upright pictures of a region, in grey to compare and in colour to encode."""

    def __init__(self, region: Region | None, size: int, shape: Shape) -> None:
        self.region, self.size = region, size
        self._grey = Resizer(self._whole_side(SIDE), grey=True)
        self._colour = Resizer(self._whole_side(size), "square" if region else shape)

    def _whole_side(self, side: int) -> int:
        left, top, right, bottom = self.region or (0, 0, 1, 1)
        return min(round(side / min(right - left, bottom - top)), _MAX_SIDE)

    def _cropped(self, picture: np.ndarray, side: int) -> np.ndarray:
        if not self.region:
            return picture
        left, top, right, bottom = (int(edge * len(picture)) for edge in self.region)
        part = picture[top : max(bottom, top + 1), left : max(right, left + 1)]
        return cv2.resize(part, (side, side), interpolation=cv2.INTER_AREA)

    def grey(self, frame: av.VideoFrame) -> np.ndarray:
        return self._cropped(self._grey(frame), SIDE)

    def colour(self, frame: av.VideoFrame, aspect: float) -> np.ndarray:
        return self._cropped(self._colour(frame, aspect), self.size)


@dataclass
class _Tick:
    number: int
    frame: av.VideoFrame
    aspect: float
    grey: np.ndarray
    repeated: bool
    for_flow: np.ndarray | None = None

    def flow_picture(self) -> np.ndarray:
        if self.for_flow is None:
            self.for_flow = gray_picture(cv2.cvtColor(self.grey, cv2.COLOR_GRAY2RGB))
        return self.for_flow


def _ticks(
    path: Path, timeline: Timeline, scan: Scan, blocks: range, viewer: _Viewer
) -> Iterator[_Tick]:
    start_s = max(blocks.start * BLOCK_S - 1 / scan.tick_rate, 0)
    last, new_at_s = None, 0.0
    for time_s, frame, aspect in stream_frames(
        path, timeline, scan.tick_rate, start_s, blocks.stop * BLOCK_S, skip_above=_SKIP_ABOVE
    ):
        number = int(time_s * scan.tick_rate)
        if last and frame is last.frame:
            repeated = time_s - new_at_s < 1.5 * timeline.frame_s
            last = _Tick(number, frame, aspect, last.grey, repeated, last.for_flow)
        else:
            last, new_at_s = _Tick(number, frame, aspect, viewer.grey(frame), False), time_s
        yield last


def scan_blocks(
    path: Path, timeline: Timeline, scan: Scan, blocks: range, size: int, shape: Shape
) -> dict[int, ScannedBlock]:
    """By their numbers. Where a recording shows nothing, a black picture stands in."""
    cv2.setNumThreads(1)  # Parts of recordings are scanned side by side.
    viewer, found, before = _Viewer(scan.region, size, shape), {}, None
    ticks, start = _ticks(path, timeline, scan, blocks, viewer), time.process_time()
    for number, in_block in groupby(ticks, lambda tick: tick.number // scan.ticks):
        block, detect, outdated, changed = _empty_block(scan), None, True, 0.0
        for tick in in_block:
            before, at = before or tick, tick.number % scan.ticks
            detect = detect or ChangeDetector(before.grey)
            if tick.repeated:
                block.changes[at] = changed, 0, REPEATED
            else:
                changed, step = detect(tick.grey) if tick.grey is not before.grey else (0.0, 0.0)
                block.changes[at] = changed, step, NEW
                if changed or not scan.skip_still:
                    block.flow[at] = pair_vector(before.flow_picture(), tick.flow_picture())
                    outdated = True
            frame, place = divmod(at, scan.ticks_per_frame)
            if outdated and place == scan.ticks_per_frame // 2:
                block.shown[frame:], outdated = len(block.pictures), False
                block.pictures.append(viewer.colour(tick.frame, tick.aspect))
            before = tick
        if before and number in blocks:
            block.pictures = block.pictures or [viewer.colour(before.frame, before.aspect)]
            found[number], block.cost_s = block, time.process_time() - start
            start += block.cost_s
    black = np.zeros((size, size, 3), np.uint8)
    return {number: found.get(number) or _empty_block(scan, black) for number in blocks}
