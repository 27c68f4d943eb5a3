"""Training with selection on validation."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch

from lowshot.base.errors import LowshotError
from lowshot.training.params import Fitted, Weights

_GLOBAL_GENERATOR = threading.Lock()


def ramp(progress: float, start: float, end: float) -> float:
    """0 until `start`, 1 from `end`, linear between. All three are shares of the training."""
    if progress >= end:
        return 1.0
    return max(progress - start, 0.0) / (end - start) if end > start else 0.0


@contextmanager
def seeded(seed: int) -> Iterator[torch.Generator]:
    """Build a model in this block. Runs train side by side, so later draws need the generator."""
    with _GLOBAL_GENERATOR, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield torch.Generator().manual_seed(int(torch.randint(1 << 62, ())))


def descend(optimizer: torch.optim.Optimizer, terms: dict[str, torch.Tensor]) -> dict[str, float]:
    """One step on the sum of the terms. Returns their values."""
    loss = torch.stack(list(terms.values())).sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return {"loss": loss.item()} | {name: term.item() for name, term in terms.items()}


def shuffled_batches(
    count: int, size: int, epochs: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Equally many for each epoch, and of nearly equal size, so that none is left with one row."""
    steps = -(-count // size)
    return [batch for _ in range(epochs) for batch in np.array_split(rng.permutation(count), steps)]


def weights_of(model: torch.nn.Module) -> Weights:
    return {name: value.detach().numpy().copy() for name, value in model.state_dict().items()}


def train(
    step: Callable[[int, float], dict[str, float]],
    validate: Callable[[], float],
    snapshot: Callable[[], Weights],
    epochs: int,
    steps: int,
    advance: Callable[[float], object],
) -> Fitted:
    """Keep the weights of the epoch with the best validation accuracy; of equals, the last.

    `step(number, progress)` trains on one episode or batch, and returns its losses by name.
    """
    curve: list[dict[str, float]] = []
    best, best_epoch, weights = -1.0, 0, {}
    for epoch in range(1, epochs + 1):
        totals: Counter[str] = Counter()
        for number in range((epoch - 1) * steps, epoch * steps):
            totals.update(step(number, epoch / epochs))
        losses = {name: total / steps for name, total in totals.items()}
        if not torch.tensor(list(losses.values())).isfinite().all():
            raise LowshotError(f"training diverged in epoch {epoch}. Lower its learning_rate.")
        accuracy = validate()
        curve.append({"epoch": epoch, **losses, "validation": accuracy})
        if accuracy >= best:
            best, best_epoch, weights = accuracy, epoch, snapshot()
        advance(1 / epochs)
    return Fitted(weights, curve, best_epoch)
