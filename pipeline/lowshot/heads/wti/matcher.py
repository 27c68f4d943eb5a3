"""What a token-wise head learns on top of frozen encoders. Untrained, it changes nothing."""

from typing import Self

import numpy as np
import torch
from torch import nn
from torch.nn.functional import normalize

from lowshot.heads.base import Inputs, Scorer, Wordings
from lowshot.heads.streams import at_frames, concatenated
from lowshot.heads.wti.interaction import Tokens, mean_pooled, token_wise, weighted
from lowshot.heads.wti.options import Interaction, WtiOptions
from lowshot.splits.episodes import Episodes
from lowshot.training.loop import seeded
from lowshot.training.params import Weights

_COSINES_AT_ONCE = 1 << 24
_CLIPS_AT_ONCE = 256


def class_tokens(wordings: Wordings, *, whole_only: bool) -> tuple[torch.Tensor, torch.Tensor]:
    """The tokens of all of each class's wordings in a row, padded, and their mask."""
    mask = wordings.mask & (np.arange(wordings.mask.shape[1]) == 0) if whole_only else wordings.mask
    rows = [
        wordings.tokens[wordings.label == c][mask[wordings.label == c]]
        for c in np.unique(wordings.label)
    ]
    padded = nn.utils.rnn.pad_sequence(
        [torch.from_numpy(row).float() for row in rows], batch_first=True
    )
    return padded, torch.arange(padded.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]


def _silent(*layers: nn.Module) -> nn.Sequential:
    """Its output starts at zero."""
    for parameter in layers[-1].parameters():
        nn.init.zeros_(parameter)
    return nn.Sequential(*layers)


class _Side(nn.Module):
    """For one modality: a residual map of low rank, and the weight network."""

    def __init__(self, dim: int, options: WtiOptions, weigh: bool) -> None:
        super().__init__()
        rank, hidden = options.adapter, options.hidden
        self.adapter = (
            _silent(nn.Linear(dim, rank), nn.Linear(rank, dim, bias=False)) if rank else None
        )
        self.weigher = (
            _silent(nn.Linear(dim, hidden), nn.ReLU(), nn.Linear(hidden, 1)) if weigh else None
        )

    def forward(
        self, raw: torch.Tensor, mask: torch.Tensor | None = None, added: torch.Tensor | float = 0.0
    ) -> Tokens:
        length = raw.norm(dim=-1, keepdim=True)
        vectors = normalize(raw, dim=-1) + added
        logits = self.weigher(vectors * length)[..., 0] if self.weigher else None
        return weighted(vectors + self.adapter(vectors) if self.adapter else vectors, mask, logits)


class Matcher(nn.Module):
    def __init__(self, inputs: Inputs, options: WtiOptions, interaction: Interaction) -> None:
        super().__init__()
        assert inputs.wordings is not None
        _, frames, dim = inputs.aligned.values.shape
        others = sum(stream.values.shape[2] for stream in inputs.streams.values()) - dim
        self.pools = interaction == "mean"
        self.video, self.text = (_Side(dim, options, interaction == "weighted") for _ in range(2))
        self.temporal = nn.Parameter(torch.zeros(frames, dim))
        # Eq. 10: the appearance and motion streams, where they are joined to the frames.
        self.streams = _silent(nn.Linear(others, dim, bias=False)) if others else None

    @classmethod
    def of(
        cls, inputs: Inputs, options: WtiOptions, interaction: Interaction, weights: Weights
    ) -> Self:
        with seeded(0):
            matcher = cls(inputs, options, interaction)
        if weights:
            matcher.load_state_dict({name: torch.from_numpy(w) for name, w in weights.items()})
        return matcher

    def videos(self, inputs: Inputs, rows: np.ndarray, frames: np.ndarray | None = None) -> Tokens:
        """`frames` stand in for the clips' own, as an augmented view does."""
        frames, added = inputs.aligned.values[rows] if frames is None else frames, self.temporal
        if self.streams:
            others = [s.take(rows) for s in inputs.streams.values() if s is not inputs.aligned]
            joined = torch.from_numpy(at_frames(concatenated(others), frames.shape[1])).float()
            added = added + self.streams(normalize(joined, dim=-1))
        return self.video(torch.from_numpy(frames).float(), None, added)

    def forward(self, videos: Tokens, texts: Tokens) -> torch.Tensor:
        return (mean_pooled if self.pools else token_wise)(videos, texts)

    def _texts(self, inputs: Inputs) -> Tokens:
        assert inputs.wordings is not None
        return self.text(*class_tokens(inputs.wordings, whole_only=self.pools))

    @torch.no_grad()
    def scorer(self, inputs: Inputs) -> Scorer:
        texts = self._texts(inputs)
        classes, length = texts.mask.shape
        table = np.full((len(inputs), classes), np.nan, np.float32)
        step = max(_COSINES_AT_ONCE // (_CLIPS_AT_ONCE * len(self.temporal) * length), 1)
        parts = [
            Tokens(*fields) for fields in zip(*(part.split(step) for part in texts), strict=True)
        ]

        @torch.no_grad()
        def score(episodes: Episodes) -> np.ndarray:
            rows = np.unique(episodes.query)
            rows = rows[np.isnan(table[rows, 0])]
            for start in range(0, len(rows), _CLIPS_AT_ONCE):
                videos = self.videos(inputs, batch := rows[start : start + _CLIPS_AT_ONCE])
                table[batch] = torch.hstack([self(videos, part) for part in parts]).numpy()
            return table[episodes.query[..., None], episodes.classes[:, None]]

        return score

    @torch.no_grad()
    def explain(self, inputs: Inputs, clip: int, label: int) -> Weights:
        video, texts = self.videos(inputs, np.array([clip])), self._texts(inputs)
        words = texts.vectors[label, texts.mask[label]]
        return {
            "frame_weights": video.weights[0].numpy(),
            "token_weights": texts.weights[label, texts.mask[label]].numpy(),
            "cosines": (normalize(words, dim=-1) @ normalize(video.vectors[0], dim=-1).T).numpy(),
        }
