import json
import platform
import shutil
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import lowshot
import models
from lowshot import LowshotError
from lowshot.encoders import conversion, siglip_text
from lowshot.encoders.catalog import CATALOG
from lowshot.encoders.int8 import quantize_weights
from lowshot.encoders.probes import cosines, probe_frames
from lowshot.encoders.runtime import open_runtime
from lowshot.encoders.text import open_text_encoder
from lowshot.encoders.text_model import TextEncoder
from lowshot.encoders.weights import fetch, resolve
from shell import run

X86 = platform.machine() == "x86_64"


def encode(name, precision, frames=None):
    runtime = open_runtime(resolve(str(name), "visual"), precision)
    frames = probe_frames(runtime.size) if frames is None else frames
    return np.stack(list(runtime.encode(frames))), runtime.name


def pixels(frames, mean, std):
    return ((torch.from_numpy(frames) / 255 - torch.tensor(mean)) / torch.tensor(std)).permute(
        0, 3, 1, 2
    )


@pytest.fixture
def on_cpu(monkeypatch):
    monkeypatch.setenv("LOWSHOT_DEVICE", "cpu")


@torch.no_grad()
def test_transformers_features_are_the_models_own(tiny_clip, tmp_path, on_cpu):
    import transformers

    x = pixels(probe_frames(64), [0.5] * 3, [0.25] * 3)
    clip = transformers.CLIPModel.from_pretrained(tiny_clip)
    vit = transformers.ViTForImageClassification.from_pretrained(models.save_vit(tmp_path / "vit"))
    for folder, expected in (
        (tiny_clip, clip.visual_projection(clip.vision_model(x).pooler_output)),
        (tmp_path / "vit", vit.vit(x).last_hidden_state[:, 0]),
    ):
        np.testing.assert_allclose(encode(folder, "exact")[0], expected, atol=1e-4)
        fast, runtime = encode(folder, "fast")
        assert runtime.startswith("openvino")
        assert cosines(fast, expected.numpy()).min() > 0.998


@torch.no_grad()
def test_a_local_timm_folder(tmp_path, on_cpu):
    import timm
    from timm.models._hub import save_for_hf

    model = timm.create_model("test_resnet.r160_in1k").eval()
    save_for_hf(model, tmp_path, safe_serialization=True)
    config = model.pretrained_cfg
    x = pixels(probe_frames(160), config["mean"], config["std"])
    expected = model.forward_head(model.forward_features(x), pre_logits=True)
    np.testing.assert_allclose(encode(tmp_path, "fast")[0], expected, atol=1e-3)


def test_a_conversion_that_drifts_is_not_used(tmp_path, monkeypatch, on_cpu):
    def spoil(model):
        for node in model.get_ordered_ops():
            if node.get_type_name() == "MVN":
                node.output(0).replace(node.input_value(0))

    monkeypatch.setattr(conversion, "simplify_gelu", spoil)
    assert encode(models.save_clip(tmp_path, seed=1), "fast")[1] == "openvino-fp32"


def test_a_damaged_converted_model_is_made_again(tmp_path, cache, on_cpu):
    folder = models.save_clip(tmp_path / "to-damage", seed=2)
    before, _ = encode(folder, "fast")
    (path,) = cache.glob("models/to-damage-*/model.bin")
    path.write_bytes(bytes(path.stat().st_size))
    assert (encode(folder, "fast")[0] == before).all()


@given(st.integers(0, 999), st.floats(1e-6, 1e3))
def test_int8_weights_are_close_and_cannot_saturate(seed, scale):
    weights = scale * np.random.default_rng(seed).standard_t(3, (8, 32)).astype(np.float32)
    values, step = quantize_weights(weights)
    assert (np.abs(values * step[:, None] - weights) <= 0.501 * step[:, None]).all()
    pairs = values.astype(int).reshape(8, -1, 2)
    assert 255 * max(pairs.clip(0).sum(2).max(), -pairs.clip(None, 0).sum(2).min()) < 2**15


SATURATING = """
import numpy as np, openvino as ov, openvino.opset13 as ops
from lowshot.encoders.int8 import int8_kernel
weights = np.random.default_rng(0).uniform(0.8, 1, (32, 32, 3, 3)).astype("f4")
x, low, top = ops.parameter([1, 32, 3, 3], np.float32), np.float32(0), np.float32(255)
levels = ops.fake_quantize(x, low, top, low, top, 256)
y = ops.convolution(levels, int8_kernel(weights)[0], [1, 1], [0, 0], [0, 0], [1, 1])
compiled = ov.compile_model(ov.Model(y, [x]), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
got = compiled(np.full((1, 32, 3, 3), 255, "f4"))[0]
np.testing.assert_allclose(got.ravel(), 255 * weights.sum((1, 2, 3)), rtol=0.01)
"""


def test_the_largest_sums_are_right_without_vnni():
    run(sys.executable, "-c", SATURATING, ONEDNN_MAX_CPU_ISA="AVX2")


