"""Tiny random video models, against each one's own processor and forward pass."""

import json

import numpy as np
import pytest
import torch
import transformers

import lowshot
import models
from clips import write_video
from lowshot import LowshotError
from lowshot.encoders.probes import probe_frames
from lowshot.encoders.recipe import visual_recipe
from lowshot.encoders.runtime import open_runtime
from lowshot.encoders.text import open_text_encoder
from lowshot.encoders.weights import resolve
from lowshot.finetuning.params import FinetuneParams
from lowshot.finetuning.tuning import finetune

SIZE = 32
VIDEO = {"image_size": SIZE, "patch_size": 16, "num_frames": 8, **models.SIZES}
CROP = {"size": {"shortest_edge": SIZE}, "crop_size": SIZE, "image_mean": [0.4, 0.5, 0.6]}


@pytest.fixture(autouse=True)
def _on_cpu_without_gradients(monkeypatch):
    monkeypatch.setenv("LOWSHOT_DEVICE", "cpu")
    with torch.no_grad():
        yield


def before_the_classifier(model):
    def read(pixels):
        seen = []
        model.classifier.register_forward_pre_hook(lambda _, given: seen.append(given[0]))
        model(pixels)
        return seen[0]

    return read


def xclip(folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(models.save_clip(folder))
    text = json.loads((folder / "config.json").read_text())["text_config"]
    text = {key: text[key] for key in (*models.SIZES, "vocab_size", "eos_token_id")}
    mit = {"mit_hidden_size": 32, "mit_intermediate_size": 32, "mit_num_attention_heads": 2}
    model = transformers.XCLIPModel(
        transformers.XCLIPConfig(text_config=text, vision_config=VIDEO | mit, projection_dim=32)
    )
    (folder / "preprocessor_config.json").unlink()
    images = transformers.VideoMAEImageProcessor(**CROP)
    transformers.XCLIPProcessor(images, tokenizer).save_pretrained(folder)
    return model, images, lambda x: model.get_video_features(x).pooler_output


def videomae(folder):
    model = transformers.VideoMAEModel(transformers.VideoMAEConfig(**VIDEO))
    (processor := transformers.VideoMAEImageProcessor(**CROP)).save_pretrained(folder)
    return model, processor, lambda x: model(x).last_hidden_state.mean(1)


def videomae_classifier(folder):
    model = transformers.VideoMAEForVideoClassification(transformers.VideoMAEConfig(**VIDEO))
    (processor := transformers.VideoMAEVideoProcessor(**CROP)).save_pretrained(folder)
    return model, processor, before_the_classifier(model)


def timesformer(folder):
    model = transformers.TimesformerForVideoClassification(transformers.TimesformerConfig(**VIDEO))
    (processor := transformers.VideoMAEImageProcessor(**CROP)).save_pretrained(folder)
    return model, processor, before_the_classifier(model)


def vjepa2(folder):
    sizes = {"hidden_size": 48, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes |= {f"pred_{key}": value for key, value in sizes.items()}
    model = transformers.VJEPA2Model(
        transformers.VJEPA2Config(crop_size=SIZE, frames_per_clip=8, **sizes)
    )
    (processor := transformers.VJEPA2VideoProcessor(crop_size=SIZE)).save_pretrained(folder)
    processor.do_resize = False  # It would zoom in.
    return model, processor, lambda x: model.get_vision_features(x).mean(1)


def saved(build, folder):
    model, processor, read = build(folder)
    models.save(model.eval(), folder)

    def expected(frames):
        output = processor(list(frames), return_tensors="pt")
        return read(output.get("pixel_values", output.get("pixel_values_videos")))[0]

    return expected


def recipe(name, frames=16):
    return visual_recipe(resolve(str(name), "visual"), frames, "none", "fast")


@pytest.mark.parametrize("build", [xclip, videomae, videomae_classifier, timesformer, vjepa2])
def test_a_windows_mean_is_the_models_own_vector(build, tmp_path, monkeypatch):
    monkeypatch.setenv("LOWSHOT_BATCH", "20")
    expected = saved(build, tmp_path)
    clips = probe_frames(SIZE)[np.random.default_rng(0).integers(0, 6, (3, 8))]
    runtime, batches = open_runtime(resolve(str(tmp_path), "visual"), "fast", 8), []
    runtime.encoder.register_forward_pre_hook(lambda _, given: batches.append(len(given[0])))
    got = np.reshape(list(runtime.encode(np.concatenate(clips))), (3, 8, -1))
    np.testing.assert_allclose(got.mean(1), [expected(clip) for clip in clips], atol=1e-4)
    assert batches == [16, 16]
    assert got.std(1).mean() > 0.01
    with pytest.raises(LowshotError, match="reads 8 frames together"):
        open_runtime(resolve(str(tmp_path), "visual"), "fast")


@pytest.mark.parametrize("build", [videomae, timesformer, vjepa2])
def test_a_frames_vector_is_that_of_its_own_time(build, tmp_path):
    saved(build, tmp_path)
    runtime = open_runtime(resolve(str(tmp_path), "visual"), "exact", 8)
    still, flash = (
        np.stack(list(runtime.encode(probe_frames(SIZE)[order])))
        for order in ([5] * 8, [5, 5, 5, 5, 0, 0, 5, 5])
    )
    change = flash - still
    assert set(np.argsort(np.linalg.norm(change - change.mean(0), axis=1))[-2:]) == {4, 5}


def test_xclips_text_tower(tmp_path):
    saved(xclip, tmp_path)
    pinned = resolve(str(tmp_path), "text")
    tokens = transformers.AutoTokenizer.from_pretrained(tmp_path)("run", return_tensors="pt")
    expected = transformers.XCLIPModel.from_pretrained(tmp_path).get_text_features(**tokens)
    got, _ = open_text_encoder(pinned).encode(["run", "kick a ball"])
    np.testing.assert_allclose(got.vectors[0], expected.pooler_output[0], atol=1e-5)
    assert pinned.family == "joint"
    with pytest.raises(LowshotError, match="video model, which cannot be fine-tuned"):
        finetune(FinetuneParams(model="x"), pinned, [], tmp_path, tmp_path / "tuned")


def test_xclip_classifies_from_class_names(tmp_path, videos, cache):
    saved(xclip, tmp_path / "model")
    features = lowshot.extract(videos, tmp_path / "model", tmp_path / "a.h5")
    assert features.shape == (12, 8, 32)
    assert 0 < lowshot.evaluate(features, "text", way=3, shot=0, queries=2).accuracy < 100


KINETICS = {"id2label": {"0": "abseiling", "1": "air drumming"}}
SOMETHING = {"id2label": {"0": "Holding something", "1": "Folding something"}}


@pytest.mark.parametrize(
    ("name", "config", "frames", "rate", "on_kinetics"),
    [
        ("xclip-base-patch32", {"model_type": "xclip"}, 8, None, True),
        ("mine", {"model_type": "xclip", "vision_config": {"num_frames": 32}}, 32, None, False),
        ("videomae-base", {"model_type": "videomae"}, 16, 7.5, True),
        ("videomae-base-finetuned-ssv2", {"model_type": "videomae"}, 16, None, False),
        ("mine", {"model_type": "videomae", **KINETICS}, 16, 7.5, True),
        ("mine", {"model_type": "timesformer", **SOMETHING}, 8, None, False),
        ("timesformer-base-finetuned-k400", {"model_type": "timesformer"}, 8, 30 / 32, True),
        (
            "mine",
            {"model_type": "timesformer", "num_frames": 16, "_name_or_path": "a/b-k600"},
            16,
            30 / 16,
            True,
        ),
        ("vjepa2-vitl-fpc64-256", {"model_type": "vjepa2"}, 64, 4, True),
    ],
)
def test_the_recipe_has_the_frames_and_data_of_training(
    tmp_path, name, config, frames, rate, on_kinetics
):
    (tmp_path / name).mkdir()
    (tmp_path / name / "config.json").write_text(json.dumps(config))
    got = recipe(tmp_path / name)
    assert (got["frames"], got["window"]) == (frames, {"frames": frames, "rate": rate})
    assert got.get("pretrained_on") == (["kinetics"] if on_kinetics else None)
    assert [recipe(tmp_path / name, n)["frames"] for n in (1, frames, 3 * frames + 1)] == [
        frames,
        frames,
        3 * frames,
    ]


def test_r3d18_reads_16_neighbouring_frames_as_torchvision_does(tmp_path, cache):
    from safetensors.torch import save_file
    from torchvision.models.video import R3D_18_Weights, r3d_18

    assert recipe("r3d18")["pretrained_on"] == ["kinetics"]
    torch.manual_seed(0)
    save_file((model := r3d_18().eval()).state_dict(), weights := tmp_path / "r3d.safetensors")
    frames = np.stack([np.roll(probe_frames(112)[0], n, 1) for n in range(90)])
    video = write_video(tmp_path / "a.mkv", frames, "ffv1", pix_fmt="bgr0", rate=30)
    got = lowshot.extract(video, weights, tmp_path / "a.h5")
    times_s = got.timestamps_s[0]
    np.testing.assert_allclose(np.diff(times_s), 1 / 15, atol=0.002)
    assert (len(times_s), times_s.mean()) == (16, pytest.approx(1.5, abs=0.05))
    prepare = R3D_18_Weights.DEFAULT.transforms(resize_size=(112, 112))
    clip = torch.from_numpy(frames[(30 * times_s).round().astype(int)]).permute(0, 3, 1, 2)
    model.fc = torch.nn.Identity()
    expected = model(prepare(clip)[None])[0]
    np.testing.assert_allclose(
        got.features[0].astype(float).mean(0), expected, rtol=0.005, atol=1e-3
    )


def test_extraction_takes_a_models_own_frames_by_default(tmp_path, cache):
    expected = saved(videomae, tmp_path / "model")
    frames = np.random.default_rng(0).integers(0, 255, (90, SIZE, SIZE, 3), np.uint8)
    video = write_video(tmp_path / "a.mkv", frames, "ffv1", pix_fmt="bgr0", rate=30)
    got = lowshot.extract(video, tmp_path / "model", tmp_path / "a.h5")
    taken = (30 * got.timestamps_s[0]).round().astype(int)
    assert np.diff(taken).tolist() == [4] * 7
    np.testing.assert_allclose(got.features[0].mean(0), expected(frames[taken]), atol=0.01)
