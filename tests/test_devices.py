"""Choosing a device, on stand-ins for the GPUs."""

import numpy as np
import pytest
import torch

from lowshot import LowshotError
from lowshot.encoders import devices, torch_runtime
from lowshot.encoders.probes import probe_frames
from lowshot.encoders.runtime import open_runtime
from lowshot.encoders.weights import resolve


@pytest.fixture
def nvidia(monkeypatch):
    """A list to fill with the GPUs' compute capabilities."""
    gpus = []
    monkeypatch.delenv("LOWSHOT_DEVICE", raising=False)
    monkeypatch.setattr(devices, "_has_cuda_driver", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", gpus.__len__)
    monkeypatch.setattr(torch.cuda, "get_device_capability", gpus.__getitem__)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_86", "compute_120"])
    return gpus


def test_a_gpu_that_pytorch_was_not_built_for_is_not_used(nvidia, monkeypatch, capsys):
    nvidia.append((6, 1))
    assert devices.choose_device() == "cpu"
    assert "not built for this GPU (compute capability 6.1)" in capsys.readouterr().err
    nvidia.extend([(7, 0), (8, 9), (9, 0), (13, 0)])
    assert devices.all_of(devices.choose_device()) == ["cuda:2", "cuda:4"]
    assert devices.cuda_or_cpu() == "cuda:2"
    monkeypatch.setenv("LOWSHOT_DEVICE", "cuda:1")
    with pytest.raises(LowshotError, match=r"capability 7\.0.*Set LOWSHOT_DEVICE=cpu"):
        devices.choose_device()


def unsupported(features, half):
    raise NotImplementedError("no such operation")


@pytest.mark.parametrize(
    ("fault", "name", "said"),
    [
        (lambda features, half: features, "torch-mps-fp16", ""),
        (lambda features, half: features * np.nan if half else features, "torch-mps-fp32", ""),
        (lambda features, half: -features, "openvino", "mps gives other features than the CPU"),
        (unsupported, "openvino", "mps cannot run the model (no such operation)"),
    ],
)
def test_apples_gpu_is_used_only_where_it_matches_the_cpu(
    tiny_clip, monkeypatch, capsys, fault, name, said
):
    monkeypatch.delenv("LOWSHOT_DEVICE", raising=False)
    monkeypatch.setattr(devices, "_is_apple_silicon", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch_runtime.FrameEncoder, "to", lambda *_, **__: None)
    monkeypatch.setattr(
        torch_runtime.TorchRuntime,
        "_forward",
        lambda runtime, frames: fault(runtime.encoder(frames), runtime.half),
    )
    runtime = open_runtime(resolve(str(tiny_clip), "visual"), "fast")
    assert runtime.name.startswith(name)
    assert np.isfinite(list(runtime.encode(probe_frames(64)))).all()
    assert said in capsys.readouterr().err
    assert devices.cuda_or_cpu() == "cpu"
