"""Evaluating one feature file without a workspace, on episodes from all its classes."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from lowshot.base.errors import LowshotError, some
from lowshot.base.schema import Count, Natural, Section
from lowshot.datasets.clips import Clip
from lowshot.encoders.catalog import Weights
from lowshot.encoders.recipe import weights_of
from lowshot.encoders.weights import check_has_text, resolve
from lowshot.evaluation.inputs import describe_rows, refuse_seen, with_text
from lowshot.evaluation.intervals import Estimator
from lowshot.extraction.params import TextParams
from lowshot.extraction.text import extract_text
from lowshot.heads.base import Inputs, predict
from lowshot.heads.registry import HEADS, head_named
from lowshot.splits.episodes import GroupRule, Pool, draw_episodes
from lowshot.splits.plan import Way
from lowshot.store.feature_file import Features, load_features


class Request(Section):
    method: str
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


def class_vectors(
    weights: Weights, classes: list[str], templates: list[str] | None = None
) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        clips, out = [Clip("", "", name) for name in classes], Path(folder, "text.h5")
        extract_text(clips, weights, TextParams(model=weights.model, templates=templates), out)
        vectors = with_text(Inputs(np.empty(0)), load_features(out), classes).class_text
    assert vectors is not None
    return vectors


def with_class_names(
    inputs: Inputs, features: Features, classes: list[str], text_encoder: str | None
) -> Inputs:
    """By the text tower of the model that made the features."""
    own = weights_of(features.recipe)
    weights = resolve(text_encoder, "text") if text_encoder else own
    if weights is None:
        raise LowshotError(
            f"{features.path} does not say its encoder. Name it with --text-encoder."
        )
    if own and own.revision != weights.revision:
        raise LowshotError(
            f"{weights.model} shares no space with {own.model}, which made the features."
        )
    check_has_text(weights)
    vectors = class_vectors(weights, classes)
    if vectors.shape[1] != features.shape[2] and features.kind != "joined":
        raise LowshotError(f"{weights.model} shares no space with the features in {features.path}.")
    return replace(inputs, class_text=vectors)


def evaluate_file(features: Features, request: Request, text_encoder: str | None) -> Evaluation:
    kind = head_named(request.method)
    usable = [name for name, own in HEADS.items() if not own.trains and "episodes" in own.protocols]
    if request.method not in usable:
        raise LowshotError(
            f"{request.method} trains on base classes or on many labels, so it runs under "
            f"`dvc repro`. Here, choose from: {', '.join(usable)}."
        )
    if features.kind not in kind.reads:
        raise LowshotError(
            f"{features.path} holds {features.kind} features, which {request.method} does not read."
        )
    if not request.shot and not kind.zero_shot:
        raise LowshotError(
            f"{request.method} needs examples. Use --shot 1 or more, or --method text."
        )
    if unlabelled := features.clip_id[features.label == ""].tolist():
        raise LowshotError(
            f"{features.path}: {len(unlabelled)} of {len(features)} clips have no label "
            f"({some(unlabelled, 3)}). Extract from a folder with a subfolder for each class."
        )
    groups = np.where(features.group == "", features.clip_id, features.group)
    pool = Pool(features.label.tolist(), groups.tolist(), str(features.path))
    refuse_seen(features.trained_on, pool.classes, "episodes")
    sizes = request.way, request.shot, request.queries
    pool.require(*sizes, request.groups, "--")
    episodes = draw_episodes(
        pool, *sizes, request.episodes, request.groups, [request.seed, request.way]
    )
    zero_shot = not (request.shot and kind.few_shot)
    if zero_shot:  # The same queries as other methods get at this shot, without their examples.
        episodes = episodes.with_shot(0)

    head = kind()
    inputs = describe_rows(head, features, np.arange(len(features)))
    if head.text != "none":
        inputs = with_class_names(inputs, features, pool.classes, text_encoder)
    predicted = predict(head.scorer(inputs, {}, zero_shot=zero_shot), episodes, inputs.absent)
    right = predicted == pool.answers(episodes)
    estimate = Estimator(pool, episodes)(right)
    labels = pool.label[episodes.query].ravel()
    hits, asked = np.bincount(labels, right.ravel()), np.bincount(labels)
    return Evaluation(
        **request.model_dump(),
        accuracy=estimate.mean,
        ci95=estimate.ci95,
        ci95_episodes=estimate.ci95_episodes,
        per_class={pool.classes[c]: float(100 * hits[c] / asked[c]) for c in np.flatnonzero(asked)},
    )