@pytest.mark.parametrize("which", ["tiny_clip", "tiny_bert"])
def test_a_text_does_not_depend_on_its_batch(which, request):
    encoder = TextEncoder(resolve(str(request.getfixturevalue(which)), "text"))
    (alone,), (beside, other) = (
        encoder.encode(["run"]),
        encoder.encode(["run", "a much longer text"]),
    )
    np.testing.assert_allclose(alone.vectors, beside.vectors, atol=1e-5)
    assert cosines(alone.vectors[0], other.vectors[0]) < 0.999


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("siglip", "Did you mean 'siglip2'"),
        ("bert", "no visual encoder"),
        ("./no/such", "neither a folder"),
    ],
)
def test_wrong_names_are_refused_without_the_network(name, message):
    with pytest.raises(LowshotError, match=message):
        resolve(name, "visual")


def test_unfit_folders_are_refused(tiny_clip, tiny_bert, tmp_path):
    with pytest.raises(LowshotError, match="does not take images"):
        encode(tiny_bert, "exact")
    folder = shutil.copytree(tiny_clip, tmp_path / "deeper")
    config = json.loads((folder / "config.json").read_text())
    config["vision_config"]["num_hidden_layers"] = 3
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(LowshotError, match="lack the weights"):
        encode(folder, "exact")


def pretrained(name):
    try:
        fetch(pinned := resolve(name, "visual"), "visual")
    except LowshotError as error:
        pytest.skip(str(error))
    return pinned


@pytest.mark.pretrained
@pytest.mark.parametrize(
    "name", [n for n, entry in CATALOG.items() if "visual" in entry.modalities]
)
def test_fast_is_close_to_exact_on_real_and_hard_frames(name, real_data, on_cpu):
    pretrained(name)
    frames = [
        lowshot.sample_frames(path, 1)[0] for path in sorted(real_data.glob("u*/**/*.avi"))[::60]
    ]
    hard = frames[0] // 10, frames[3] // 30, frames[2] // 8 + 170, frames[0] * 0 + 128
    # These excite single channels of DenseNet far beyond their usual range.
    (band,) = lowshot.sample_frames(real_data / "ucf101/BandMarching/v_BandMarching_g01_c03.avi", 1)
    rings = np.hypot(*np.mgrid[-112:112, -112:112, :3][:2]) // 5 % 2
    frames = np.stack([*frames, *hard, band, (255 * rings).astype(np.uint8)])
    fast, runtime = encode(name, "fast", frames)
    assert runtime == ("openvino-int8" if X86 and name != "resnet18" else "openvino-fp32")
    assert cosines(fast, encode(name, "exact", frames)[0]).min() >= 0.99


@pytest.mark.pretrained
def test_siglip2_text_matches_its_documented_use():
    import transformers

    folder = fetch(pinned := pretrained("siglip2"), "text")
    texts = ["A photo of Archery.", "婴儿爬行", "  two  men <3 é", "one man pushes another, " * 20]
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(
        [text.lower() for text in texts],
        padding="max_length",
        truncation=True,
        max_length=64,
        return_offsets_mapping=True,
        return_tensors="pt",
    )
    with torch.no_grad():
        model = transformers.SiglipTextModel.from_pretrained(folder)
        output = model(input_ids=tokens.input_ids)
        positions = model.head(output.last_hidden_state).numpy()
    encoder = open_text_encoder(pinned)
    assert encoder.runtime == ("openvino-int8" if X86 else "openvino-fp32")
    for number, got in enumerate(encoder.encode(texts)):
        ends = tokens.offset_mapping[number, :, 1].numpy()
        expected = np.vstack([output.pooler_output[number], positions[number, ends > 0]])
        assert list(got.ends) == [0, *ends[ends > 0]]
        assert cosines(got.vectors, expected).min() >= 0.999


@torch.no_grad()
def test_the_written_out_text_tower_is_siglips_and_drift_is_refused(
    tiny_bert, tmp_path, monkeypatch
):
    import transformers

    sizes = models.SIZES | {"hidden_size": 128, "max_position_embeddings": 16, "vocab_size": 99}
    vision = models.SIZES | {"image_size": 16}
    config = transformers.SiglipConfig(text_config=sizes, vision_config=vision)
    models.save(model := transformers.SiglipModel(config).eval(), tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_bert).backend_tokenizer
    tokenizer.enable_padding(length=16)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    monkeypatch.setattr(siglip_text, "MIN_COSINE", 1 - 1e-7)
    encoder = siglip_text.open_siglip_text(resolve(str(tmp_path), "text"))
    expected = model.text_model(torch.tensor([tokenizer.encode("run").ids])).pooler_output[0]
    assert encoder.runtime == "openvino-fp32"
    assert siglip_text.open_siglip_text(resolve(str(tiny_bert), "text")) is None
    np.testing.assert_allclose(next(encoder.encode(["Run"])).vectors[0], expected, atol=1e-4)
