"""Tiny models of the real architectures, with weights that do not depend on PyTorch's version."""

import json
import string
import zlib

import numpy as np

SIZES = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}


def save(model, folder, seed=0, keep_vectors=False):
    import torch

    with torch.no_grad():
        for name, weight in model.named_parameters():
            rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
            if weight.dim() > 1:
                scale = weight[0].numel() ** -0.5
                weight.copy_(torch.from_numpy(rng.normal(0, scale, tuple(weight.shape))))
            elif "norm" not in name.lower() and not keep_vectors:
                weight.copy_(torch.from_numpy(rng.normal(0, 0.1, tuple(weight.shape))))
    model.save_pretrained(folder)
    return folder


def save_processor(folder, size=64):
    config = {
        "size": {"height": size, "width": size},
        "image_mean": [0.5] * 3,
        "image_std": [0.25] * 3,
    }
    (folder / "preprocessor_config.json").write_text(json.dumps(config))
    return folder


def save_clip(folder, seed=0):
    import transformers

    letters = [*string.ascii_lowercase, *string.digits, *".,-"]
    tokens = [
        *letters,
        *(f"{letter}</w>" for letter in letters),
        "<|startoftext|>",
        "<|endoftext|>",
    ]
    last = len(tokens) - 1
    special = {"bos_token_id": last - 1, "eos_token_id": last, "pad_token_id": last}
    config = transformers.CLIPConfig(
        text_config={**SIZES, **special, "vocab_size": len(tokens)},
        vision_config={**SIZES, "image_size": 64, "patch_size": 16},
        projection_dim=32,
    )
    save(transformers.CLIPModel(config), folder, seed)
    vocab = {token: number for number, token in enumerate(tokens)}
    transformers.CLIPTokenizer(vocab=vocab, merges=[], model_max_length=77).save_pretrained(folder)
    return save_processor(folder)


def save_bert(folder):
    import transformers

    letters = [*string.ascii_lowercase, *string.digits, *".,-"]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    save(transformers.BertModel(transformers.BertConfig(vocab_size=len(tokens), **SIZES)), folder)
    vocab = {token: number for number, token in enumerate(tokens)}
    transformers.BertTokenizer(vocab=vocab).save_pretrained(folder)
    return folder


def save_vit(folder):
    import transformers

    config = transformers.ViTConfig(image_size=64, patch_size=16, **SIZES)
    return save_processor(save(transformers.ViTForImageClassification(config), folder))
