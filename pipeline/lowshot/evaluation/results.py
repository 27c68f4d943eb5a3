"""The files of trained heads and of results."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from lowshot.base.arrays import read_arrays, write_arrays
from lowshot.splits.plan import Task
from lowshot.splits.stored import StoredEpisodes, stored_episodes
from lowshot.training.params import Weights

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


def _under(arrays: dict[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {key.removeprefix(prefix): a for key, a in arrays.items() if key.startswith(prefix)}


@dataclass(frozen=True)
class Trained:
    """A model file. Each run's record has its variant, seed, tasks, best epoch and curve."""

    runs: list[dict[str, Any]]
    arrays: dict[str, np.ndarray]
    # For each variant of a sweep that does not train: its accuracies on the validation classes.
    validation: list[dict[str, float]] = field(default_factory=list)

    def weights(self, variant: int, task: Task) -> list[Weights]:
        """One set for each seed. A head that does not train has a single, empty one."""
        found = [
            _under(self.arrays, f"{number}/")
            for number, run in enumerate(self.runs)
            if run["variant"] == variant and task.name in run["tasks"]
        ]
        return found if self.runs else [{}]

    def write(self, path: Path) -> None:
        write_arrays(path, self.arrays, {"runs": self.runs, "validation": self.validation})


def read_trained(path: Path) -> Trained:
    arrays, about = read_arrays(path)
    return Trained(about["runs"], arrays, about.get("validation", []))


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

    def add_other(self, name: str, episodes: StoredEpisodes, results: Results) -> None:
        """Keep the episodes of another dataset, and the results on them."""
        self.about["other"] = {"name": name, "episodes": episodes.about, "results": results.about}
        for part, arrays in (("episodes", episodes.arrays), ("results", results.arrays)):
            self.arrays.update({f"other/{part}/{key}": array for key, array in arrays.items()})

    def other(self) -> tuple[StoredEpisodes, Results]:
        about = self.about["other"]
        episodes = stored_episodes(_under(self.arrays, "other/episodes/"), about["episodes"])
        return episodes, Results(about["results"], _under(self.arrays, "other/results/"))

    def write(self, path: Path) -> None:
        write_arrays(path, self.arrays, self.about)


def read_results(path: Path) -> Results:
    arrays, about = read_arrays(path)
    return Results(about, arrays)
