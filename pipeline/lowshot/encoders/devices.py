"""Which device runs the encoders."""

import ctypes
import os
import platform
import re
import warnings

from lowshot.base.console import say
from lowshot.base.errors import LowshotError


class UnfitDeviceError(LowshotError):
    """A GPU that cannot run a model, or runs it wrongly. The CPU still can."""


def _asked_device() -> str:
    asked = os.environ.get("LOWSHOT_DEVICE", "").lower() or "auto"
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", asked):
        raise LowshotError(
            f"LOWSHOT_DEVICE is '{asked}', but must be auto, cpu, mps, cuda or cuda:N."
        )
    return asked


def fall_back_to_cpu(cause: str) -> None:
    """Say why a GPU is not used. If the user asked for it, that is an error."""
    if (asked := _asked_device()) != "auto":
        raise LowshotError(f"LOWSHOT_DEVICE is '{asked}', but {cause}. Set LOWSHOT_DEVICE=cpu.")
    say(f"Using the CPU, because {cause}.")


def _has_cuda_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _is_apple_silicon() -> bool:
    return (platform.system(), platform.machine()) == ("Darwin", "arm64")


def _has_kernels(number: int) -> bool:
    """Whether PyTorch was built for a GPU, which `torch.cuda.is_available` does not tell.

    Compiled kernels (sm) run on later GPUs of the same generation; PTX (compute) on all later ones.
    """
    import torch

    with warnings.catch_warnings(action="ignore"):  # PyTorch's own, a page long.
        capability = torch.cuda.get_device_capability(number)
    builds = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    return not builds or any(
        capability >= (int(major), int(minor)) and (kind != "sm" or capability[0] == int(major))
        for kind, major, minor in builds
    )


def choose_device() -> str:
    """`LOWSHOT_DEVICE`. Auto is CUDA where it works, else Apple's GPU, else the CPU."""
    asked = _asked_device()
    # Importing torch takes seconds, and the fast CPU path does not need it.
    if asked == "cpu" or (asked == "auto" and not (_has_cuda_driver() or _is_apple_silicon())):
        return "cpu"
    import torch

    if asked in ("auto", "mps") and torch.backends.mps.is_available():
        return "mps"
    if asked == "mps":
        raise LowshotError("LOWSHOT_DEVICE is 'mps', but PyTorch sees no Apple GPU.")
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if asked == "auto" and not count:
        return "cpu"
    first = int(asked.partition(":")[2] or 0)
    if first >= count:
        raise LowshotError(f"LOWSHOT_DEVICE is '{asked}', but PyTorch sees {count} CUDA devices.")
    if any(map(_has_kernels, [first] if ":" in asked else range(count))):
        return "cuda" if asked == "auto" else asked
    major, minor = torch.cuda.get_device_capability(first)
    fall_back_to_cpu(
        f"PyTorch {torch.__version__} was not built for this GPU (compute capability "
        f"{major}.{minor}); pytorch.org lists builds for other GPUs"
    )
    return "cpu"


def all_of(device: str) -> list[str]:
    """`cuda` stands for every GPU that PyTorch can use."""
    if device != "cuda":
        return [device]
    import torch

    return [f"cuda:{number}" for number in filter(_has_kernels, range(torch.cuda.device_count()))]


def cuda_or_cpu() -> str:
    """One device, for work that is not checked against the CPU and so stays off Apple's GPU."""
    device = all_of(choose_device())[0]
    return "cpu" if device == "mps" else device
