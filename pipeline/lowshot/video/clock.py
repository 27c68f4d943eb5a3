"""The clock that a player shows, from the timestamps that a file stores."""

from itertools import pairwise

import numpy as np

# Where a format allows its clock to jump, FFmpeg and its players close gaps longer than this.
JUMP_S = 10.0
_JUMP_BACK_S = 0.5
# Encoders start sound and picture a few hundredths of a second apart. That is no delay to report.
CODEC_DELAY_S = 0.1
_NEIGHBOURS = 16  # No codec shows a frame more than this many places from where it is stored.
_INTERLEAVED = 4


def filled(times_s: np.ndarray, frame_s: float) -> np.ndarray:
    """Increasing times with each NaN replaced by interpolation, and by `frame_s` at the ends."""
    numbers = np.arange(len(times_s))
    if not len(known := numbers[~np.isnan(times_s)]):
        return numbers * frame_s
    beyond = numbers - numbers.clip(known[0], known[-1])
    return np.interp(numbers, known, times_s[known]) + beyond * frame_s


def usual_step(times_s: np.ndarray) -> float:
    steps = np.diff(times_s)
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.04


def jumps(decoded_s: np.ndarray, sound_s: np.ndarray, *, may_jump_ahead: bool) -> np.ndarray:
    """The packets at which the clock was set anew, as where two recordings were joined.

    `decoded_s` are the packets' decoding times, and `sound_s` how much sound precedes each. A gap
    through which the sound goes on is a still picture, not a jump.
    """
    steps = np.diff(decoded_s)
    back = steps < -_JUMP_BACK_S
    # One wild timestamp makes two steps, in opposite directions.
    wild = (steps > _JUMP_BACK_S) & (np.r_[back[1:], False] | np.r_[False, back[:-1]])
    # Sound is stored, and video is parsed, a few packets early or late.
    around = np.pad(sound_s, _INTERLEAVED, "edge")
    heard_s = around[2 * _INTERLEAVED + 1 :] - around[: len(steps)]
    ahead = steps - heard_s > max(JUMP_S, 4 * usual_step(decoded_s))
    return np.flatnonzero(back | wild | (ahead & may_jump_ahead)) + 1


def joined(times_s: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Move the packets from each of `starts` on, so that they follow those before."""
    times_s = times_s.copy()
    for start, stop in pairwise([*starts.tolist(), len(times_s)]):
        before = np.sort(times_s[max(start - _NEIGHBOURS, 0) : start])
        part = times_s[start:stop]
        part += before[-1] + usual_step(before) - part[:_NEIGHBOURS].min()
    return times_s
