"""The stretches of a recording in which something moves, parted by cuts and by pauses."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import convolve1d, maximum_filter

from lowshot.extraction.scanning import ABSENT, CHANGED, NEW, STATE, STEP

SHORTEST_S = 0.3  # Less than this is a flicker.
_SUDDEN = 0.02  # of the picture
_LONE_S = 0.7  # A change with no other this near is no movement: a clock in the picture ticks.
# A cut is a step between two pictures that is so large, and so many times those on either side.
_CUTS = (0.3, 2.0), (0.1, 5.0)
_CUT_CHANGED = 0.1  # the least share of the picture that it changes


@dataclass(frozen=True)
class Stretch:
    first: int  # in ticks
    stop: int
    moves: bool = True


def runs_of(mask: np.ndarray) -> np.ndarray:
    """(runs, 2): where each run of true values starts and stops."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def cuts_in(changes: np.ndarray) -> np.ndarray:
    """The ticks that show the first picture of another shot."""
    new = np.flatnonzero(changes[:, STATE] == NEW)
    steps = changes[new, STEP].astype(np.float32)
    around = maximum_filter(steps, footprint=[1, 1, 0, 1, 1], mode="constant")
    is_cut = np.any([(steps > least) & (steps > ratio * around) for least, ratio in _CUTS], 0)
    return new[is_cut & (changes[new, CHANGED] > _CUT_CHANGED)]


def _bursts(moving: np.ndarray, pause: float, shortest: float) -> list[list[int]]:
    joined: list[list[int]] = []
    for first, stop in runs_of(moving).tolist():
        if joined and first - joined[-1][1] <= pause:
            joined[-1][1] = stop
        else:
            joined.append([first, stop])
    # A tick's change happened since the tick before it.
    return [
        [max(a - 1, 0), b] for a, b in joined if b - a + 1 >= shortest and moving[a:b].sum() > 1
    ]


def _idle(changes: np.ndarray, first: int, stop: int, shortest: float) -> Iterator[Stretch]:
    """A large change that is too brief to be a movement, such as a light's, still parts them."""
    sudden = first + np.flatnonzero(changes[first:stop, CHANGED] > _SUDDEN)
    for start, end in pairwise([first, *sudden.tolist(), stop]):
        if end - start >= shortest:
            yield Stretch(start, end, moves=False)


def stretches_of(
    changes: np.ndarray,
    cuts: np.ndarray,
    tick_rate: float,
    pause_s: float,
    margins_s: tuple[float, float],
    *,
    with_idle: bool = False,
) -> Iterator[Stretch]:
    """A pause of up to `pause_s` does not end a stretch.

    Each gets `margins_s` of stillness before and after it, as far as a cut or a neighbour allows.
    """
    moving = changes[:, CHANGED] > 0
    moving[cuts] = False
    reach = np.ones(2 * max(int(_LONE_S * tick_rate), 1) + 1)
    moving &= convolve1d(moving.astype(int), reach, mode="constant") > 1
    before, after = (round(margin_s * tick_rate) for margin_s in margins_s)
    for start, end in runs_of(changes[:, STATE] != ABSENT).tolist():
        inner = cuts[(cuts > start) & (cuts < end)].tolist()
        for first, stop in pairwise([start, *inner, end]):
            shortest = min(SHORTEST_S * tick_rate, stop - first)
            bursts = _bursts(moving[first:stop], pause_s * tick_rate, shortest)
            between = [(left[1] + right[0]) // 2 for left, right in pairwise(bursts)]
            done = 0
            for (a, b), (low, high) in zip(
                bursts, pairwise([0, *between, stop - first]), strict=False
            ):
                a, b = max(a - before, low), min(b + after, high)
                if with_idle:
                    yield from _idle(changes, first + done, first + a, shortest)
                yield Stretch(first + a, first + (done := b))
            if with_idle:
                yield from _idle(changes, first + done, stop, shortest)
