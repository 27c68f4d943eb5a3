"""Everything that the report says, as numbers."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from lowshot.base.records import read_record
from lowshot.base.tables import read_table
from lowshot.datasets.clips import Clip, read_surveyed
from lowshot.evaluation.intervals import Estimate, Estimator
from lowshot.evaluation.results import Results, baseline_task, read_results
from lowshot.heads.base import NO_ANSWER
from lowshot.report.classes_study import Classified, classified
from lowshot.splits.meta import Split, read_split
from lowshot.splits.plan import Task
from lowshot.splits.stored import StoredEpisodes, read_episodes
from lowshot.store.feature_file import Features, load_features


@dataclass(frozen=True)
class Score:
    accuracy: Estimate
    gain: Estimate | None  # paired, over prototypes on the same features
    step: Estimate | None  # paired, over the first variant of the same sweep
    by_seed: list[float]
    confusion: np.ndarray  # (true class, predicted class or no pose) counts, over all seeds


@dataclass(frozen=True, eq=False)
class Entry:
    """One variant of one experiment: a row of the tables."""

    experiment: str
    swept: dict[str, Any]
    about: dict[str, Any]  # as in the result file
    runs: list[dict[str, Any]]
    scores: dict[Task, Score]
    options: dict[str, Any] = field(default_factory=dict)
    latent: np.ndarray | None = None

    @property
    def setting(self) -> str:
        return ", ".join(f"{key}={value}" for key, value in self.swept.items())

    @property
    def name(self) -> str:
        return f"{self.experiment} ({self.setting})" if self.swept else self.experiment

    @property
    def is_baseline(self) -> bool:
        return self.about["method"] == "prototypes"

    def uses_text(self, task: Task) -> bool:
        """Whether it was given any text of the test classes."""
        return not task.shot or self.about["few_shot_reads_text"]

    def validation(self, *, zero_shot: bool) -> float | None:
        """The mean validation accuracy of its selected models."""
        runs = [run for run in self.runs if ("-0shot" in run["trained_on"]) == zero_shot]
        best = [run["curve"][run["best_epoch"] - 1]["validation"] for run in runs]
        return float(np.mean(best)) if best else None


@dataclass(frozen=True)
class Listed:
    """The names in four sections of params.yaml."""

    experiments: list[str]
    classifiers: list[str]
    features: list[str]
    pose: list[str]


@dataclass(frozen=True)
class Study:
    dataset: dict[str, Any]  # the clip table's header
    clips: list[Clip]
    skipped: list[tuple[Clip, str]]
    split: Split
    episodes: StoredEpisodes
    entries: list[Entry]
    classified: list[Classified]
    poses: dict[str, Features]
    costs: dict[str, dict[str, Any]]
    root: Path  # of the videos, which may be absent

    @property
    def is_demo(self) -> bool:
        return self.dataset["dataset"] == "demo"

    @property
    def classes(self) -> list[str]:
        return self.split.classes("test")

    def baseline(self, features: str) -> Entry:
        return next(e for e in self.entries if e.is_baseline and e.about["features"] == features)


class _Judge:
    """Scores predictions. What depends only on the episodes is worked out once."""

    def __init__(self, stored: StoredEpisodes) -> None:
        self.stored, self.pool = stored, stored.pool
        self._estimators: dict[tuple[int, str, int], Estimator] = {}

    def _estimator(self, task: Task, support: int) -> Estimator:
        if (key := (task.way, task.groups, support)) not in self._estimators:
            self._estimators[key] = Estimator(self.pool, self.stored.of(task).with_shot(support))
        return self._estimators[key]

    def score(
        self,
        task: Task,
        predicted: np.ndarray,
        baseline: np.ndarray | None = None,
        first: np.ndarray | None = None,
        text_clips: int = 0,
    ) -> Score:
        episodes, count = self.stored.of(task), len(self.pool.classes)
        answers, support = self.pool.answers(episodes), task.shot or text_clips
        right = predicted == answers
        outcome = right.mean(0)

        def paired(other: np.ndarray | None, seen: int) -> Estimate | None:
            if other is None:
                return None
            return self._estimator(task, seen)(outcome - (other == answers).mean(0))

        chosen = np.take_along_axis(episodes.classes[None], predicted, 2)
        chosen = np.where(predicted == NO_ANSWER, count, chosen)
        cells = np.bincount(
            (self.pool.label[episodes.query] * (count + 1) + chosen).ravel(),
            None,
            count * (count + 1),
        )
        return Score(
            accuracy=self._estimator(task, support)(outcome),
            gain=paired(baseline, max(support, 1)),
            step=paired(first, support),
            by_seed=(100 * right.mean((1, 2))).tolist(),
            confusion=cells.reshape(count, count + 1),
        )


def _entries(name: str, results: Results, judge: _Judge) -> list[Entry]:
    about, plan = results.about, judge.stored.plan
    text_clips = plan.text_clips if about["reads_support_text"] else 0
    entries = []
    for variant, swept in enumerate(about["variants"]):
        scores = {}
        for task in plan.tasks:
            if (predicted := results.predictions(variant, task)) is not None:
                baseline = None if about["method"] == "prototypes" else results.baseline(task)
                first = results.predictions(0, task) if variant else None
                scores[task] = judge.score(task, predicted, baseline, first, text_clips)
        runs = [run for run in about["runs"] if run["variant"] == variant]
        latent = results.arrays.get(f"{variant}/latent")
        entries.append(Entry(name, swept, about, runs, scores, about["options"][variant], latent))
    return entries


def _with_baselines(
    entries: list[Entry], results: dict[str, Results], judge: _Judge
) -> list[Entry]:
    """Prototypes on each set of features come first, also where no experiment asks for them."""
    baselines = [entry for entry in entries if entry.is_baseline]
    for features, own in {r.about["features"]: r for r in results.values()}.items():
        if not any(entry.about["features"] == features for entry in baselines):
            plain = {"method": "prototypes", "text": "none", "few_shot_reads_text": False}
            about = own.about | plain | {"transductive": False}
            baselines.append(Entry(f"prototypes on {features}", {}, about, [], {}))
        for entry in (entry for entry in baselines if entry.about["features"] == features):
            for task in dict.fromkeys(map(baseline_task, judge.stored.plan.tasks)):
                if task not in entry.scores:
                    entry.scores[task] = judge.score(task, own.baseline(task))
    return baselines + [entry for entry in entries if not entry.is_baseline]


def load_study(artifacts: Path, listed: Listed, root: Path) -> Study:
    def read(names: list[str], suffix: str) -> dict[str, Results]:
        return {name: read_results(artifacts / "results" / f"{name}{suffix}") for name in names}

    judge = _Judge(read_episodes(artifacts / "episodes.safetensors"))
    results = read(listed.experiments, ".safetensors")
    entries = [entry for name, own in results.items() for entry in _entries(name, own, judge)]
    return Study(
        read_table(artifacts / "clips.parquet")[1],
        *read_surveyed(artifacts / "samples.parquet"),
        read_split(artifacts / "split.parquet"),
        judge.stored,
        _with_baselines(entries, results, judge),
        classified(read(listed.classifiers, ".classes.safetensors")),
        {name: load_features(artifacts / "features" / f"{name}.h5") for name in listed.pose},
        {
            name: read_record(artifacts / "costs" / f"{name}.json")
            for name in listed.features + listed.pose
        },
        root,
    )
