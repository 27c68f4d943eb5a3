"""Other people's image and text models: each is read as its makers read it, or refused."""

import io
import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import save_file

import models
from lowshot import LowshotError
from lowshot.encoders import hub
from lowshot.encoders.catalog import CATALOG, PinnedModel
from lowshot.encoders.probes import cosines, probe_frames
from lowshot.encoders.recipe import model_key, model_of, text_recipe, visual_recipe
from lowshot.encoders.runtime import open_runtime
from lowshot.encoders.text import open_text_encoder
from lowshot.encoders.weights import fetch, resolve

SQUARE = {"height": 64, "width": 64}
VIT = {"image_size": 64, "patch_size": 16, **models.SIZES}
TEXTS = ["kick a ball", "run", "kick a door, twice"]


@pytest.fixture(autouse=True)
def _on_cpu_without_gradients(monkeypatch):
    monkeypatch.setenv("LOWSHOT_DEVICE", "cpu")
    with torch.no_grad():
        yield


def features(name, precision="exact"):
    runtime = open_runtime(resolve(str(name), "visual"), precision)
    return np.stack(list(runtime.encode(probe_frames(runtime.size))))


def encode(name, texts=TEXTS):
    return list(open_text_encoder(resolve(str(name), "text")).encode(texts))


def vectors(name, texts=TEXTS):
    return np.stack([encoded.vectors[0] for encoded in encode(name, texts)])


def versions(name):
    pinned = resolve(str(name), "visual")
    return visual_recipe(pinned, 16, "none", "fast")["version"], text_recipe(pinned)["version"]


def write(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings))


def unmasked_class_token(model, pixels):
    model.config.mask_ratio = 0.0
    return model(pixels).last_hidden_state[:, 0]


def pooled(model, pixels):
    return model(pixels).pooler_output


IMAGE_MODELS = {
    "vit-mae": ("ViTMAE", VIT, "ViT", {}, unmasked_class_token),
    "i-jepa": ("IJepa", VIT, "ViT", {}, lambda model, x: model(x).last_hidden_state.mean(1)),
    "efficientnet": (
        "EfficientNet",
        {"width_coefficient": 0.1, "depth_coefficient": 0.1, "hidden_dim": 128},
        "EfficientNet",
        {"rescale_offset": True, "rescale_factor": 1 / 127.5, "image_std": [0.3, 0.4, 0.5]},
        pooled,
    ),
    "mobilevit": (
        "MobileViT",
        {"hidden_sizes": [8, 8, 8], "neck_hidden_sizes": [8] * 7},
        "MobileViT",
        {"crop_size": SQUARE},
        pooled,
    ),
    "unscaled": ("Dinov2", VIT, "ViT", {"do_rescale": False}, pooled),
}


@pytest.mark.parametrize("name", IMAGE_MODELS)
def test_an_image_model_matches_its_own_processor_and_forward_pass(name, tmp_path):
    kind, config, processor_kind, settings, read = IMAGE_MODELS[name]
    config = getattr(transformers, f"{kind}Config")(**config)
    model = getattr(transformers, f"{kind}Model")(config).eval()
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.reset_parameters()
    models.save(model, tmp_path, keep_vectors=True)
    processor = getattr(transformers, f"{processor_kind}ImageProcessor")(size=SQUARE, **settings)
    processor.save_pretrained(tmp_path)
    expected = read(model, processor(list(probe_frames(64)), return_tensors="pt").pixel_values)
    tolerance = 1e-3 * expected.std(0).max().item()
    for _ in range(2):  # The second time, what the check found is read from the cache.
        np.testing.assert_allclose(features(tmp_path), expected, atol=tolerance)
    if name == "vit-mae":
        assert cosines(features(tmp_path, "fast"), expected.numpy()).min() > 0.998
    assert versions(tmp_path)[0] == 2


