"""Everything but the clip or text itself that decides a feature's numbers."""

from typing import Any, Literal

from lowshot.encoders.catalog import Weights
from lowshot.video.sampling import SAMPLER_VERSION

Precision = Literal["fast", "exact"]
Crop = Literal["none", "center"]

# Raise a version when a change gives other numbers, so that cached rows are computed again.
# tests/test_stored_values.py fails if that is forgotten.
VISUAL_VERSION = 1
TEXT_VERSION = 1
POSE_VERSION = 1


def _tuning(weights: Weights) -> dict[str, Any]:
    """Features carry what their encoder has seen, wherever they are taken."""
    if not weights.tuning:
        return {}
    return {"trained_on": weights.tuning["classes"]} | {
        k: weights.tuning[k] for k in ("base", "random")
    }


def visual_recipe(
    weights: Weights, frames: int, crop: Crop, precision: Precision
) -> dict[str, Any]:
    """The frame size and normalisation follow from the revision, which includes its config."""
    return {
        "kind": weights.family if weights.family in ("pixels", "flow") else "visual",
        "model": weights.model,
        "revision": weights.revision,
        "family": weights.family,
        "frames": frames,
        "crop": crop,
        "precision": precision,
        "sampler_version": SAMPLER_VERSION,
        "version": VISUAL_VERSION,
        **_tuning(weights),
    }


def pose_recipe(weights: Weights, settings: dict[str, Any]) -> dict[str, Any]:
    about = {"kind": "pose", "model": weights.model, "revision": weights.revision}
    return about | settings | {"sampler_version": SAMPLER_VERSION, "version": POSE_VERSION}


def text_recipe(weights: Weights, tokens: int = 0) -> dict[str, Any]:
    return {
        "kind": "text",
        "model": weights.model,
        "revision": weights.revision,
        "tokens": tokens,
        "version": TEXT_VERSION,
    }


def weights_of(recipe: dict[str, Any]) -> Weights | None:
    if "streams" in recipe:
        return weights_of(recipe["streams"][0])
    if "model" in recipe and "revision" in recipe:
        return Weights(recipe["model"], recipe["revision"], recipe.get("family", "plain"))
    return None
