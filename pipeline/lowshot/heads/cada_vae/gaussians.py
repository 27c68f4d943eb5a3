"""The paper's formulas on diagonal Gaussians. The last axis is the latent one."""

from typing import NamedTuple

import torch

from lowshot.heads.cada_vae.options import ClassVariance

# Eq. 5 has no gradient at zero without it.
_ROOT_EPSILON = 1e-8


class Gaussian(NamedTuple):
    mean: torch.Tensor
    log_var: torch.Tensor

    def at(self, index: object) -> Gaussian:
        return Gaussian(self.mean[index], self.log_var[index])  # type: ignore[index]

    def sample(self, generator: torch.Generator | None) -> torch.Tensor:
        noise = torch.randn(self.mean.shape, generator=generator)
        return self.mean + (0.5 * self.log_var).exp() * noise


def kl_to_prior(p: Gaussian) -> torch.Tensor:
    """The KL term of Eq. 3."""
    return 0.5 * (p.mean.square() + p.log_var.exp() - p.log_var - 1).sum(-1)


def wasserstein(p: Gaussian, q: Gaussian) -> torch.Tensor:
    """Eq. 5."""
    deviations = (0.5 * p.log_var).exp() - (0.5 * q.log_var).exp()
    return (((p.mean - q.mean).square() + deviations.square()).sum(-1) + _ROOT_EPSILON).sqrt()


def class_distribution(
    support: Gaussian,
    variance: ClassVariance,
    present: torch.Tensor | None = None,
    *,
    pooled: bool = False,
) -> Gaussian:
    """(..., way, shot, latent) -> one Gaussian for each class's examples that are `present`.

    Its variance is the `average` of theirs, that of their `mean` (Eq. 6), or that of their whole
    mixture (`moments`). With `pooled`, all classes and dimensions share the mixture's spread.
    """
    present = torch.ones(support.mean.shape[:-1], dtype=torch.bool) if present is None else present
    # A class with no example gets a Gaussian of its padding, and the caller rules it out.
    counted = (present | ~present.any(-1, keepdim=True))[..., None]
    count = counted.sum(-2)

    def average(values: torch.Tensor) -> torch.Tensor:
        return (values * counted).sum(-2) / count

    mean, var = average(support.mean), average(support.log_var.exp())
    if variance == "moments":
        spread = average((support.mean - mean[..., None, :]).square())
        var = var + (spread.mean((-2, -1), keepdim=True) if pooled else spread)
    return Gaussian(mean, (var / count if variance == "mean" else var).log())


def kl_divergences(query: Gaussian, classes: Gaussian) -> torch.Tensor:
    """Eq. 8 for (..., queries, latent) against (..., way, latent): (..., queries, way)."""
    precision = (-classes.log_var).exp()
    # The square is multiplied out, so that all pairs are two matrix products.
    cross = (query.log_var.exp() + query.mean.square()) @ precision.mT
    cross = cross - 2 * query.mean @ (classes.mean * precision).mT
    of_class = (classes.log_var + classes.mean.square() * precision).sum(-1)[..., None, :]
    return 0.5 * (cross + of_class - (query.log_var + 1).sum(-1, keepdim=True))