def test_models_that_were_read_correctly_keep_their_cached_rows(tiny_clip, tiny_bert, tmp_path):
    assert versions(tiny_clip) == (1, 1)
    assert versions(models.save_vit(tmp_path))[0] == versions(tiny_bert)[1] == 1
    for name, entry in CATALOG.items():
        pinned = resolve(name, entry.modalities[0])
        assert model_key(pinned) == [entry.revision, 1]
        assert text_recipe(pinned)["version"] == 1


def test_a_folder_with_only_processor_config(tiny_clip, tmp_path):
    folder = shutil.copytree(tiny_clip, tmp_path / "new")
    (folder / "preprocessor_config.json").unlink()
    with pytest.raises(LowshotError, match="save its processor beside it"):
        features(folder)
    images = transformers.CLIPImageProcessor(
        crop_size=64, image_mean=[0.5] * 3, image_std=[0.25] * 3
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    transformers.CLIPProcessor(images, tokenizer).save_pretrained(folder)
    assert not (folder / "preprocessor_config.json").exists()
    np.testing.assert_allclose(features(folder), features(tiny_clip), atol=1e-5)


def test_models_that_fail_the_first_check_are_refused(tmp_path, monkeypatch):
    folder = models.save_processor(
        models.save(transformers.ViTModel(transformers.ViTConfig(**VIT)), tmp_path, seed=7)
    )
    normalize = transformers.ViTImageProcessor.rescale_and_normalize
    forward = torch.nn.Conv2d.forward
    with monkeypatch.context() as patch:
        patch.setattr(
            transformers.ViTImageProcessor,
            "rescale_and_normalize",
            lambda *given, **named: normalize(*given, **named) ** 3,
        )
        with pytest.raises(LowshotError, match="does more than scale each colour"):
            features(folder)
    for spoil, cause in ((torch.randn_like, "two passes"), (torch.ones_like, "same features")):
        monkeypatch.setattr(
            torch.nn.Conv2d, "forward", lambda layer, x, spoil=spoil: forward(layer, spoil(x))
        )
        with pytest.raises(LowshotError, match=cause):
            features(folder)


@pytest.fixture
def fake_hub(tmp_path, monkeypatch, cache):
    """Repositories are folders in what it returns. Only the files asked for reach a snapshot."""
    import huggingface_hub

    def snapshot(repo):
        return tmp_path / "snapshots" / f"{tmp_path.name}-{repo.replace('/', '-')}"

    def download(repo, name, revision):
        (snapshot(repo) / name).parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy(tmp_path / repo / name, snapshot(repo) / name)

    def files(repo, revision):
        found = filter(lambda path: path.is_file(), (tmp_path / repo).rglob("*"))
        return [path.relative_to(tmp_path / repo).as_posix() for path in found]

    def download_all(repo, revision, allow_patterns):
        for name in huggingface_hub.utils.filter_repo_objects(
            files(repo, revision), allow_patterns=allow_patterns
        ):
            download(repo, name, revision)

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "list_repo_files", files)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download_all)
    return tmp_path


def test_timms_quickgelu_names_get_their_own_activation_and_cache(fake_hub, monkeypatch):
    import timm
    from timm.models import vision_transformer
    from timm.models._hub import save_for_hf

    build = vision_transformer._create_vision_transformer
    small = {"depth": 1, "embed_dim": 24, "num_heads": 2}
    monkeypatch.setattr(
        vision_transformer,
        "_create_vision_transformer",
        lambda *given, **named: build(*given, **named | small),
    )
    plain, quick = (f"vit_base_patch32_clip_{kind}224.openai" for kind in ("", "quickgelu_"))
    torch.manual_seed(0)
    saved = timm.create_model(plain)
    saved.blocks[0].mlp.fc1.weight *= 20
    save_for_hf(saved, fake_hub / "timm" / plain, safe_serialization=True)
    config = saved.pretrained_cfg
    pixels = (
        torch.from_numpy(probe_frames(224)) / 255 - torch.tensor(config["mean"])
    ) / torch.tensor(config["std"])
    for name in (plain, quick):
        model = timm.create_model(name, num_classes=0).eval()
        model.load_state_dict(saved.state_dict(), strict=False)
        np.testing.assert_allclose(features(name), model(pixels.permute(0, 3, 1, 2)), atol=2e-5)
    assert np.abs(features(plain) - features(quick)).max() > 1e-3
    pinned = [resolve(name, "visual") for name in (plain, quick)]
    recipes = [visual_recipe(each, 16, "none", "fast") for each in pinned]
    assert recipes[0] != recipes[1]
    assert model_key(pinned[0]) != model_key(pinned[1]) == model_key(model_of(recipes[1]))


