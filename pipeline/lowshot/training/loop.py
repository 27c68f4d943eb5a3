"""Episodic training with selection on validation."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from lowshot.base.errors import LowshotError
from lowshot.training.params import Fitted, TrainParams, Weights


def ramp(progress: float, start: float, end: float) -> float:
    """0 until `start`, 1 from `end`, linear between. All three are shares of the training."""
    if progress >= end:
        return 1.0
    return max(progress - start, 0.0) / (end - start) if end > start else 0.0


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Repeatable, and leaves the caller's random numbers as they were."""
    # Adam's moments decay into denormal numbers, which are many times slower to compute with.
    torch.set_flush_denormal(True)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_flush_denormal(False)


def weights_of(model: torch.nn.Module) -> Weights:
    return {name: value.detach().numpy().copy() for name, value in model.state_dict().items()}


def train(
    step: Callable[[int, float], dict[str, float]],
    validate: Callable[[], float],
    snapshot: Callable[[], Weights],
    params: TrainParams,
    advance: Callable[[int], object],
) -> Fitted:
    """Keep the weights of the epoch with the best validation accuracy; of equals, the last.

    `step(episode, progress)` trains on one episode and returns its losses by name.
    """
    curve: list[dict[str, float]] = []
    best, best_epoch, weights = -1.0, 0, {}
    for epoch in range(1, params.epochs + 1):
        totals: Counter[str] = Counter()
        first = (epoch - 1) * params.episodes_per_epoch
        for episode in range(first, first + params.episodes_per_epoch):
            totals.update(step(episode, epoch / params.epochs))
        losses = {name: total / params.episodes_per_epoch for name, total in totals.items()}
        if not torch.tensor(list(losses.values())).isfinite().all():
            raise LowshotError(f"training diverged in epoch {epoch}. Lower its learning_rate.")
        accuracy = validate()
        curve.append({"epoch": epoch, **losses, "validation": accuracy})
        if accuracy >= best:
            best, best_epoch, weights = accuracy, epoch, snapshot()
        advance(1)
    return Fitted(weights, curve, best_epoch)
