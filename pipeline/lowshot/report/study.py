"""Everything that the report says, as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lowshot.base.records import read_record
from lowshot.base.tables import read_table
from lowshot.datasets.clips import Clip, read_surveyed
from lowshot.evaluation.results import Results, read_results
from lowshot.report import protocols
from lowshot.report.scores import Comparison, Method
from lowshot.splits.meta import Split, read_split
from lowshot.splits.methods import standard_split
from lowshot.splits.stored import StoredEpisodes, read_episodes
from lowshot.store.feature_file import Features, load_features


@dataclass(frozen=True)
class Listed:
    """The names in four sections of params.yaml, and the entry that is the baseline."""

    experiments: list[str]
    classifiers: list[str]
    features: list[str]
    pose: list[str]
    baseline: str | None = None  # by default, prototypes on each method's own features
    model_written: Sequence[str] = ()  # the entries of `text` that use lowshot's descriptions


@dataclass(frozen=True)
class Study:
    dataset: dict[str, Any]  # the clip table's header
    clips: list[Clip]
    skipped: list[tuple[Clip, str]]
    split: Split
    episodes: StoredEpisodes
    comparisons: list[Comparison]  # in the report's order
    poses: dict[str, Features]
    texts: dict[str, Features]  # those that an entry used
    model_written: Sequence[str]
    costs: dict[str, dict[str, Any]]
    root: Path  # of the videos, which may be absent

    @property
    def is_demo(self) -> bool:
        return self.dataset["dataset"] == "demo"

    @cached_property
    def benchmark(self) -> str:
        """The public dataset, also where the user brought its videos or features, or "none"."""
        if self.dataset["dataset"] == "none" and self.split.standard:
            name = standard_split([clip.label for clip in self.split.clips])[0]
            return name.removesuffix("100")  # The split kinetics100 is of kinetics.
        return self.dataset["dataset"]

    @property
    def main(self) -> list[Comparison]:
        """The comparisons on this dataset, without further ways and group rules."""
        return [c for c in self.comparisons if c.is_main and not c.dataset]

    def test(self, kind: str, way: int = 0, groups: str = "") -> Comparison | None:
        """On this dataset. For episodes, the main way and group rule unless others are given."""
        found = (c for c in self.comparisons if c.kind == kind and not c.dataset)
        return next((c for c in found if way in (0, c.way) and groups in ("", c.groups)), None)

    def methods(self, kind: str) -> list[Method]:
        return comparison.methods if (comparison := self.test(kind)) else []


def load_study(artifacts: Path, listed: Listed, root: Path) -> Study:
    def read(names: list[str], suffix: str) -> dict[str, Results]:
        return {name: read_results(artifacts / "results" / f"{name}{suffix}") for name in names}

    dataset = read_table(artifacts / "clips.parquet")[1]
    split = read_split(artifacts / "split.parquet")
    stored = read_episodes(artifacts / "episodes.safetensors")
    experiments = read(listed.experiments, ".safetensors")
    classifiers = read(listed.classifiers, ".classes.safetensors")
    every = protocols.methods_of(experiments) + protocols.methods_of(classifiers)
    names = {m.about["features"]: m.name for m in reversed(every) if m.is_prototypes}
    baselines = protocols.Baselines(listed.baseline, names)

    on_episodes = list(protocols.on_episodes(experiments, stored, baselines))
    on_classes = sorted(protocols.on_all_classes(classifiers, baselines), key=lambda c: c.kind)
    # A user wants their own classes told apart. The literature's benchmarks are episodes.
    users_own = dataset["dataset"] == "none" and not split.standard
    comparisons = on_classes + on_episodes if users_own else on_episodes + on_classes
    comparisons += protocols.on_other_episodes(experiments, baselines)
    comparisons += protocols.on_other_datasets(classifiers, baselines)
    texts = dict.fromkeys(artifacts / "text" / f"{m.about['text']}.h5" for m in every)
    return Study(
        dataset,
        *read_surveyed(artifacts / "samples.parquet"),
        split,
        stored,
        [comparison for comparison in comparisons if comparison.methods],
        {name: load_features(artifacts / "features" / f"{name}.h5") for name in listed.pose},
        {path.stem: load_features(path) for path in texts if path.exists()},
        listed.model_written,
        {n: read_record(artifacts / "costs" / f"{n}.json") for n in listed.features + listed.pose},
        root,
    )
