"""The motion stream: torchvision's 3D ResNet-18, trained on Kinetics-400 (Tran et al. 2018).

It reads a clip's sampled frames together. Its last feature map is pooled over space and stretched
over time, which gives one vector for each frame.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import torch

from lowshot.base.threads import batched
from lowshot.base.web import fetch_cached
from lowshot.encoders.catalog import FILES, Weights
from lowshot.encoders.flops import gflops_of
from lowshot.encoders.loading import loading
from lowshot.encoders.weights import local_path

_MEAN, _STD = (0.43216, 0.394666, 0.37645), (0.22803, 0.22145, 0.216989)


class MotionRuntime:
    size = 112

    def __init__(self, weights: Weights, frames: int, device: str) -> None:
        from safetensors.torch import load_file
        from torchvision.models.video import r3d_18

        path = local_path(weights) if weights.is_local else fetch_cached(*FILES[weights.model].urls)
        with loading(weights.model):
            model = r3d_18()
            # A .pth file is read as plain tensors, without running code.
            model.load_state_dict(
                load_file(path)
                if path.suffix == ".safetensors"
                else torch.load(path, "cpu", weights_only=True)
            )
        torch.backends.cudnn.allow_tf32 = False  # On by default, and not fp32.
        self.body = torch.nn.Sequential(*list(model.children())[:-2]).eval().to(device)
        self.frames, self.device, self.name = (
            frames,
            device,
            f"torch-{torch.device(device).type}-fp32",
        )
        blank = torch.zeros(1, 3, frames, self.size, self.size, device=device)
        self.gflops = gflops_of(self.body, blank) / frames

    def encode(self, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        for clip in batched(frames, self.frames):
            with torch.inference_mode():
                pixels = (
                    torch.from_numpy(np.stack(clip)) / 255 - torch.tensor(_MEAN)
                ) / torch.tensor(_STD)
                pooled = self.body(pixels.permute(3, 0, 1, 2)[None].to(self.device)).mean((3, 4))
                vectors = torch.nn.functional.interpolate(pooled, self.frames, mode="linear")[0].T
            yield from vectors.cpu().numpy()
