"""Few-shot and zero-shot video classification. The functions mirror the `lowshot` commands."""

import importlib
import os
from typing import TYPE_CHECKING, Any

# These libraries report usage by default, and read their switch when they are first imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["DVC_NO_ANALYTICS"] = "1"
# A huge timeout is a way to say "wait for ever", but above 24 days the hub's client cannot connect.
for _name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
    if os.environ.get(_name, "").isdecimal():
        os.environ[_name] = str(min(int(os.environ[_name]), 86_400))

if TYPE_CHECKING:
    from lowshot.api import extract
    from lowshot.base.errors import LowshotError
    from lowshot.evaluation.checker import check_head
    from lowshot.evaluation.classifier import Classifier
    from lowshot.evaluation.given import Streams
    from lowshot.evaluation.standalone import evaluate
    from lowshot.heads.streams import Stream
    from lowshot.labelling.api import find, label
    from lowshot.labelling.search import search
    from lowshot.store.feature_file import load_features
    from lowshot.store.joined_file import load_streams
    from lowshot.video.sampling import sample_frames

__version__ = "0.2.0"
__all__ = [
    "Classifier",
    "LowshotError",
    "Stream",
    "Streams",
    "check_head",
    "evaluate",
    "extract",
    "find",
    "label",
    "load_features",
    "load_streams",
    "sample_frames",
    "search",
]

# Imported on first use, so that a command or stage loads only what it needs.
_HOMES = {
    "Classifier": "evaluation.classifier",
    "LowshotError": "base.errors",
    "Stream": "heads.streams",
    "Streams": "evaluation.given",
    "check_head": "evaluation.checker",
    "evaluate": "evaluation.standalone",
    "extract": "api",
    "find": "labelling.api",
    "label": "labelling.api",
    "load_features": "store.feature_file",
    "load_streams": "store.joined_file",
    "sample_frames": "video.sampling",
    "search": "labelling.search",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lowshot' has no attribute {name!r}")
    return getattr(importlib.import_module(f"lowshot.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
