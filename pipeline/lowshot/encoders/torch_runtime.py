"""PyTorch inference: fp32 on any device, or half precision on a GPU, in batches across clips."""

import copy
import queue
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

import numpy as np
import torch

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, first_line
from lowshot.base.threads import batched, count_setting, ordered_map
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.devices import UnfitDeviceError
from lowshot.encoders.network import FrameEncoder
from lowshot.encoders.probes import faithful
from lowshot.encoders.quick_start import load_recorded
from lowshot.encoders.visual_model import load_frame_encoder
from lowshot.encoders.weights import traits_of

_BATCH = {"cuda": 128, "mps": 32, "cpu": 4}  # frames


def _is_out_of_memory(error: RuntimeError) -> bool:
    """On Apple's GPU, only the message tells."""
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)


def _wake(device: str) -> None:
    """Load CUDA's libraries in the background, while the model's packages are imported."""

    def first_use() -> None:
        with suppress(RuntimeError):  # The encoder meets the same fault, and reports it.
            x = torch.zeros(8, 8, 8, 8, dtype=torch.float16, device=device)
            torch.conv2d(x @ x, x)

    threading.Thread(target=first_use).start()


class TorchRuntime:
    def __init__(self, encoder: FrameEncoder, device: str, *, half: bool) -> None:
        """Half precision, and any GPU, must give the features that the CPU gives in fp32."""
        self.device, self.half, self.encoder = torch.device(device), half, encoder
        self.size, self.gflops, self.window = encoder.size, encoder.gflops, encoder.window or 1
        on_cpu = self.device.type == "cpu"
        # In frames, and for a video model whole windows: on a GPU, those of two clips or more.
        usual = max(_BATCH[self.device.type], (1 if on_cpu else 2) * self.window)
        self.batch = self._whole_windows(count_setting("LOWSHOT_BATCH", usual))
        torch.backends.cudnn.allow_tf32 = False  # On by default, and not fp32.
        channels_last = half and self.device.type != "mps" and not encoder.window
        try:
            layout = torch.channels_last if channels_last else torch.preserve_format
            encoder.to(self.device, memory_format=layout)  # type: ignore[call-overload]
            self.half = half and self._half_is_faithful()
            if not (self.half or on_cpu or self._is_faithful()):
                raise UnfitDeviceError(f"{device} gives other features than the CPU")
        except RuntimeError as error:
            if _is_out_of_memory(error):
                raise self._no_memory("the model") from None
            raise UnfitDeviceError(f"{device} cannot run the model ({first_line(error)})") from None
        self.name = f"torch-{self.device.type}-{'fp16' if self.half else 'fp32'}"

    def _whole_windows(self, frames: int) -> int:
        return max(frames - frames % self.window, self.window)

    def _is_faithful(self) -> bool:
        return faithful(np.stack(list(self.encode(self.encoder.probes()))), self.encoder.reference)

    def _half_is_faithful(self) -> bool:
        with suppress(RuntimeError):  # An operation may exist only in fp32.
            return self._is_faithful()
        return False

    def _no_memory(self, what: str) -> LowshotError:
        return LowshotError(f"{self.device} has no memory for {what}. Set LOWSHOT_DEVICE=cpu.")

    @torch.inference_mode()
    def _forward(self, frames: torch.Tensor) -> torch.Tensor:
        with torch.autocast(self.device.type, torch.float16, enabled=self.half):
            return self.encoder(frames.to(self.device, non_blocking=self._pins)).float()

    @property
    def _pins(self) -> bool:
        """Only CUDA keeps a batch's memory safe while it is copied in the background."""
        return self.device.type == "cuda"

    def _start(self, frames: list[np.ndarray]) -> torch.Tensor:
        """Queue frames on the device. Out of memory, halve the batch."""
        # Kernels are chosen by shape. With every batch padded to one shape, a frame's numbers do
        # not depend on how many frames came with it.
        padded = -len(frames) % self.batch + len(frames)
        staged = torch.empty((padded, *frames[0].shape), dtype=torch.uint8, pin_memory=self._pins)
        np.stack([*frames, *frames[-1:] * (padded - len(frames))], out=staged.numpy())
        try:
            parts = [self._forward(part) for part in staged.split(self.batch)]
            return torch.cat(parts)[: len(frames)]
        except RuntimeError as error:
            if not _is_out_of_memory(error):
                raise
            if self.batch == self.window:
                raise self._no_memory("one window" if self.window > 1 else "one frame") from None
        self.batch = self._whole_windows(self.batch // 2)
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
        self.name = first.name
        self.size = first.size
        self.gflops = first.gflops
        self.batch = first.batch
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


def _on_each(encoder: FrameEncoder, devices: list[str], *, half: bool) -> TorchRuntime | Replicas:
    encoders = [encoder, *(copy.deepcopy(encoder) for _ in devices[1:])]
    runtimes = [TorchRuntime(*pair, half=half) for pair in zip(encoders, devices, strict=True)]
    return runtimes[0] if len(runtimes) == 1 else Replicas(runtimes)


def open_on_gpus(pinned: PinnedModel, devices: list[str], *, half: bool) -> TorchRuntime | Replicas:
    if devices[0].startswith("cuda"):
        _wake(devices[0])
    if half and "window" not in traits_of(pinned):
        with suppress(UnfitDeviceError):  # The model's own code may still run there.
            return _on_each(load_recorded(pinned), devices, half=True)
    return _on_each(load_frame_encoder(pinned), devices, half=half)
