"""Loading a transformers model quietly, in fp32, and only if all its weights are there."""

from pathlib import Path
from typing import Any

import torch

from lowshot.base.errors import some


def read_tensors(path: Path) -> dict[str, torch.Tensor]:
    """PyTorch's own format is read as plain tensors too, without running code."""
    from safetensors.torch import load_file

    if path.suffix == ".safetensors":
        return load_file(path)
    return torch.load(path, "cpu", weights_only=True)


def load_transformer(folder: Path, kind: str = "AutoModel") -> tuple[Any, bool]:
    """The model, and whether its pooling layer was trained. Untrained, it would give noise."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model, info = getattr(transformers, kind).from_pretrained(
        folder, dtype=torch.float32, output_loading_info=True, trust_remote_code=False
    )
    if missing := sorted(key for key in info["missing_keys"] if "pooler" not in key):
        raise ValueError(f"its files lack the weights {some(missing, 3)}")
    return model.eval(), not info["missing_keys"]
