"""Evaluating one feature file without a workspace, on episodes from all its classes."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from lowshot.base.errors import LowshotError, some
from lowshot.base.schema import Count, Natural, Section
from lowshot.datasets.clips import Clip
from lowshot.encoders.recipe import weights_of
from lowshot.encoders.weights import check_has_text, resolve
from lowshot.evaluation.inputs import class_vectors, describe_rows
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


def _class_text(features: Features, classes: list[str], text_encoder: str | None) -> np.ndarray:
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
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "text.h5"
        clips = [Clip("", "", name) for name in classes]
        extract_text(clips, weights, TextParams(model=weights.model), out)
        vectors = class_vectors(load_features(out), classes)
    if vectors.shape[1] != features.shape[2]:
        raise LowshotError(f"{weights.model} shares no space with the features in {features.path}.")
    return vectors


def evaluate_file(features: Features, request: Request, text_encoder: str | None) -> Evaluation:
    kind = head_named(request.method)
    if kind.trains:
        usable = ", ".join(name for name, other in HEADS.items() if not other.trains)
        raise LowshotError(
            f"{request.method} trains on base classes, so it runs as an experiment under "
            f"`dvc repro`. Here, choose from: {usable}."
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
    sizes = request.way, request.shot, request.queries
    pool.require(*sizes, request.groups, "--")
    episodes = draw_episodes(
        pool, *sizes, request.episodes, request.groups, [request.seed, request.way]
    )
    zero_shot = not (request.shot and kind.few_shot)
    if zero_shot:  # The same queries as other methods get at this shot, without their examples.
        episodes = episodes.with_shot(0)

    head = kind()
    text = None if kind.text == "none" else _class_text(features, pool.classes, text_encoder)
    inputs = Inputs(describe_rows(head, features, np.arange(len(features))), text)
    right = predict(head.scorer(inputs, {}, zero_shot=zero_shot), episodes) == pool.answers(
        episodes
    )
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
