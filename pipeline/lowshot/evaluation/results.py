"""The result file of an experiment or a classifier."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lowshot.base.arrays import read_arrays, write_arrays
from lowshot.splits.plan import Task
from lowshot.splits.stored import StoredEpisodes

NOT_TESTED = -2
BASELINE = "baseline"


def baseline_task(task: Task) -> Task:
    """Prototypes need an example, so zero-shot results are compared with one shot."""
    return Task(task.way, max(task.shot, 1), task.groups)


def plotted_clips(stored: StoredEpisodes) -> np.ndarray:
    """For plots of a latent space: up to 100 clips of each class of the first episode."""
    task = max(stored.plan.tasks, key=lambda task: task.way)
    members = stored.pool.members
    return np.concatenate([members[label][:100] for label in stored.of(task).classes[0, :5]])


@dataclass(frozen=True)
class Results:
    """A result file: each query's predicted position, as (seeds, episodes, queries) arrays."""

    about: dict[str, Any]
    arrays: dict[str, np.ndarray]

    def predictions(self, variant: int, task: Task) -> np.ndarray | None:
        return self.arrays.get(f"{variant}/{task.name}")

    def baseline(self, task: Task) -> np.ndarray:
        """Of plain prototypes on the experiment's own features."""
        return self.arrays[f"baseline/{baseline_task(task).name}"]

    def write(self, path: Path) -> None:
        write_arrays(path, self.arrays, self.about)


def read_results(path: Path) -> Results:
    arrays, about = read_arrays(path)
    return Results(about, arrays)
