"""The `train` section, and what a training run leaves."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from pydantic import Field

from lowshot.base.errors import LowshotError
from lowshot.base.schema import Count, Natural, OneOrMore, Section

Weights = dict[str, np.ndarray]


class TrainParams(Section):
    epochs: Count = 100
    episodes_per_epoch: Count = 50
    validation_episodes: Count = 300
    seeds: OneOrMore[Natural] = Field(default=[0])
    per_task: bool = False


@dataclass(frozen=True)
class Fitted:
    weights: Weights = field(default_factory=dict)
    curve: list[dict[str, float]] = field(default_factory=list)  # one record an epoch
    best_epoch: int = 0


def as_fitted(returned: object) -> Fitted:
    """What a head's `fit` returned, checked now so that no later stage fails on it."""
    fitted = Fitted(dict(returned)) if isinstance(returned, Mapping) else returned
    if not isinstance(fitted, Fitted):
        raise LowshotError(
            f"the head's fit returned {type(returned).__name__}, but must return a Fitted, or a "
            "dict of NumPy arrays."
        )
    for name, value in fitted.weights.items():
        if not (isinstance(name, str) and isinstance(value, np.ndarray | np.number)):
            raise LowshotError(
                f"the weight {name!r} that the head's fit returned is a {type(value).__name__}, "
                "but must be a NumPy array with a name. For a PyTorch model, use `weights_of`."
            )
    for record in fitted.curve:
        if lacking := [key for key in ("epoch", "loss", "validation") if key not in record]:
            raise LowshotError(
                "each record of the head's training curve needs the keys epoch, loss and "
                f"validation, but one lacks {' and '.join(lacking)}."
            )
    if fitted.curve and not 1 <= fitted.best_epoch <= len(fitted.curve):
        raise LowshotError(
            f"the head's best_epoch is {fitted.best_epoch}, but must be one of its curve's epochs, "
            f"from 1 to {len(fitted.curve)}."
        )
    curve = [
        {key: int(v) if key == "epoch" else float(v) for key, v in record.items()}
        for record in fitted.curve
    ]
    return Fitted(fitted.weights, curve, int(fitted.best_epoch))
