"""PyTorch inference: fp32 on any device, or half precision on CUDA, in batches across clips."""

import queue
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import torch

from lowshot.base.console import say
from lowshot.base.errors import LowshotError
from lowshot.base.threads import batched, count_setting, ordered_map
from lowshot.encoders.probes import faithful, probe_frames
from lowshot.encoders.visual_model import FrameEncoder


class TorchRuntime:
    def __init__(self, encoder: FrameEncoder, device: str, *, half: bool) -> None:
        self.device = torch.device(device)
        self.encoder = encoder.to(self.device)
        self.size, self.gflops = encoder.size, encoder.gflops
        on_gpu = self.device.type == "cuda"
        self.batch = count_setting("LOWSHOT_BATCH", 128 if on_gpu else 4)
        if on_gpu:
            torch.backends.cudnn.allow_tf32 = False  # On by default, and not fp32.
        self.half = half and self._half_is_faithful()
        self.name = f"torch-{self.device.type}-{'fp16' if self.half else 'fp32'}"

    @torch.inference_mode()
    def _forward(self, frames: torch.Tensor, half: bool) -> torch.Tensor:
        with torch.autocast(self.device.type, torch.float16, enabled=half):
            return self.encoder(frames.to(self.device, non_blocking=True)).float()

    def _half_is_faithful(self) -> bool:
        probes = torch.from_numpy(probe_frames(self.size))
        return faithful(*(self._forward(probes, half).cpu().numpy() for half in (True, False)))

    def _start(self, frames: list[np.ndarray]) -> torch.Tensor:
        """Queue frames on the device. Out of memory, halve the batch."""
        # Kernels are chosen by shape. With every batch padded to one shape, a frame's numbers do
        # not depend on how many frames came with it.
        padded = -len(frames) % self.batch + len(frames)
        staged = torch.zeros(
            (padded, *frames[0].shape), dtype=torch.uint8, pin_memory=self.device.type == "cuda"
        )
        np.stack(frames, out=staged.numpy()[: len(frames)])
        try:
            parts = [self._forward(part, self.half) for part in staged.split(self.batch)]
            return torch.cat(parts)[: len(frames)]
        except torch.OutOfMemoryError:
            if self.batch == 1:
                raise LowshotError(
                    f"{self.device} has no memory for one frame. Set LOWSHOT_DEVICE=cpu."
                ) from None
        self.batch //= 2
        say(f"Out of memory on {self.device}; going on with batches of {self.batch} frames.")
        return self._start(frames)

    def encode(self, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        frames = iter(frames)
        batch = list(islice(frames, self.batch))
        while batch:
            running = self._start(batch)
            batch = list(islice(frames, self.batch))  # Gathered while the device works.
            yield from running.cpu().numpy()


class Replicas:
    """One model on several devices. Each batch goes to one that is idle."""

    def __init__(self, runtimes: list[TorchRuntime]) -> None:
        first, self.count = runtimes[0], len(runtimes)
        self.name, self.size, self.gflops, self.batch = (
            first.name,
            first.size,
            first.gflops,
            first.batch,
        )
        self._idle: queue.SimpleQueue[TorchRuntime] = queue.SimpleQueue()
        for runtime in runtimes:
            self._idle.put(runtime)

    def _run(self, batch: list[np.ndarray]) -> list[np.ndarray]:
        runtime = self._idle.get()
        try:
            return list(runtime.encode(batch))
        finally:
            self._idle.put(runtime)

    def encode(self, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        return chain.from_iterable(ordered_map(self._run, batched(frames, self.batch), self.count))
