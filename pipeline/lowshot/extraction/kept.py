"""The last model stays loaded, for a program that calls `label` or `find` again and again."""

import os

from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.recipe import Precision, model_key
from lowshot.encoders.runtime import Runtime, open_runtime

_kept: dict[object, Runtime] = {}


def kept_runtime(pinned: PinnedModel, precision: Precision) -> Runtime:
    """Of an encoder of single frames."""
    settings = (os.environ.get(f"LOWSHOT_{name}") for name in ("DEVICE", "WORKERS"))
    if (key := (*model_key(pinned), precision, *settings)) not in _kept:
        _kept.clear()
        _kept[key] = open_runtime(pinned, precision)
    return _kept[key]
