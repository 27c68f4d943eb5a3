"""The paper's formulas on diagonal Gaussians. The last axis is the latent one."""

from typing import NamedTuple

import torch

# Eq. 5 has no gradient at zero without it.
_ROOT_EPSILON = 1e-8


class Gaussian(NamedTuple):
    mean: torch.Tensor
    log_var: torch.Tensor

    def at(self, index: object) -> "Gaussian":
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


def class_distribution(support: Gaussian, variance: str) -> Gaussian:
    """Eq. 6, over the last axis but one: the variance of the mean, or of the whole mixture."""
    mean, var = support.mean.mean(-2), support.log_var.exp().mean(-2)
    if variance == "moments":
        return Gaussian(mean, (var + support.mean.var(-2, correction=0)).log())
    return Gaussian(mean, (var / support.mean.shape[-2]).log())


def kl_divergences(query: Gaussian, classes: Gaussian) -> torch.Tensor:
    """Eq. 8 for (..., queries, latent) against (..., way, latent): (..., queries, way)."""
    precision = (-classes.log_var).exp()
    # The square is multiplied out, so that all pairs are two matrix products.
    cross = (query.log_var.exp() + query.mean.square()) @ precision.mT
    cross = cross - 2 * query.mean @ (classes.mean * precision).mT
    of_class = (classes.log_var + classes.mean.square() * precision).sum(-1)[..., None, :]
    return 0.5 * (cross + of_class - (query.log_var + 1).sum(-1, keepdim=True))
