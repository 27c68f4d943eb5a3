"""`lowshot.evaluate`: episodes on features that are given, with no workspace."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, some, unknown
from lowshot.base.schema import Count, Natural, Section, parse
from lowshot.datasets.clips import Clip
from lowshot.evaluation.base_training import training_parts
from lowshot.evaluation.class_text import texts_for
from lowshot.evaluation.dataset import Dataset
from lowshot.evaluation.given import column, count_of, read_given
from lowshot.evaluation.intervals import Estimator
from lowshot.evaluation.runner import Part, Runner, Trial
from lowshot.evaluation.sources import parted_for_text
from lowshot.evaluation.suitability import check_suitable, refuse_seen, shots_taken
from lowshot.heads.lookup import Method, make_head, name_of
from lowshot.heads.scoring import winners
from lowshot.splits.episodes import GroupRule, draw_episodes
from lowshot.splits.plan import Plan, Task, Way
from lowshot.training.params import Fitted, TrainParams


class _Request(Section):
    way: Way
    shot: Natural
    queries: Count
    episodes: Annotated[Count, Field(le=1_000_000)]
    seed: Natural
    groups: GroupRule


@dataclass(frozen=True)
class Evaluation:
    """Accuracies and the half-widths of their 95% intervals are in percent."""

    method: str
    way: int
    shot: int
    queries: int
    episodes: int
    seed: int
    groups: str
    accuracy: float
    ci95: float  # over source groups
    ci95_episodes: float  # over episodes, as in the literature
    per_class: dict[str, float]
    # For a notebook. Scores are (seeds, episodes, queries, way), and answers are positions.
    scores: np.ndarray = field(repr=False, compare=False)
    answers: np.ndarray = field(repr=False, compare=False)
    query_ids: np.ndarray = field(repr=False, compare=False)
    fitted: list[Fitted] = field(repr=False, compare=False)  # weights and curve, for each seed

    def figures(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.repr}


def _dataset(features: Any, labels: Any, groups: Any) -> Dataset:
    clips, sources = read_given(features)
    name, count = "the features", count_of(sources)
    if clips is None and labels is None:
        raise LowshotError("arrays need `labels`, one for each clip.")
    if clips is not None and isinstance(features, str | Path):
        name = str(features)
    clips = clips or [Clip(str(row), "") for row in range(count)]
    if labels is not None:
        named = zip(clips, column("labels", labels, count), strict=True)
        clips = [replace(clip, label=str(label)) for clip, label in named]
    if groups is not None:
        named = zip(clips, column("groups", groups, count), strict=True)
        clips = [replace(clip, group=str(group)) for clip, group in named]
    if unlabelled := [clip.clip_id for clip in clips if not clip.label]:
        raise LowshotError(
            f"{name}: {len(unlabelled)} of {count} clips have no label ({some(unlabelled, 3)}). "
            "Extract from a folder with a subfolder for each class."
        )
    return Dataset(name, clips, sources)


def _meta_sets(data: Dataset, base: Sequence[Any], held_out: Sequence[Any] | None) -> list[Dataset]:
    """Training, validation and test classes. A fifth of the base classes validate, by default."""
    if isinstance(base, str) or isinstance(held_out, str):
        raise LowshotError("base_classes and validation_classes must be lists of classes.")
    train, val = (list(dict.fromkeys(map(str, given))) for given in (base, held_out or ()))
    for name in (*train, *val):
        if name not in data.classes:
            raise LowshotError(unknown("class", name, data.classes))
    if train and held_out is None:
        val = [*np.random.default_rng(0).permutation(sorted(train))[: max(len(train) // 5, 2)]]
    labels = np.array([clip.label for clip in data.clips])
    sets = np.where(np.isin(labels, val), 1, np.where(np.isin(labels, train), 0, 2))
    names = "the training set", "the validation set", "the test set" if train else data.name
    return [data.take(np.flatnonzero(sets == number), name) for number, name in enumerate(names)]


def evaluate(
    features: Any,
    method: Method = "prototypes",
    *,
    labels: Sequence[Any] | np.ndarray | None = None,
    options: Mapping[str, Any] | None = None,
    way: int = 5,
    shot: int = 1,
    queries: int = 15,
    episodes: int = 3000,
    seed: int = 0,
    groups: str | Sequence[Any] | np.ndarray = "disjoint",
    text_encoder: str | Path | None = None,
    descriptions: str | Path | None = None,
    class_text: Mapping[Any, Any] | None = None,
    base_classes: Sequence[Any] = (),
    validation_classes: Sequence[Any] | None = None,
    train: Mapping[str, Any] | None = None,
) -> Evaluation:
    """Score a method on episodes. `shot=0` is zero-shot.

    `features` is a file or a list of files of the same clips; or, with `labels`, an array of
    (clips, frames, dim) or a mapping of streams. `method` is a name, `module:Class`, or a head's
    class or object. `groups` is each clip's source group, or "ignore" to let support and query
    clips share one. `base_classes` are left out of the test, and a head that trains learns from
    them, with `train` as the section of that name in params.yaml.
    """
    rule, listed = (groups, None) if isinstance(groups, str) else ("disjoint", groups)
    sizes = {"way": way, "shot": shot, "queries": queries, "episodes": episodes}
    asked = parse(_Request, {**sizes, "seed": seed, "groups": rule})
    params = parse(TrainParams, {"seeds": [asked.seed], **(train or {})}, "train")
    head, name = make_head(method, options), name_of(method)
    # A head that reads only text gets the queries that others get at this shot, but no examples.
    task = Task(asked.way, max(shots_taken(head, "episodes", [0, asked.shot]), default=0))
    task = replace(task, groups=asked.groups)

    data = _dataset(features, labels, listed)
    can_train = len(base_classes) > 0  # Asked before a text model is loaded, as if any text fits.
    check_suitable(name, head, "episodes", [task.shot], data.recipes, {}, can_train=can_train)
    texts = texts_for(head, data.classes, data.sources, class_text, text_encoder, descriptions)
    if texts:
        data = replace(data, texts=texts, sources=parted_for_text(data.sources, texts))
    elif head.text != "none" and not head.scope.needs_text:
        say(f"The features do not name their encoder, so {name} uses no class text.")
    base, held_out, data = _meta_sets(data, base_classes, validation_classes)
    refuse_seen(data.trained_on, data.classes, "episodes")
    data.pool.require(asked.way, asked.shot, asked.queries, asked.groups, "--")
    drawn = draw_episodes(
        data.pool,
        asked.way,
        asked.shot,
        asked.queries,
        asked.episodes,
        asked.groups,
        [asked.seed, asked.way],
    ).with_shot(task.shot)

    tests = {task: Part(data, drawn, not task.shot, asked.groups == "disjoint")}
    plan = Plan([task.way], [task.shot], asked.queries, 0, [task.groups])
    trials = [
        Trial(head, tests, training_parts(base, held_out, plan, task, params, number), number)
        for number in dict.fromkeys(params.seeds if head.trains else ())
    ]
    results = list(Runner(name, "episodes", params).run(trials or [Trial(head, tests)]))
    scores, answers = np.stack([r.scores[task] for r in results]), data.pool.answers(drawn)
    right = winners(scores) == answers
    estimate = Estimator(data.pool, drawn)(right)
    truth = data.label[drawn.query].ravel()
    hits, counts = np.bincount(truth, right.mean(0).ravel()), np.bincount(truth)
    return Evaluation(
        method=name,
        **asked.model_dump(),
        accuracy=estimate.mean,
        ci95=estimate.ci95,
        ci95_episodes=estimate.ci95_episodes,
        per_class={
            data.classes[c]: float(100 * hits[c] / counts[c]) for c in np.flatnonzero(counts)
        },
        scores=scores,
        answers=answers,
        query_ids=np.array([clip.clip_id for clip in data.clips], object)[drawn.query],
        fitted=[result.fitted for result in results],
    )
