"""Everything but the clip or text itself that decides a feature's numbers."""

from typing import Any, Literal

from lowshot.encoders.catalog import PinnedModel, Traits, Window
from lowshot.encoders.edits import edits
from lowshot.encoders.weights import traits_of
from lowshot.video import SAMPLER_VERSION

Precision = Literal["fast", "exact"]
Crop = Literal["none", "center"]

# Raise a version when a change gives other numbers, so that cached rows are computed again.
# tests/test_stored_values.py fails if that is forgotten.
VISUAL_VERSION = 1
TEXT_VERSION = 1
POSE_VERSION = 1
_DEFAULT_FRAMES = 16


def _tuning(pinned: PinnedModel) -> dict[str, Any]:
    """Features carry what their encoder has seen, wherever they are taken."""
    if not pinned.tuning:
        return {}
    return {"trained_on": pinned.tuning["classes"]} | {
        k: pinned.tuning[k] for k in ("base", "random")
    }


def _visual_version(pinned: PinnedModel) -> int:
    return VISUAL_VERSION + traits_of(pinned).get("visual_changed", False)


def model_key(pinned: PinnedModel) -> list[Any]:
    """What decides the numbers that a visual model gives for a frame."""
    timm_name = traits_of(pinned).get("timm_name")
    return [pinned.revision, _visual_version(pinned), *([timm_name] if timm_name else [])]


def _whole_windows(frames: int, window: Window) -> int:
    """As many windows as fit in `frames`, but one where that is no more than the default."""
    fitting = frames - frames % window["frames"]
    return fitting if fitting > _DEFAULT_FRAMES else window["frames"]


def visual_recipe(
    pinned: PinnedModel, frames: int, crop: Crop, precision: Precision
) -> dict[str, Any]:
    """The frame size and normalisation follow from the revision, which includes its config.

    A video model's recipe has a `window`, and its `frames` are a whole number of windows.
    """
    traits: dict[str, Any] = dict(traits_of(pinned))
    return {
        "kind": pinned.family if pinned.family in ("pixels", "flow") else "visual",
        "model": pinned.model,
        "revision": pinned.revision,
        "family": pinned.family,
        "frames": _whole_windows(frames, traits["window"]) if "window" in traits else frames,
        "crop": crop,
        "precision": precision,
        "sampler_version": SAMPLER_VERSION,
        "version": _visual_version(pinned),
        **{key: traits[key] for key in ("window", "pretrained_on", "timm_name") if key in traits},
        **_tuning(pinned),
    }


def pose_recipe(pinned: PinnedModel, settings: dict[str, Any]) -> dict[str, Any]:
    about = {"kind": "pose", "model": pinned.model, "revision": pinned.revision}
    versions = {"sampler_version": SAMPLER_VERSION, "version": POSE_VERSION}
    return about | settings | versions | edits("pose")


def text_recipe(pinned: PinnedModel, tokens: int = 0) -> dict[str, Any]:
    return {
        "kind": "text",
        "model": pinned.model,
        "revision": pinned.revision,
        "tokens": tokens,
        "version": TEXT_VERSION + traits_of(pinned).get("text_changed", False),
    }


def model_of(recipe: dict[str, Any]) -> PinnedModel | None:
    if "streams" in recipe:
        return model_of(recipe["streams"][0])
    if "model" in recipe and "revision" in recipe:
        # Every other trait can be read from the model's files.
        traits: Traits | None = (
            {"timm_name": recipe["timm_name"]} if "timm_name" in recipe else None
        )
        family = recipe.get("family", "plain")
        return PinnedModel(recipe["model"], recipe["revision"], family, traits=traits)
    return None
