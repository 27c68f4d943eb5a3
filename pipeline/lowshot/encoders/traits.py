"""What a model's settings files say about its features. Reading them needs no PyTorch."""

import math
import re
from pathlib import Path
from typing import Any

from lowshot.base.errors import LowshotError
from lowshot.base.files import read_json
from lowshot.encoders.catalog import Traits, Window

PROCESSOR_FILES = (
    "processor_config.json",
    "video_preprocessor_config.json",
    "preprocessor_config.json",
)

# The first release read these architectures correctly, so their cached rows are still valid.
_UNCHANGED_VISUAL = re.compile(
    r"vit|deit|beit|swin|dinov2(_with_registers)?|(clip|siglip)(_vision_model)?|resnet|convnext"
)
_UNCHANGED_TEXT = re.compile(r"(distil|al)?bert|(xlm-)?roberta|mpnet|electra|clip|siglip2?")

_KINETICS_FPS = 30
_SOMETHING = re.compile(r"ssv2|something")
_KINETICS_NAME = re.compile(
    r"kinetics|(?<![a-z0-9])k-?(400|600|700|710)(?!\d)"
    # Published models whose names do not say so.
    r"|xclip-(base|large)(?!.*(hmdb|ucf))|videomae-(small|base|large|huge)(?!.*ssv2)|vjepa2-vit"
)
# Classes of Kinetics that other action datasets do not have.
_KINETICS_LABELS = {
    "abseiling",
    "air drumming",
    "arm wrestling",
    "blasting sand",
    "busking",
    "cutting watermelon",
    "dancing macarena",
    "filling eyebrows",
    "hurling (sport)",
    "zumba",
}


def read_settings(path: Path) -> dict[str, Any]:
    if not isinstance(settings := read_json(path), dict):
        raise LowshotError(f"{path} does not hold a model's settings.")
    return settings


def processor_settings(folder: Path) -> tuple[str, dict[str, Any]]:
    """The kind of a model's processor, and its settings, which are empty if it has none."""
    combined, video, image = (
        read_settings(folder / name) if (folder / name).is_file() else {}
        for name in PROCESSOR_FILES
    )
    image = combined.get("image_processor") or image
    video = combined.get("video_processor") or video
    if image and "video_processor_type" not in image:
        return "AutoImageProcessor", image
    return "AutoVideoProcessor", video or image


def _scales_plainly(settings: dict[str, Any]) -> bool:
    """Whether a processor only computes (pixel / 255 - mean) / std, with values that it states."""
    return (
        {"size", "image_mean", "image_std"} <= settings.keys()
        and not any(map(settings.get, ("include_top", "rescale_offset", "do_flip_channel_order")))
        and settings.get("do_rescale", True)
        and math.isclose(settings.get("rescale_factor", 1 / 255), 1 / 255, rel_tol=1e-4)
    )


def _window(config: dict[str, Any], on_something: bool) -> Window | None:
    """The frames that a video model was trained on. Its config gives only their number.

    The rates are those of the authors' training scripts. On Something-Something, and for X-CLIP,
    these spread the frames over the whole clip.
    """
    match config.get("model_type"):
        case "xclip":
            return {
                "frames": (config.get("vision_config") or {}).get("num_frames", 8),
                "rate": None,
            }
        case "vjepa2":
            return {"frames": config.get("frames_per_clip", 64), "rate": 4.0}
        case "videomae":
            frames, stride = config.get("num_frames", 16), 4
        case "timesformer":
            frames = config.get("num_frames", 8)
            stride = 32 if frames <= 8 else 16 if frames <= 16 else 4
        case _:
            return None
    return {"frames": frames, "rate": None if on_something else _KINETICS_FPS / stride}


def read_traits(folder: Path, name: str) -> Traits:
    config = read_settings(folder / "config.json")
    if "architecture" in config:  # A timm model.
        return {}
    origin = f"{name} {Path(str(config.get('_name_or_path'))).name}".lower()
    labels = {str(label).lower().replace("_", " ") for label in config.get("id2label", {}).values()}
    model_type, traits = str(config.get("model_type")), Traits()
    on_something = bool(_SOMETHING.search(origin)) or sum("something" in x for x in labels) > 1
    if window := _window(config, on_something):
        traits["window"] = window
    if _KINETICS_NAME.search(origin) or len(labels & _KINETICS_LABELS) > 1:
        traits["pretrained_on"] = ["kinetics"]
    if not (
        _UNCHANGED_VISUAL.fullmatch(model_type) and _scales_plainly(processor_settings(folder)[1])
    ):
        traits["visual_changed"] = True
    if (
        not _UNCHANGED_TEXT.fullmatch(model_type)
        or config.get("is_decoder")
        or (folder / "modules.json").is_file()
    ):
        traits["text_changed"] = True
    return traits
