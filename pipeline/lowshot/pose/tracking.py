"""From the people found in each frame, in any order, to one track for each person."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from lowshot.pose.body25 import FILLED, JOINTS, MAIN

_MIN_JOINTS = 4  # Fewer are no person, but stray points.
_MAX_STEP = 0.6  # of a body's size, from one sighting to the next
_MAX_REJOIN = 1.5
_FORGET_S = 1.0
_MIN_PROMINENCE = 0.1  # of the others'; less is a passer-by or a false find


def body_size(person: np.ndarray) -> float:
    return float(np.hypot(*np.ptp(person[person[:, 2] > 0, :2], axis=0))) + 1e-6


def pose_distance(a: np.ndarray, b: np.ndarray) -> float:
    """The mean distance between two people's joints, in sizes of the larger."""
    if (both := (a[:, 2] > 0) & (b[:, 2] > 0)).any():
        gaps = a[both, :2] - b[both, :2]
    else:
        gaps = (a[a[:, 2] > 0, :2].mean(0) - b[b[:, 2] > 0, :2].mean(0))[None]
    return float(np.hypot(*gaps.T).mean()) / max(body_size(a), body_size(b))


@dataclass
class _Track:
    seen: dict[int, np.ndarray] = field(default_factory=dict)  # by frame, in order

    @property
    def last(self) -> int:
        return next(reversed(self.seen))

    @property
    def prominence(self) -> float:
        return sum(
            body_size(person) * float(person[:MAIN, 2].sum()) for person in self.seen.values()
        )

    def gap_to(self, other: _Track) -> float:
        """Between their sightings that are nearest in time. Infinite if they are seen together."""
        if self.seen.keys() & other.seen.keys():
            return np.inf
        ends = min(other.seen), max(other.seen)
        _, ours, theirs = min((abs(frame - end), frame, end) for frame in self.seen for end in ends)
        return pose_distance(self.seen[ours], other.seen[theirs])


def _link(found: Sequence[np.ndarray], times_s: np.ndarray) -> list[_Track]:
    tracks: list[_Track] = []
    active: list[_Track] = []
    for frame, everyone in enumerate(found):
        # Sorted, so that the order in which they were found cannot break a tie.
        people = sorted(
            (p for p in everyone if (p[:MAIN, 2] > 0).sum() >= _MIN_JOINTS),
            key=lambda p: p.tolist(),
        )
        active = [
            t
            for t in active
            if t.last == frame - 1 or times_s[frame] - times_s[t.last] <= _FORGET_S
        ]
        costs = np.array(
            [[pose_distance(t.seen[t.last], p) for t in active] for p in people]
        ).reshape(len(people), len(active))
        pairs = zip(*linear_sum_assignment(costs.clip(max=_MAX_STEP)), strict=True)
        matched = {p: active[t] for p, t in pairs if costs[p, t] < _MAX_STEP}
        for number, person in enumerate(people):
            if number not in matched:
                matched[number] = _Track()
                tracks.append(matched[number])
                active.append(matched[number])
            matched[number].seen[frame] = person
    return tracks


def _most_prominent(tracks: list[_Track], people: int) -> list[_Track]:
    """A person who was lost and found again has several tracks, which are joined."""
    kept: list[_Track] = []
    for candidate in sorted(tracks, key=lambda track: -track.prominence):
        gaps = [other.gap_to(candidate) for other in kept]
        if min(gaps, default=np.inf) < _MAX_REJOIN:
            kept[np.argmin(gaps)].seen |= candidate.seen
        elif len(kept) < people and all(
            candidate.prominence > _MIN_PROMINENCE * k.prominence for k in kept
        ):
            kept.append(candidate)
    return kept


def fill_gaps(tracks: np.ndarray, times_s: np.ndarray, max_gap_s: float) -> None:
    """Interpolate, in place, each joint between sightings that are at most `max_gap_s` apart."""
    for person, joint in np.ndindex(tracks.shape[1:3]):
        path = tracks[:, person, joint]
        seen = np.flatnonzero(path[:, 2] > 0)
        for gap in np.flatnonzero((np.diff(seen) > 1) & (np.diff(times_s[seen]) <= max_gap_s)):
            first, last = seen[gap : gap + 2]
            path[first + 1 : last, :2] = np.linspace(
                path[first, :2], path[last, :2], last - first + 1
            )[1:-1]
            path[first + 1 : last, 2] = FILLED


def track(
    found: Sequence[np.ndarray], times_s: np.ndarray, people: int, max_gap_s: float
) -> np.ndarray:
    """Each frame's (found, 25, 3) -> (frames, people, 25, 3), with the most prominent first."""
    tracks = np.zeros((len(found), people, len(JOINTS), 3), np.float32)
    for slot, followed in enumerate(_most_prominent(_link(found, times_s), people)):
        for frame, person in followed.seen.items():
            seen = person[:, 2] > 0
            tracks[frame, slot, seen] = np.c_[person[seen, :2], person[seen, 2].clip(2 * FILLED, 1)]
    fill_gaps(tracks, times_s, max_gap_s)
    return tracks
