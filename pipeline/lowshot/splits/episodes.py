"""Drawing episodes in which support and query clips never share a source group."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from lowshot.base.errors import LowshotError, some

GroupRule = Literal["disjoint", "ignore"]

_ATTEMPTS = 2000
_CELLS_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Episodes:
    """Indices into a pool's classes and clips."""

    classes: np.ndarray  # (episodes, way)
    support: np.ndarray  # (episodes, way, shot), in random order: any first k are a k-shot draw
    query: np.ndarray  # (episodes, queries)

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def way(self) -> int:
        return self.classes.shape[1]

    @property
    def present(self) -> np.ndarray:
        """A class with fewer examples than the others has -1 in its support."""
        return self.support >= 0

    @property
    def shots(self) -> np.ndarray:
        return self.present.sum(2, dtype=np.float32)

    def __getitem__(self, part: slice) -> Episodes:
        return Episodes(self.classes[part], self.support[part], self.query[part])

    def with_shot(self, shot: int) -> Episodes:
        return Episodes(self.classes, self.support[:, :, :shot], self.query)


class Pool:
    """The clips that episodes are drawn from, with their classes and groups as numbers."""

    def __init__(
        self,
        labels: Sequence[str],
        groups: Sequence[str],
        name: str,
        may_support: Sequence[bool] = (),
    ) -> None:
        """With `may_support`, each clip is only ever a support clip or only ever a query."""
        self.sides = np.array(may_support) if any(may_support) else None
        self.name = name  # for messages: "the test set"
        self.classes, self.label = self._numbered(labels)
        self.group = self._numbered(groups)[1]
        order = np.argsort(self.label, kind="stable")
        self.members = np.split(order, np.cumsum(np.bincount(self.label)))[:-1]

    @staticmethod
    def _numbered(names: Sequence[str]) -> tuple[list[str], np.ndarray]:
        number = {name: index for index, name in enumerate(sorted(set(names)))}
        return list(number), np.array([number[name] for name in names], np.int64)

    @cached_property
    def _side_sizes(self) -> list[int]:
        """For each class, a bit set of the clip counts that whole groups can add up to."""
        found = []
        for members in self.members:
            sums = 1
            for size in np.unique(self.group[members], return_counts=True)[1].tolist():
                sums |= sums << size
            found.append(sums)
        return found

    def most_queries(self, shot: int, rule: GroupRule) -> list[int]:
        """For each class, how many queries it can give beside `shot` support clips."""
        if self.sides is not None:
            sides = [self.sides[members] for members in self.members]
            return [int((~side).sum()) * (int(side.sum()) >= shot) for side in sides]
        if rule == "ignore":
            return [max(len(members) - shot, 0) for members in self.members]
        most = []
        for members, sums in zip(self.members, self._side_sizes, strict=True):
            enough = sums >> shot
            smallest_side = shot + (enough & -enough).bit_length() - 1
            most.append(len(members) - smallest_side if enough else 0)
        return most

    def require(self, way: int, shot: int, queries: int, rule: GroupRule, prefix: str) -> None:
        """Say why episodes cannot be filled. `prefix` is "--" or "episodes.", as in the mend."""
        plural = "" if prefix == "--" else "s"
        if way > len(self.classes):
            mend = f"Lower {prefix}way{plural} to {len(self.classes)}, or add classes"
            raise LowshotError(
                f"{way}-way episodes need {way} classes, but {self.name} has {len(self.classes)}. "
                + (mend if len(self.classes) > 1 else "Add classes")
                + (" to it (split.method, split.classes)." if plural else ".")
            )
        most = self.most_queries(shot, rule)
        if not (short := [c for c in np.argsort(most, kind="stable") if most[c] < queries]):
            return
        counts = [
            f"{self.classes[c]} ({len(self.members[c])} clips in "
            f"{len(set(self.group[self.members[c]]))} source groups)"
            for c in short
        ]
        apart = " from other source groups" if rule == "disjoint" and shot else ""
        if min(most):
            mend = f"Lower {prefix}queries to {min(most)}, or add clips."
        elif shot > 1 and min(self.most_queries(1, rule)):
            mend = f"Lower {prefix}shot{plural}, or add clips."
        else:
            mend = f"Add clips{apart}, or leave those classes out."
        raise LowshotError(
            f"each class needs {shot} support clips and {queries} query clips{apart}, but "
            f"{len(short)} of the {len(self.classes)} classes in {self.name} cannot give them: "
            f"{some(counts)}. {mend}"
        )

    def answers(self, episodes: Episodes) -> np.ndarray:
        """(episodes, queries): each query's class, as a position in its episode."""
        position = np.zeros((len(episodes), len(self.classes)), np.int32)
        rows = np.arange(len(episodes))[:, None]
        position[rows, episodes.classes] = np.arange(episodes.classes.shape[1])
        return position[rows, self.label[episodes.query]]


