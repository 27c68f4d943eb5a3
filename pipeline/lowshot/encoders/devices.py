"""Which device runs the encoders."""

import ctypes
import os
import re

from lowshot.base.errors import LowshotError


def _has_cuda_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True


def choose_device() -> str:
    """`LOWSHOT_DEVICE` (auto, cpu, cuda or cuda:N). Auto is CUDA where it works, else the CPU."""
    asked = os.environ.get("LOWSHOT_DEVICE", "").lower() or "auto"
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", asked):
        raise LowshotError(f"LOWSHOT_DEVICE is '{asked}', but must be auto, cpu, cuda or cuda:N.")
    # Importing torch takes seconds, and the fast CPU path does not need it.
    if asked == "cpu" or (asked == "auto" and not _has_cuda_driver()):
        return "cpu"
    import torch

    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if asked == "auto":
        return "cuda" if count else "cpu"
    if int(asked.partition(":")[2] or 0) >= count:
        raise LowshotError(f"LOWSHOT_DEVICE is '{asked}', but PyTorch sees {count} CUDA devices.")
    return asked


def all_of(device: str) -> list[str]:
    """`cuda` stands for every GPU."""
    if device != "cuda":
        return [device]
    import torch

    return [f"cuda:{number}" for number in range(torch.cuda.device_count())]
