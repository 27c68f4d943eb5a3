"""Ways to give SigLIP2 fewer tokens, which lowshot does not use: their savings and their errors.

They run in fp32 on real clips. The saving is the share of the linear layers' arithmetic.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import interpolate, normalize

import lowshot
from lowshot.encoders.probes import cosines
from timing import print_table

Run = tuple[torch.Tensor, float]  # the features, and the share of the work that was done


def smaller(tower: torch.nn.Module, pixels: torch.Tensor, side: int) -> Run:
    shrunk = interpolate(pixels, side, mode="bicubic", antialias=True)
    return tower(shrunk, interpolate_pos_encoding=True).pooler_output, (side / 224) ** 2


def merged(tower: torch.nn.Module, pixels: torch.Tensor, each: int) -> Run:
    """Token merging (Bolya et al. 2023): from the fifth block on, the most alike become one."""
    x, work = tower.embeddings(pixels), 0
    sizes = torch.ones(*x.shape[:2], 1)
    for number, layer in enumerate(tower.encoder.layers):
        if number >= 4:
            a, b, size_a, size_b = x[:, ::2], x[:, 1::2], sizes[:, ::2], sizes[:, 1::2]
            best, partner = (normalize(a, dim=-1) @ normalize(b, dim=-1).mT).max(-1)
            gone, kept = best.argsort(descending=True)[..., None].tensor_split([each], 1)
            into = partner[..., None].gather(1, gone)
            total = (b * size_b).scatter_add(
                1, into.expand(-1, -1, x.shape[2]), (a * size_a).take_along_dim(gone, 1)
            )
            size_b = size_b.scatter_add(1, into, size_a.gather(1, gone))
            x = torch.cat([a.take_along_dim(kept, 1), total / size_b], 1)
            sizes = torch.cat([size_a.gather(1, kept), size_b], 1)
        x, work = layer(x, sizes.log().mT[:, None]), work + x.shape[1] / 196 / 12
    whole = [own.repeat_interleave(n[:, 0].long(), 0) for own, n in zip(x, sizes, strict=True)]
    return tower.head(tower.post_layernorm(torch.stack(whole))), work


def reused(tower: torch.nn.Module, pixels: torch.Tensor, share: float) -> Run:
    """In three of four frames, the patches that changed least keep the frame before's states."""
    x = tower.embeddings(pixels)
    still = torch.zeros(x.shape[:2], dtype=torch.bool)
    calmest = (x[1:] - x[:-1]).norm(dim=-1).argsort()[:, : round(share * x.shape[1])]
    still[1:].scatter_(1, calmest, True)
    still[::4] = False
    for layer in tower.encoder.layers:
        x = layer(x, None)
        for frame in range(1, len(x)):
            x[frame, still[frame]] = x[frame - 1, still[frame]]
    return tower.head(tower.post_layernorm(x)), 1 - still.float().mean().item()


@torch.inference_mode()
def run(videos: Path, count: int) -> None:
    import transformers

    tower = transformers.SiglipVisionModel.from_pretrained("google/siglip2-base-patch16-224").eval()
    tower, paths = getattr(tower, "vision_model", tower), sorted(videos.glob("*/*"))
    clips = [
        torch.from_numpy(lowshot.sample_frames(path)).permute(0, 3, 1, 2) / 127.5 - 1
        for path in paths[:: len(paths) // count][:count]
    ]
    exact, rows = np.stack([tower(clip).pooler_output for clip in clips]), []
    designs: dict[str, Callable[..., Run]] = {
        "Frames of 192 x 192": partial(smaller, side=192),
        "Merging 18 tokens a block": partial(merged, each=18),
        "Reusing 40% of the patches": partial(reused, share=0.4),
    }
    for name, design in designs.items():
        features, work = zip(*(design(tower, clip) for clip in clips), strict=True)
        got = np.stack(features)
        worst = cosines(got.mean(1), exact.mean(1)).min(), cosines(got, exact).min()
        rows.append([name, f"{1 - np.mean(work):.0%}", *(f"{own:.3f}" for own in worst)])
    print_table(["Designs for SigLIP2", "Saving", "Worst clip", "Worst frame"], rows)