def _priority(salt: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(salts, groups) in [0, 1): a hash (SplitMix64), so that all classes agree on a group's."""
    x = salt[:, None] + groups.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x = (x ^ (x >> np.uint64(shift))) * np.uint64(factor)
    return (x >> np.uint64(11)) / 2.0**53


def _part(
    groups: np.ndarray, salt: np.ndarray, shot: int, queries: int
) -> tuple[np.ndarray, np.ndarray]:
    """Which of a class's clips are on the support side for each salt, and whether both sides fill.

    Half of the groups go to each side; the border moves only as far as this class needs.
    """
    names, of_clip, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    priority = _priority(salt, names)
    order = np.argsort(priority, axis=1)
    taken = np.cumsum(sizes[order], axis=1)
    fewest = (taken < shot).sum(1) + 1
    most = (taken <= len(groups) - queries).sum(1)
    border = np.clip((priority < 0.5).sum(1), fewest, most)
    last = np.take_along_axis(order, np.maximum(border - 1, 0)[:, None], 1)
    return (priority <= np.take_along_axis(priority, last, 1))[:, of_clip], fewest <= most


def _smallest(keys: np.ndarray, count: int) -> np.ndarray:
    picked = np.argpartition(keys, count - 1, axis=1)[:, :count]
    return np.take_along_axis(picked, np.take_along_axis(keys, picked, 1).argsort(1), 1)


def _leaks(groups: np.ndarray, shot: int) -> np.ndarray:
    """For (episodes, way, shot + queries) groups: whether an episode has one on both sides."""
    keys = groups * len(groups) + np.arange(len(groups))[:, None, None]
    return np.isin(keys[:, :, :shot], keys[:, :, shot:]).sum((1, 2)) > 0


def draw_episodes(
    pool: Pool, way: int, shot: int, queries: int, count: int, rule: GroupRule, seed: Sequence[int]
) -> Episodes:
    """Call `pool.require` first. The queries are in the order of their classes."""
    rng = np.random.default_rng(seed)
    classes = _smallest(rng.random((count, len(pool.classes))), way)
    apart = rule == "disjoint" and shot > 0
    drawn = np.zeros((count, way, shot + queries), np.int64)
    salt = np.zeros((count, way), np.uint64)
    todo = np.ones((count, way), bool)
    restart = np.arange(count)

    for _ in range(_ATTEMPTS):
        salt[todo] = rng.integers(2**63, size=todo.sum(), dtype=np.uint64)
        salt[restart] = salt[restart, :1]
        active = np.flatnonzero(todo.any(1))
        for label in np.unique(classes[todo]):
            members = pool.members[label]
            slots = np.argwhere(todo & (classes == label))
            for chunk in np.array_split(slots, len(slots) * len(members) // _CELLS_AT_ONCE + 1):
                at = tuple(chunk.T)
                keys = rng.random((len(chunk), len(members)), np.float32)
                todo[at] = False
                if pool.sides is None and not apart:
                    picks = _smallest(keys, shot + queries)
                else:
                    if pool.sides is None:
                        side, filled = _part(pool.group[members], salt[at], shot, queries)
                        todo[at] = ~filled
                    else:
                        side = pool.sides[members]
                    picks = np.hstack(
                        [_smallest(keys + ~side, shot), _smallest(keys + side, queries)]
                    )
                drawn[at] = members[picks]
        # Classes that moved the border may disagree on a group that they share.
        done = active[~todo[active].any(1)]
        restart = done[_leaks(pool.group[drawn[done]], shot)] if apart else done[:0]
        todo[restart] = True
        if not todo.any():
            return Episodes(classes, drawn[:, :, :shot], drawn[:, :, shot:].reshape(count, -1))

    stuck = [pool.classes[label] for label in classes[todo.any(1)][0]]
    raise LowshotError(
        f"the classes {some(stuck, way)} in {pool.name} share source groups in such a way that "
        f"the groups cannot be parted into {shot} support and {queries} query clips a class. "
        "Use fewer shots, queries or ways, or add clips from other sources."
    )
