"""The script that people write: decord, and eager PyTorch in fp32 with one clip a batch.

Usage: baseline_extract.py FOLDER ENCODER OUT.npy
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

# isort: split
import decord  # It crashes some builds of PyTorch if it is imported first.

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def load(name: str) -> tuple[Callable[[torch.Tensor], torch.Tensor], list[float], list[float]]:
    if name == "densenet201":
        import timm

        model = (
            timm.create_model("densenet201.tv_in1k", pretrained=True, num_classes=0)
            .eval()
            .to(DEVICE)
        )
        return model, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    import transformers

    if name == "vit":
        vit = transformers.ViTModel.from_pretrained(
            "google/vit-base-patch16-224", add_pooling_layer=False
        ).to(DEVICE)
        return lambda x: vit(x).last_hidden_state[:, 0], [0.5] * 3, [0.5] * 3
    siglip = transformers.SiglipVisionModel.from_pretrained("google/siglip2-base-patch16-224").to(
        DEVICE
    )
    return lambda x: siglip(x).pooler_output, [0.5] * 3, [0.5] * 3


@torch.inference_mode()
def main(folder: str, name: str, out: str) -> None:
    model, mean, std = load(name)
    features = []
    for path in sorted(Path(folder).glob("*/*")):
        video = decord.VideoReader(str(path), width=224, height=224)
        frames = video.get_batch([int((i + 0.5) * len(video) / 16) for i in range(16)]).asnumpy()
        pixels = (torch.from_numpy(frames) / 255 - torch.tensor(mean)) / torch.tensor(std)
        features.append(model(pixels.permute(0, 3, 1, 2).contiguous().to(DEVICE)).cpu().numpy())
    np.save(out, np.stack(features))


if __name__ == "__main__":
    main(*sys.argv[1:])
