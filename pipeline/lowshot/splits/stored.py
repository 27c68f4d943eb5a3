"""The stored test episodes, on which every method is scored."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lowshot.base.arrays import read_arrays, write_arrays
from lowshot.datasets.clips import Clip
from lowshot.splits.episodes import Episodes, Pool
from lowshot.splits.plan import EpisodeParams, Plan, Task, draw_plan, make_plan, pool_of

_PARTS = ("classes", "support", "query")


@dataclass(frozen=True)
class StoredEpisodes:
    clips: list[Clip]  # with id, label and group only
    plan: Plan
    notes: list[str]
    trials: int
    arrays: dict[str, np.ndarray]

    @property
    def pool(self) -> Pool:
        return pool_of(self.clips, "test")

    def of(self, task: Task) -> Episodes:
        """With the full support. All shots of one way and group rule share these episodes."""
        return Episodes(*(self.arrays[f"{task.way}/{task.groups}/{part}"] for part in _PARTS))

    @property
    def about(self) -> dict[str, Any]:
        return {
            "clips": [(clip.clip_id, clip.label, clip.group) for clip in self.clips],
            "plan": asdict(self.plan),
            "notes": self.notes,
            "trials": self.trials,
        }

    def write(self, path: Path) -> None:
        write_arrays(path, self.arrays, self.about)


def draw_test_episodes(clips: list[Clip], params: EpisodeParams) -> StoredEpisodes:
    plan, notes = make_plan(clips, params)
    arrays = {
        f"{task.way}/{task.groups}/{part}": getattr(episodes, part).astype(np.int32)
        for task, episodes in draw_plan(pool_of(clips, "test"), plan, params)
        for part in _PARTS
    }
    return StoredEpisodes(clips, plan, notes, params.trials, arrays)


def read_episodes(path: Path) -> StoredEpisodes:
    return stored_episodes(*read_arrays(path))


def stored_episodes(arrays: dict[str, np.ndarray], about: dict[str, Any]) -> StoredEpisodes:
    clips = [Clip(clip_id, "", label, group=group) for clip_id, label, group in about["clips"]]
    return StoredEpisodes(clips, Plan(**about["plan"]), about["notes"], about["trials"], arrays)
