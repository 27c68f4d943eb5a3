"""Few-shot and zero-shot video classification. The functions mirror the `lowshot` commands."""

import importlib
import os
from typing import TYPE_CHECKING, Any

# These libraries report usage by default, and read their switch when they are first imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["DVC_NO_ANALYTICS"] = "1"

if TYPE_CHECKING:
    from lowshot.api import evaluate, extract
    from lowshot.base.errors import LowshotError
    from lowshot.labelling.api import find, label
    from lowshot.store.feature_file import load_features
    from lowshot.video.sampling import sample_frames

__version__ = "0.1.0"
__all__ = ["LowshotError", "evaluate", "extract", "find", "label", "load_features", "sample_frames"]

# Imported on first use, so that a command or stage loads only what it needs.
_HOMES = {
    "LowshotError": "base.errors",
    "evaluate": "api",
    "extract": "api",
    "find": "labelling.api",
    "label": "labelling.api",
    "load_features": "store.feature_file",
    "sample_frames": "video.sampling",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lowshot' has no attribute {name!r}")
    return getattr(importlib.import_module(f"lowshot.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
