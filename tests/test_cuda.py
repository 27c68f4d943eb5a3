"""The PyTorch runtime, which GPUs use. These tests need neither OpenVINO nor DVC."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

import lowshot
from lowshot.encoders.devices import choose_device
from lowshot.encoders.probes import cosines, probe_frames
from lowshot.encoders.quick_start import load_recorded
from lowshot.encoders.recorded import Recorded
from lowshot.encoders.runtime import open_runtime
from lowshot.encoders.text_model import TextEncoder
from lowshot.encoders.torch_runtime import TorchRuntime
from lowshot.encoders.visual_model import load_frame_encoder
from lowshot.encoders.weights import resolve

cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=cuda)])
def test_half_precision_batches_shrink_when_memory_runs_out(tiny_clip, device):
    encoder, frames = load_frame_encoder(resolve(str(tiny_clip), "visual")), probe_frames(64)
    expected = encoder(torch.from_numpy(frames)).numpy()
    runtime = TorchRuntime(encoder, device, half=True)

    def limited(module, inputs):
        if len(inputs[0]) > 2:
            raise torch.OutOfMemoryError

    runtime.encoder.register_forward_pre_hook(limited)
    features = np.stack(list(runtime.encode(frames[:5])))
    assert (runtime.name, runtime.batch) == (f"torch-{device}-fp16", 2)
    assert cosines(features, expected[:5]).min() > 0.999


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=cuda)])
def test_a_recorded_model_gives_the_same_features_without_its_package(tiny_clip, device, cache):
    pinned, frames = resolve(str(tiny_clip), "visual"), probe_frames(64)[::-1][:5].copy()
    expected = load_frame_encoder(pinned)(torch.from_numpy(frames)).numpy()
    load_recorded(pinned)
    (stored,) = (cache / "models").glob("tiny-clip-gpu-*/*")
    stored.write_bytes(stored.read_bytes()[:-4] + b"oops")  # It is recorded again.
    runtime = TorchRuntime(load_recorded(pinned), device, half=False)
    assert isinstance(runtime.encoder.backbone, Recorded)
    assert np.allclose(np.stack(list(runtime.encode(frames))), expected, atol=1e-4)
    code = (
        "import sys; from lowshot.encoders import torch_runtime, weights; "
        f"torch_runtime.open_on_gpus(weights.resolve({str(tiny_clip)!r}, 'visual'), [{device!r}], "
        "half=True); sys.exit('transformers' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("name", ["from_file.default", "save.default"])
def test_a_record_from_a_shared_cache_cannot_touch_files(name):
    with pytest.raises(ValueError, match="is no tensor operation"):
        Recorded([], [(name, ["a file"], {})])


@cuda
def test_batches_shrink_to_the_memory_that_the_gpu_really_has(tiny_clip, monkeypatch):
    monkeypatch.setenv("LOWSHOT_BATCH", "16384")
    runtime, frames = open_runtime(resolve(str(tiny_clip), "visual"), "fast"), probe_frames(64)
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + (200 << 20)
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        features = np.stack(list(runtime.encode(frames)))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert runtime.batch < 16384
    expected = load_frame_encoder(resolve(str(tiny_clip), "visual"))(torch.from_numpy(frames))
    assert cosines(features, expected.numpy()).min() > 0.999


@cuda
def test_cuda_is_chosen_and_a_clip_does_not_depend_on_its_batch(tiny_clip, videos, tmp_path, cache):
    assert choose_device() == "cuda"
    together = lowshot.extract(videos, tiny_clip, tmp_path / "all.h5")
    shutil.rmtree(cache / "features")
    alone = lowshot.extract(videos / together.clip_id[5], tiny_clip, tmp_path / "one.h5")
    assert set(together.runtime) == {"torch-cuda-fp16"}
    assert (alone.features[0] == together.features[5]).all()


@cuda
def test_exact_features_and_texts_are_those_of_the_cpu(tiny_clip, tmp_path, monkeypatch):
    from safetensors.torch import save_file
    from torchvision.models.video import r3d_18

    save_file(r3d_18().state_dict(), motion := tmp_path / "r3d.safetensors")

    def on(device):
        monkeypatch.setenv("LOWSHOT_DEVICE", device)
        (text,) = TextEncoder(resolve(str(tiny_clip), "text")).encode(["kick a ball"])
        yield text.vectors
        for model in (motion, tiny_clip):
            runtime = open_runtime(resolve(str(model), "visual"), "exact", 16)
            assert runtime.name == f"torch-{device}-fp32"
            yield np.stack(list(runtime.encode(runtime.encoder.probes())))

    for got, expected in zip(list(on("cuda")), list(on("cpu")), strict=True):
        assert np.linalg.norm(got - expected) < 2e-5 * np.linalg.norm(expected)
