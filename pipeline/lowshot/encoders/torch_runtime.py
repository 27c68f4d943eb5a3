"""PyTorch inference: fp32 on any device, or half precision on CUDA, in batches across clips."""

import queue
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

import numpy as np
import torch

from lowshot.base.console import say
from lowshot.base.errors import LowshotError
from lowshot.base.threads import batched, count_setting, ordered_map
from lowshot.encoders.probes import faithful, probe_frames
from lowshot.encoders.visual_model import FrameEncoder


def wake(device: str) -> None:
    """Load CUDA's libraries in the background, while the model's packages are imported."""

    def first_use() -> None:
        with suppress(RuntimeError):  # The encoder meets the same fault, and reports it.
            x = torch.zeros(8, 8, 8, 8, dtype=torch.float16, device=device)
            torch.conv2d(x @ x, x)

    threading.Thread(target=first_use).start()


class TorchRuntime:
    def __init__(self, encoder: FrameEncoder, device: str, *, half: bool) -> None:
        """`encoder` is still on the CPU, where it gives the features that half must match."""
        self.device, self.half = torch.device(device), half
        self.size, self.gflops = encoder.size, encoder.gflops
        self.batch = count_setting("LOWSHOT_BATCH", 128 if self.device.type == "cuda" else 4)
        torch.backends.cudnn.allow_tf32 = False  # On by default, and not fp32.
        probes = probe_frames(self.size)
        exact = encoder(torch.from_numpy(probes)).numpy() if half else None
        layout = torch.channels_last if half else torch.preserve_format
        try:
            self.encoder = encoder.to(self.device, memory_format=layout)  # type: ignore[call-overload]
        except torch.OutOfMemoryError:
            raise self._no_memory("the model") from None
        self.half = exact is not None and faithful(np.stack(list(self.encode(probes))), exact)
        self.name = f"torch-{self.device.type}-{'fp16' if self.half else 'fp32'}"

    def _no_memory(self, what: str) -> LowshotError:
        return LowshotError(f"{self.device} has no memory for {what}. Set LOWSHOT_DEVICE=cpu.")

    @torch.inference_mode()
    def _forward(self, frames: torch.Tensor) -> torch.Tensor:
        with torch.autocast(self.device.type, torch.float16, enabled=self.half):
            return self.encoder(frames.to(self.device, non_blocking=True)).float()

    def _start(self, frames: list[np.ndarray]) -> torch.Tensor:
        """Queue frames on the device. Out of memory, halve the batch."""
        # Kernels are chosen by shape. With every batch padded to one shape, a frame's numbers do
        # not depend on how many frames came with it.
        padded = -len(frames) % self.batch + len(frames)
        staged = torch.empty(
            (padded, *frames[0].shape), dtype=torch.uint8, pin_memory=self.device.type == "cuda"
        )
        np.stack([*frames, *frames[-1:] * (padded - len(frames))], out=staged.numpy())
        try:
            parts = [self._forward(part) for part in staged.split(self.batch)]
            return torch.cat(parts)[: len(frames)]
        except torch.OutOfMemoryError:
            if self.batch == 1:
                raise self._no_memory("one frame") from None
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
