"""Reading result files into comparisons, for episodes and for tests on all classes."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from lowshot.evaluation.intervals import Estimator, FoldEstimator, generalised_weights
from lowshot.evaluation.results import NOT_TESTED, Results
from lowshot.report.scores import Comparison, Method, Score, in_order
from lowshot.splits.folds import Shots
from lowshot.splits.plan import Task
from lowshot.splits.stored import StoredEpisodes

GROUP_RULES = {"disjoint": "source groups kept apart", "ignore": "source groups ignored"}


@dataclass(frozen=True)
class Baselines:
    entry: str | None = None  # by default, prototypes on each method's own features
    names: Mapping[str, str] = field(default_factory=dict)  # of the prototypes entry on features


def methods_of(results: Mapping[str, Results]) -> list[Method]:
    return [
        Method(name, variant, result)
        for name, result in results.items()
        for variant in range(len(result.about["variants"]))
    ]


def _alike(results: Mapping[str, Results], test: Callable[[Any], Any]) -> list[dict[str, Results]]:
    """The sets of results that took the same test, as `test` describes it from their `about`."""
    sets: dict[str, dict[str, Results]] = {}
    for name, result in results.items():
        if (description := test(result.about)) is not None:
            sets.setdefault(json.dumps(description), {})[name] = result
    return list(sets.values())


def _fill(
    comparison: Comparison,
    results: Mapping[str, Results],
    shots: Sequence[Shots],
    read: Callable[[Method, Shots], Score | None],
    baselines: Baselines,
) -> Comparison:
    """Prototypes on each set of features come first, also where no entry asks for them."""
    methods = methods_of(results)
    for method in methods:
        method.scores = {k: score for k in shots if (score := read(method, k))}
    plain = {m.about["features"]: m for m in reversed(methods) if m.is_prototypes}
    for result in results.values():
        name = baselines.names.get(features := Method("", -1, result).baseline_features, "")
        name = name if name and name not in results else f"prototypes on {features}"
        row = plain.setdefault(features, carried := Method(name, -1, result))
        found = {k: row.scores.get(k) or read(carried, k) for k in in_order([1, *shots])}
        row.scores = {k: score for k, score in found.items() if score}
    first = sorted(plain.values(), key=lambda method: (method.variant < 0, method.name))
    comparison.methods = [method for method in dict.fromkeys(first + methods) if method.scores]
    picked = next((m.scores for m in comparison.chosen if m.entry == baselines.entry), {})
    for method, k, score in comparison.each_score():
        prototypes = plain[method.baseline_features].scores.get(k or 1)
        baseline = picked.get(k) or picked.get(k or 1) or prototypes
        score.name = method.name
        score.prototypes, score.baseline = prototypes, None if baseline is score else baseline
    return comparison


def _episode_score(
    stored: StoredEpisodes,
    comparison: Comparison,
    estimator: Callable[[Task], Estimator],
    method: Method,
    shot: Shots,
) -> Score | None:
    task = Task(comparison.way, int(shot), comparison.groups)  # type: ignore[arg-type]
    arrays, key, episodes = method.results.arrays, f"{method.prefix}/{task.name}", stored.of(task)
    if (positions := arrays.get(key)) is None:
        return None
    support = task.shot or stored.plan.text_clips * method.about["reads_support_text"]
    answers = np.take_along_axis(episodes.classes[None].astype(np.int16), positions, 2)
    return Score(
        "/".join(filter(None, [comparison.dataset, task.name])),
        estimator(Task(task.way, support, task.groups)),
        support,
        episodes.query,
        stored.pool.label[episodes.query],
        np.where(positions < 0, positions, answers),
        len(positions),
        arrays.get(f"{key}/clip_scores"),
    )


def on_episodes(
    results: Mapping[str, Results], stored: StoredEpisodes, baselines: Baselines, dataset: str = ""
) -> Iterator[Comparison]:
    plan, pool = stored.plan, stored.pool
    estimator = cache(lambda task: Estimator(pool, stored.of(task).with_shot(task.shot)))
    description = (
        f"Every method is scored on the same {len(stored.of(plan.tasks[0])):,} episodes of the "
        f"{len(pool.classes)} test classes, with {plan.queries} queries for each class."
    )
    if plan.text_clips and any(result.about["reads_support_text"] for result in results.values()):
        description += (
            f" With tags as text, a zero-shot class is described by the tags of {plan.text_clips} "
            "support clips, whose frames are not seen. Queries have no text."
        )
    for rule, way in product(plan.groups, plan.ways):
        comparison = Comparison(
            "episodes",
            f"{way}way-{rule}" + f"-on-{dataset}" * bool(dataset),
            f"{way}-way episodes{f' of {dataset}' * bool(dataset)}, {GROUP_RULES[rule]}",
            " ".join([description, *stored.notes]),
            pool.classes,
            [clip.clip_id for clip in stored.clips],
            way,
            dataset,
            rule,
            is_main=(way, rule) == (plan.ways[0], plan.groups[0]),
        )
        read = partial(_episode_score, stored, comparison, estimator)
        yield _fill(comparison, results, plan.shots, read, baselines)


def on_other_episodes(results: Mapping[str, Results], baselines: Baselines) -> Iterator[Comparison]:
    """For entries of `experiments` with `test_on`."""
    names: list[str] = []
    for same in _alike(results, lambda about: about.get("other", {}).get("episodes")):
        others = {name: result.other() for name, result in same.items()}
        first = next(iter(same))
        name = same[first].about["other"]["name"]
        names.append(f"{name} ({first})" if name in names else name)
        there = {name: result for name, (_, result) in others.items()}
        yield from on_episodes(there, others[first][0], baselines, names[-1])


def _class_score(
    comparison: Comparison, labels: np.ndarray, groups: np.ndarray, method: Method, shots: Shots
) -> Score | None:
    part = "other" if comparison.dataset else shots
    arrays, key, about = method.results.arrays, f"{method.prefix}/{part}", method.about
    if (rank := arrays.get(f"{key}/rank")) is None:
        return None
    if comparison.dataset and shots != about["other"].get("shots", "all"):
        return None
    tested = np.flatnonzero(rank[0] != NOT_TESTED)
    fold = arrays.get(f"{key}/fold", np.where(rank == NOT_TESTED, NOT_TESTED, 0))
    score = Score(
        {"other": "other_dataset", "all": "all"}.get(str(part), f"{shots}shot"),
        FoldEstimator(labels, groups, fold, shots),
        np.inf if shots == "all" else shots,
        tested,
        labels[tested],
        arrays[f"{key}/predicted"][:, tested],
        len(about.get("seeds", rank)),
        arrays.get(f"{key}/scores"),
    )
    if comparison.kind == "generalised":
        seen = np.isin(comparison.classes, about["generalised"]["seen"])
        *parts, score.weights = generalised_weights(score.right, score.truth, seen)
        for name, weights in zip(("seen", "unseen"), parts, strict=True):
            score.extras[name] = score.estimator(score.right, weights=weights)
        score.key = f"generalised-{score.key}"
    elif comparison.way > 5:
        score.extras["top5"] = score.estimator(rank[:, tested] < 5)
    return score


def on_all_classes(results: Mapping[str, Results], baselines: Baselines) -> Iterator[Comparison]:
    for same in _alike(results, lambda about: about.get("generalised", {})):
        abouts = [result.about for result in same.values()]
        clip_ids, names, groups = zip(*(about := abouts[0])["clips"], strict=True)
        classes, labels = np.unique(names, return_inverse=True)
        kind, title = "classes", f"All {len(classes)} classes at once"
        sentences = [
            f"Each clip is classified into one of the {len(classes)} classes.",
            "The test clips are those of the official split."
            if about["official"]
            else f"Each source group is tested once, in {about['folds']}-fold cross-validation.",
        ]
        if seen := about.get("generalised", {}).get("seen"):
            kind, title = "generalised", "Seen and unseen classes at once"
            sentences.append(
                f"The {len(seen)} seen classes keep all their examples, and the shots are those "
                "of the unseen classes. The figure is the harmonic mean of the two accuracies."
            )
        sentences += filter(None, dict.fromkeys(about["note"] for about in abouts))
        slug, facts = "generalised" if seen else "all-classes", (classes.tolist(), list(clip_ids))
        comparison = Comparison(kind, slug, title, " ".join(sentences), *facts, len(classes))  # type: ignore[arg-type]
        read = partial(_class_score, comparison, labels, np.array(groups))
        shots = in_order(k for about in abouts for k in about["shots"])
        yield _fill(comparison, same, shots, read, baselines)


def on_other_datasets(results: Mapping[str, Results], baselines: Baselines) -> Iterator[Comparison]:
    """For entries of `classifiers` with `test_on`."""
    for same in _alike(results, lambda about: about.get("other")):
        entry, there = next((name, result.about["other"]) for name, result in same.items())
        name, classes, labels = there["name"], there["classes"], np.array(there["labels"])
        comparison = Comparison(
            "classes",
            f"other-dataset-{entry}",
            f"Trained here, tested on {name} with {len(classes)} classes",
            f"The methods learn from all clips here, and are tested on {name} ({len(labels)} "
            f"clips; {there['shared']} classes are also ours).",
            classes,
            there.get("clip_ids", []),
            len(classes),
            name,
        )
        read = partial(_class_score, comparison, labels, np.array(there["groups"]))
        yield _fill(comparison, same, [there.get("shots", "all")], read, baselines)


def variant_scores(
    results: Results, episodes: StoredEpisodes | None = None
) -> list[dict[Shots, Score]]:
    """For each variant of one result file, its scores by shots. Give an experiment's episodes."""
    named, plain = {"": results}, Baselines()
    found = on_episodes(named, episodes, plain) if episodes else on_all_classes(named, plain)
    return [method.scores for method in next(found).variants("")]
