"""The ResNeXt-style network of the third paper's section 3.3."""

import numpy as np
import torch
from torch import nn

from lowshot.heads.base import Inputs, Scorer
from lowshot.heads.resnext.options import ResNextOptions
from lowshot.splits.episodes import Episodes
from lowshot.training.loop import seeded
from lowshot.training.params import Weights

_BLOCKS, _BRANCHES = 3, 8
_CLIPS_AT_ONCE = 64
_MOMENTUM = 0.3  # An epoch may be 3 steps, after which validation reads the running statistics.


def _convolution(
    inputs: int, outputs: int, size: int, stride: tuple[int, int] = (1, 1), groups: int = 1
) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs, momentum=_MOMENTUM),
    ]


class _Block(nn.Module):
    """Eight branches of two convolutions, as one grouped pair, and the transition layer."""

    def __init__(self, options: ResNextOptions, stride: tuple[int, int]) -> None:
        super().__init__()
        self.stride, width = stride, _BRANCHES * options.branch_channels
        self.branches = nn.Sequential(
            *_convolution(options.channels, width, 1),
            nn.ReLU(),
            *_convolution(width, width, 3, stride, _BRANCHES),
            nn.ReLU(),
            *_convolution(width, options.channels, 1),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (self.branches(x) + x[..., :: self.stride[0], :: self.stride[1]]).relu()


def backbone(shape: tuple[int, ...], options: ResNextOptions) -> nn.Sequential:
    """For (channels, height, width). Long axes are halved at each step; joints never are."""
    channels, height, width = shape
    stride = (2 if height >= 16 else 1, 2 if width >= 32 else 1)
    blocks = (
        _Block(options, stride if number or width >= 32 else (1, 1)) for number in range(_BLOCKS)
    )
    stem = _convolution(channels, options.channels, 3, stride)
    return nn.Sequential(nn.BatchNorm2d(channels, momentum=_MOMENTUM), *stem, nn.ReLU(), *blocks)


class Recogniser(nn.Module):
    def __init__(self, inputs: Inputs, classes: int, options: ResNextOptions) -> None:
        super().__init__()
        self.network = backbone(inputs.visual.shape[2:], options)
        self.classifier = nn.Linear(options.channels, classes)

    def features(self, clips: np.ndarray) -> torch.Tensor:
        """(clips, people, channels, height, width) -> the mean of each clip's people."""
        present = torch.from_numpy(clips.any((2, 3, 4)))
        people = torch.from_numpy(clips)[present].float()
        vectors = torch.zeros(*present.shape, self.classifier.in_features)
        if len(people):
            vectors[present] = self.network(people).mean((2, 3))
        return vectors.sum(1) / present.sum(1, keepdim=True).clamp(1)

    def scorer(self, inputs: Inputs) -> Scorer:
        @torch.no_grad()
        def score(episodes: Episodes) -> np.ndarray:
            self.eval()
            rows = episodes.query.ravel()
            parts = np.array_split(rows, -(-len(rows) // _CLIPS_AT_ONCE))
            logits = torch.cat(
                [self.classifier(self.features(inputs.visual[part])) for part in parts]
            )
            by_query = logits.numpy().reshape(*episodes.query.shape, -1)
            return np.take_along_axis(by_query, episodes.classes[:, None], 2)

        return score

    @torch.no_grad()
    def heat_map(self, clip: np.ndarray, label: int) -> np.ndarray:
        """Section 4.4's class activation map of the first person: (frames, joints)."""
        maps = self.eval().network(torch.from_numpy(clip[clip.any((1, 2, 3))][:1]).float())
        weights = self.classifier.weight[label] - self.classifier.weight.mean(0)
        heat = torch.einsum("c,nchw->nhw", weights, maps)[None]
        return nn.functional.interpolate(heat, clip.shape[2:], mode="bilinear")[0, 0].numpy()


def restored(inputs: Inputs, options: ResNextOptions, weights: Weights) -> Recogniser:
    with seeded(0):
        model = Recogniser(inputs, len(weights["classifier.bias"]), options)
    model.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})
    return model
