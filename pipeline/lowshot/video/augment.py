"""RandAugment (Cubuk et al. 2020), with one draw for all the frames of a view."""

from collections.abc import Sequence

import numpy as np


def augmented(frames: np.ndarray, seed: Sequence[int]) -> np.ndarray:
    """(frames, height, width, 3) uint8, after 2 operations of magnitude 9 in 30."""
    import torch
    from torchvision.transforms import v2

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(np.random.default_rng(seed).integers(1 << 62)))
        transform = v2.RandAugment(interpolation=v2.InterpolationMode.BILINEAR)
        changed = transform(torch.from_numpy(frames).permute(0, 3, 1, 2))
    return changed.permute(0, 2, 3, 1).contiguous().numpy()
