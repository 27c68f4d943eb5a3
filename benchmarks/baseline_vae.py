"""SS-CADA-VAE as a plain PyTorch loop: the same networks, loss, episodes and validation."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from lowshot.splits.episodes import Episodes


class Vae(nn.Module):
    def __init__(self, dim: int, hidden: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(dim, hidden), nn.ReLU(), nn.Linear(hidden, 128))
        self.decoder = nn.Sequential(nn.Linear(64, hidden), nn.ReLU(), nn.Linear(hidden, dim))


def logits(mean: Tensor, log_var: Tensor, way: int, shot: int) -> Tensor:
    """The first way x shot rows are the support."""
    count = way * shot
    class_mean = mean[:count].view(way, shot, -1).mean(1)
    class_var = log_var[:count].exp().view(way, shot, -1).mean(1) / shot
    mean, log_var = mean[count:, None], log_var[count:, None]
    spread = (log_var.exp() + (mean - class_mean) ** 2) / class_var
    return -0.5 * (class_var.log() - log_var - 1 + spread).sum(-1)


def train(
    visual: np.ndarray, text: np.ndarray, base: Episodes, held_out: Episodes, epochs: int, seed: int
) -> float:
    """Features are scaled already. Returns the best validation accuracy."""
    torch.manual_seed(seed)
    features = torch.from_numpy(visual), torch.from_numpy(text)
    vaes = nn.ModuleList([Vae(visual.shape[1], visual.shape[1] // 2), Vae(text.shape[1], 512)])
    optimizer = torch.optim.Adam(vaes.parameters(), 1e-3)
    _, way, shot = base.support.shape
    answers = torch.arange(way).repeat_interleave(base.query.shape[1] // way)
    best, steps = (0.0, {}), len(base) // epochs
    for epoch in range(1, epochs + 1):
        alpha = 1.5 * np.clip((epoch / epochs - 0.2) / 0.55, 0, 1)
        beta = 3 * np.clip((epoch / epochs - 0.1) / 0.2, 0, 1)
        for episode in range((epoch - 1) * steps, epoch * steps):
            rows = np.append(base.support[episode], base.query[episode])
            xs = [own[rows] for own in features]
            codes = [vae.encoder(x).chunk(2, 1) for vae, x in zip(vaes, xs, strict=True)]
            zs = [mean + (log_var / 2).exp() * torch.randn_like(mean) for mean, log_var in codes]
            loss = nn.functional.cross_entropy(logits(*codes[0], way, shot), answers)
            for i, (mean, log_var) in enumerate(codes):
                loss += ((vaes[i].decoder(zs[i]) - xs[i]) ** 2).sum(1).mean()
                loss += alpha * ((vaes[i].decoder(zs[1 - i]) - xs[i]) ** 2).sum(1).mean()
                loss += 0.25 * 0.5 * (mean**2 + log_var.exp() - log_var - 1).sum(1).mean()
            (m1, v1), (m2, v2) = codes
            gaps = (m1 - m2) ** 2 + ((v1 / 2).exp() - (v2 / 2).exp()) ** 2
            loss += beta * (gaps.sum(1) + 1e-8).sqrt().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        with torch.no_grad():
            right = []
            for support, query in zip(held_out.support, held_out.query, strict=True):
                code = vaes[0].encoder(features[0][np.append(support, query)]).chunk(2, 1)
                right.append((logits(*code, way, shot).argmax(1) == answers).float().mean().item())
        if np.mean(right) >= best[0]:
            best = float(np.mean(right)), copy.deepcopy(vaes.state_dict())
    return 100 * best[0]