def token_vectors(folder, text, kind="AutoModel"):
    ids = transformers.AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt").input_ids
    return getattr(transformers, kind).from_pretrained(folder)(ids).last_hidden_state[0].numpy()


def sentence_model(bert, folder, pooling, *later):
    shutil.copytree(bert, folder)
    kinds = ["Transformer", "Pooling", *later]
    modules = [
        {"path": f"{n}_{kind}" if n else "", "type": f"sentence_transformers.models.{kind}"}
        for n, kind in enumerate(kinds)
    ]
    write(folder / "modules.json", modules)
    write(folder / "1_Pooling/config.json", pooling)
    return folder


@pytest.mark.parametrize(
    ("pooling", "formula"),
    [
        ({"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False}, lambda x: x.mean(0)),
        (
            {"pooling_mode_max_tokens": True, "pooling_mode_cls_token": True},
            lambda x: np.r_[x[0], x.max(0)],
        ),
        ({"pooling_mode": "lasttoken"}, lambda x: x[-1]),
        (
            {"pooling_mode": ["weightedmean", "mean_sqrt_len_tokens"]},
            lambda x: np.r_[np.average(x, 0, np.arange(len(x)) + 1), x.sum(0) / len(x) ** 0.5],
        ),
    ],
)
def test_sentence_transformers_pooling(tiny_bert, tmp_path, pooling, formula):
    folder = sentence_model(tiny_bert, tmp_path / "model", pooling)
    expected = [formula(token_vectors(tiny_bert, text)) for text in TEXTS]
    np.testing.assert_allclose(vectors(folder), expected, atol=1e-4)
    assert versions(folder)[1] == 2


def test_a_hub_models_prompt_dense_and_normalise_modules(tiny_bert, fake_hub):
    folder = sentence_model(
        tiny_bert, fake_hub / "a/model", {"include_prompt": False}, "Dense", "Normalize"
    )
    dense = {
        "in_features": 64,
        "out_features": 8,
        "activation_function": "torch.nn.modules.activation.Tanh",
    }
    write(folder / "2_Dense/config.json", dense)
    weight, bias = torch.linspace(-1, 1, 512).sin().view(8, 64), torch.linspace(-1, 1, 8)
    save_file({"linear.weight": weight, "linear.bias": bias}, folder / "2_Dense/model.safetensors")
    write(
        folder / "config_sentence_transformers.json",
        {"prompts": {"q": "to "}, "default_prompt_name": "q"},
    )
    assert text_recipe(resolve("a/model", "text"))["version"] == 2
    for text, got in zip(TEXTS, encode("a/model"), strict=True):
        mean = token_vectors(tiny_bert, f"to {text}")[3:].mean(0)  # without [CLS], t and ##o
        expected = np.tanh(weight.numpy() @ mean + bias.numpy())
        np.testing.assert_allclose(got.vectors[0], expected / np.linalg.norm(expected), atol=1e-5)
        assert (got.ends[1], got.ends[-1], got.vectors.shape[1]) == (1, len(text), 8)

    write(folder / "2_Dense/config.json", dense | {"activation_function": "os.system"})
    with pytest.raises(LowshotError, match=r"cannot run its activation os\.system"):
        encode(folder)
    with pytest.raises(LowshotError, match="cannot run its sentence-transformers module LSTM"):
        encode(sentence_model(tiny_bert, fake_hub / "other", {}, "LSTM"))


def test_a_sentence_model_is_not_guessed_at_without_the_hub(tiny_bert, fake_hub, monkeypatch):
    shutil.copytree(tiny_bert, fake_hub / "a/bert")
    sentence_model(tiny_bert, fake_hub / "sentence-transformers/a", {})
    monkeypatch.setattr("huggingface_hub.list_repo_files", None)
    assert hub.settings_folder("a/bert", "main").is_dir()
    with pytest.raises(LowshotError, match="cannot get the model"):
        resolve("sentence-transformers/a", "text")


def test_causal_models_give_their_last_token_and_encoder_decoders_their_mean(tmp_path):
    letters = [*"abcdefghijklmnopqrstuvwxyz,Ġ", "<|endoftext|>"]
    vocab = {letter: number for number, letter in enumerate(letters)}
    gpt2 = transformers.GPT2Config(vocab_size=len(vocab), n_embd=16, n_layer=1, n_head=2)
    t5 = transformers.T5Config(vocab_size=len(vocab), d_model=16, d_ff=16, num_layers=1)
    for model, kind, formula in (
        (transformers.GPT2LMHeadModel(gpt2), "AutoModel", lambda x: x[-1]),
        (transformers.T5Model(t5), "T5EncoderModel", lambda x: x.mean(0)),
    ):
        folder = models.save(model, tmp_path / kind, keep_vectors=True)
        with pytest.raises(LowshotError, match="tokenizer"):
            encode(folder)
        transformers.GPT2Tokenizer(vocab=vocab, merges=[], padding_side="left").save_pretrained(
            folder
        )
        expected = [formula(token_vectors(folder, text, kind)) for text in TEXTS]
        np.testing.assert_allclose(vectors(folder), expected, atol=1e-4)
        assert versions(folder)[1] == 2


def test_siglip_1_text_with_its_sentencepiece_tokenizer(fake_hub):
    import sentencepiece

    folder, trained = fake_hub / "a/siglip", io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*TEXTS, "a person is running"]),
        model_writer=trained,
        model_type="word",
        vocab_size=12,
        minloglevel=2,
    )
    (fake_hub / "spiece.model").write_bytes(trained.getvalue())
    text = {**models.SIZES, "vocab_size": 16, "max_position_embeddings": 12}
    model = transformers.SiglipModel(transformers.SiglipConfig(text_config=text, vision_config=VIT))
    models.save(model.eval(), folder)
    tokenizer = transformers.SiglipTokenizer(str(fake_hub / "spiece.model"), model_max_length=12)
    tokenizer.save_pretrained(folder)
    ids = tokenizer(TEXTS[:1], padding="max_length", return_tensors="pt").input_ids
    (got,) = encode("a/siglip", ["Kick a ball"])
    np.testing.assert_allclose(got.vectors[0], model.text_model(ids).pooler_output[0], atol=1e-5)
    assert list(got.ends) == [0, 4, 6, 11]


def test_stored_weights_without_traits_have_them_read_again(tiny_bert, tmp_path):
    pinned = resolve(str(sentence_model(tiny_bert, tmp_path / "model", {})), "text")
    assert text_recipe(PinnedModel(pinned.model, pinned.revision))["version"] == 2


@pytest.mark.pretrained
def test_minilm_gives_the_similarities_in_its_makers_manual():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    try:
        fetch(resolve(name, "text"), "text")
    except LowshotError as error:
        pytest.skip(str(error))
    got = vectors(
        name, ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    )
    np.testing.assert_allclose((got @ got.T)[0], [1, 0.6660, 0.1046], atol=2e-4)
