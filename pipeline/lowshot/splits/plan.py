"""The tests to run: ways, shots and group rules, fitted to what the test classes can fill."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Annotated

from pydantic import Field

from lowshot.base.records import read_record, write_record
from lowshot.base.schema import Count, Natural, OneOrMore, Section
from lowshot.datasets.clips import Clip
from lowshot.splits.episodes import Episodes, GroupRule, Pool, draw_episodes

Way = Annotated[Count, Field(ge=2)]
# Fewer queries than this are taken only when one shot leaves no more.
_FEW_QUERIES = 3
_POOL_NAMES = {
    "train": "the training set",
    "val": "the validation set",
    "test": "the test set",
    "all": "the dataset",
}


class EpisodeParams(Section):
    ways: OneOrMore[Way] = Field(default=[5])
    shots: OneOrMore[Natural] = Field(default=[0, 1, 5])
    queries: Count = 15
    text_clips: Count = 3
    episodes: Annotated[Count, Field(le=10_000)] = 300
    trials: Annotated[Count, Field(le=100)] = 10
    groups: OneOrMore[GroupRule] = Field(default=["disjoint"])
    fit: bool = False
    seed: Natural = 0


@dataclass(frozen=True)
class Task:
    way: int
    shot: int
    groups: GroupRule = "disjoint"

    @property
    def name(self) -> str:
        return f"{self.way}way-{self.shot}shot" + ("-any-group" if self.groups == "ignore" else "")


@dataclass(frozen=True)
class Plan:
    """The first way and group rule are the main ones."""

    ways: list[int]
    shots: list[int]
    queries: int
    text_clips: int  # support clips whose text alone describes a class in zero-shot episodes
    groups: list[GroupRule]

    @property
    def tasks(self) -> list[Task]:
        return [Task(w, s, g) for g, w, s in product(self.groups, self.ways, self.shots)]

    @property
    def support_size(self) -> int:
        """All shots share their episodes. One shot is always drawn, for the baseline."""
        return max(*self.shots, self.text_clips, 1)

    def write(self, path: Path) -> None:
        write_record(path, asdict(self))


def read_plan(path: Path) -> Plan:
    return Plan(**read_record(path))


def pool_of(clips: Sequence[Clip], meta_set: str) -> Pool:
    labels, groups = [clip.label for clip in clips], [clip.group for clip in clips]
    return Pool(labels, groups, _POOL_NAMES[meta_set], [clip.split == "train" for clip in clips])


def fit_sizes(pool: Pool, shot: int, queries: int, rules: Sequence[GroupRule]) -> tuple[int, int]:
    """The shot and the queries nearest to these that every class can give."""

    def most(k: int) -> int:
        return min(min(pool.most_queries(k, rule), default=0) for rule in rules)

    shot = min(shot, max(map(len, pool.members), default=1))
    while shot > 1 and most(shot) < min(queries, _FEW_QUERIES):
        shot -= 1
    return shot, max(min(queries, most(shot)), 1)


def make_plan(clips: Sequence[Clip], params: EpisodeParams) -> tuple[Plan, list[str]]:
    """The plan for these test clips, and a sentence for each setting that had to be lowered."""
    pool = pool_of(clips, "test")
    ways, shots = list(dict.fromkeys(params.ways)), sorted(set(params.shots))
    queries, groups = params.queries, list(dict.fromkeys(params.groups))
    text_clips = params.text_clips if 0 in shots and any(clip.text for clip in clips) else 0
    notes = []
    if params.fit:
        asked_ways, asked_shots = ways, shots
        ways = list(dict.fromkeys(max(min(way, len(pool.classes)), 2) for way in ways))
        shot, queries = fit_sizes(pool, max(*shots, text_clips, 1), queries, groups)
        shots, text_clips = sorted({min(k, shot) for k in shots}), min(text_clips, shot)
        classes = f"The test set has {len(pool.classes)} classes"
        smallest = "The clips and source groups of the smallest test class allow"
        if ways != asked_ways:
            notes.append(f"{classes}, so the ways are {ways}, not {asked_ways}.")
        if shots != asked_shots:
            notes.append(f"{smallest} the shots {shots}, not {asked_shots}.")
        if queries != params.queries:
            notes.append(f"{smallest} {queries} queries, not {params.queries}.")
    plan = Plan(ways, shots, queries, text_clips, groups)
    for rule in groups:
        pool.require(max(ways), plan.support_size, queries, rule, "episodes.")
    return plan, notes


def draw_plan(pool: Pool, plan: Plan, params: EpisodeParams) -> Iterator[tuple[Task, Episodes]]:
    """One draw for each way and group rule, under the task of its full support."""
    count = params.episodes * params.trials
    for rule, way in product(plan.groups, plan.ways):
        size, seed = plan.support_size, [params.seed, way]
        yield Task(way, size, rule), draw_episodes(pool, way, size, plan.queries, count, rule, seed)


def draw_fitted(pool: Pool, plan: Plan, task: Task, count: int, seed: Sequence[int]) -> Episodes:
    """Training or validation episodes, as like `task` as their pool allows."""
    way = max(min(task.way, len(pool.classes)), 2)
    shot, queries = fit_sizes(pool, task.shot or plan.text_clips, plan.queries, [task.groups])
    pool.require(way, shot, queries, task.groups, "episodes.")
    return draw_episodes(pool, way, shot, queries, count, task.groups, seed)
