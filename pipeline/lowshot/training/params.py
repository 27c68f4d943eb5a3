"""The `train` section, and what a training run leaves."""

from dataclasses import dataclass, field

import numpy as np
from pydantic import Field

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
