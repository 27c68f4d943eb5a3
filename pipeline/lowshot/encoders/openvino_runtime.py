"""The fast CPU path: OpenVINO, with one single-threaded stream for each core."""

import platform
import queue
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import numpy as np
import openvino as ov

from lowshot.base.console import say
from lowshot.base.errors import LowshotError
from lowshot.base.files import atomic, cache_path, read_json, writable_cache_path, write_json
from lowshot.base.hashes import hash_content, hash_value, remembered_hash
from lowshot.base.threads import ordered_map, worker_count
from lowshot.encoders.catalog import Modality, PinnedModel
from lowshot.encoders.recipe import model_key

# Raise it when the conversion changes, so that models are converted again.
_CONVERSION_VERSION = 4


class OpenVinoRuntime:
    def __init__(self, model: ov.Model | Path, name: str, gflops: float = 0.0) -> None:
        self.name, self.gflops = name, gflops
        self.streams = worker_count()
        config = {
            "NUM_STREAMS": self.streams,
            "INFERENCE_NUM_THREADS": self.streams,
            # By default some processors compute in 16 bits, or quantize on their own.
            "INFERENCE_PRECISION_HINT": "f32",
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
            # Pinned threads of two runs on one machine would share cores and leave others idle.
            "ENABLE_CPU_PINNING": False,
        }
        compiled = ov.Core().compile_model(model, "CPU", config)
        _, *shape = compiled.input(0).shape
        self.size = shape[0]
        self._idle: queue.SimpleQueue[ov.InferRequest] = queue.SimpleQueue()
        for _ in range(self.streams):
            self._idle.put(compiled.create_infer_request())
        # OpenVINO's binding deadlocks if two threads make its first call with an array at once.
        self.infer(np.zeros(shape, compiled.input(0).element_type.to_dtype()))

    def infer(self, frame: np.ndarray) -> np.ndarray:
        request = self._idle.get()
        try:
            request.start_async(frame[None])
            request.wait()
            return request.get_output_tensor(0).data[0].copy()
        finally:
            self._idle.put(request)

    def encode(self, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        return ordered_map(self.infer, frames, self.streams)


class Converter(Protocol):
    gflops: float

    def candidates(self) -> Iterator[tuple[str, ov.Model]]:
        """Each form of the model with its runtime's name, the fastest first."""
        ...

    def accepts(self, runtime: OpenVinoRuntime) -> bool: ...


def _folder_name(pinned: PinnedModel, modality: Modality) -> str:
    """A conversion was checked on one kind of processor, so it is used on that kind only."""
    core = ov.Core()
    key = [
        *model_key(pinned),
        _CONVERSION_VERSION,
        ov.__version__,
        platform.machine(),
        core.get_property("CPU", "FULL_DEVICE_NAME"),
        core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"),
    ]
    name = Path(pinned.model).name + ("-text" if modality == "text" else "")
    return f"{name}-{hash_value(key)[:16]}"


def _open_stored(folder: Path) -> OpenVinoRuntime | None:
    about = read_json(folder / "about.json")
    if about["runtime"] is None:
        return None
    # Damaged weights would load, and give wrong features.
    if any(remembered_hash(folder / name) != digest for name, digest in about["files"].items()):
        raise LowshotError(f"{folder} is damaged.")
    return OpenVinoRuntime(folder / "model.xml", about["runtime"], about["gflops"])


def _store(folder: Path, runtime: OpenVinoRuntime, model: ov.Model) -> None:
    with atomic(folder) as partial:
        partial.mkdir()
        try:
            ov.save_model(model, partial / "model.xml", compress_to_fp16=False)
        except RuntimeError:
            raise LowshotError(
                f"the converted model cannot be written to {folder.parent}. Free some disk space, "
                "or set LOWSHOT_CACHE to another folder."
            ) from None
        files = {path.name: hash_content(path) for path in partial.iterdir()}
        write_json(
            partial / "about.json",
            {"runtime": runtime.name, "gflops": runtime.gflops, "files": files},
        )


def open_converted(
    pinned: PinnedModel, make_converter: Callable[[], Converter], modality: Modality = "visual"
) -> OpenVinoRuntime | None:
    """The model's fastest faithful form, converted on first use. None if it has no such form."""
    name = _folder_name(pinned, modality)
    with suppress(OSError, LowshotError):
        return _open_stored(cache_path("models", name))
    from filelock import FileLock

    folder = writable_cache_path("models", name)
    with FileLock(folder.with_name(f".{name}.lock"), mode=0o666):  # Another run may be at it.
        with suppress(OSError, LowshotError):
            return _open_stored(folder)
        part = "the text tower of " if modality == "text" else ""
        say(f"Converting {part}{pinned.model} for this processor. This is done once.")
        return _convert(pinned, make_converter(), folder)


def _convert(pinned: PinnedModel, converter: Converter, folder: Path) -> OpenVinoRuntime | None:
    for name, model in converter.candidates():
        runtime = OpenVinoRuntime(model, name, converter.gflops)
        if converter.accepts(runtime):
            _store(folder, runtime, model)
            del runtime
            return _open_stored(folder)  # Its last bits differ, and later runs will use it.
    say(f"OpenVINO cannot run {pinned.model} faithfully, so PyTorch will run it in fp32.")
    write_json(folder / "about.json", {"runtime": None})
    return None
