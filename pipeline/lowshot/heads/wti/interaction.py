"""The second paper's formulas."""

from typing import NamedTuple

import torch
from torch.nn.functional import normalize


class Tokens(NamedTuple):
    """Videos as frames, or texts as tokens. The weights add up to 1, and are 0 for padding."""

    vectors: torch.Tensor  # (items, tokens, dim)
    mask: torch.Tensor  # (items, tokens)
    weights: torch.Tensor  # (items, tokens)


def weighted(
    vectors: torch.Tensor, mask: torch.Tensor | None = None, logits: torch.Tensor | None = None
) -> Tokens:
    """Uniform without `logits`."""
    mask = (
        torch.ones(vectors.shape[:2], dtype=torch.bool, device=vectors.device)
        if mask is None
        else mask
    )
    logits = vectors.new_zeros(mask.shape) if logits is None else logits
    return Tokens(vectors, mask, logits.masked_fill(~mask, -torch.inf).softmax(1))


def token_wise(videos: Tokens, texts: Tokens) -> torch.Tensor:
    """Eq. 12 and 13 for all pairs: (videos, texts). Frames are never padding."""
    frames, words = normalize(videos.vectors, dim=-1), normalize(texts.vectors, dim=-1)
    cosines = torch.einsum("vfd,twd->vftw", frames, words)
    of_words = (cosines.amax(1) * texts.weights).sum(2)
    nearest_words = cosines.masked_fill(~texts.mask, -2).amax(3)
    return (of_words + (nearest_words * videos.weights[..., None]).sum(1)) / 2


def mean_pooled(videos: Tokens, texts: Tokens) -> torch.Tensor:
    """Eq. 1."""
    video, text = (
        normalize((normalize(side.vectors, dim=-1) * side.weights[..., None]).sum(1), dim=-1)
        for side in (videos, texts)
    )
    return video @ text.T


def symmetric_kl(scores: torch.Tensor, labels: torch.Tensor, temperature: float) -> torch.Tensor:
    """Eq. 14 and 15 for a batch's (videos, texts) scores, where text i is that of video i."""
    same = (labels[:, None] == labels).to(scores.dtype)
    target = same / same.sum(1, keepdim=True)
    one_way, other_way = (
        torch.nn.functional.kl_div(
            (logits / temperature).log_softmax(1), target, reduction="batchmean"
        )
        for logits in (scores, scores.T)
    )
    return (one_way + other_way) / 2
