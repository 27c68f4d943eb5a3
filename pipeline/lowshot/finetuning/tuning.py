"""Fine-tuning, with checkpoints. A step's draws depend only on its number, so a run can resume."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lowshot.base.arrays import read_arrays, write_arrays
from lowshot.base.console import progress, say
from lowshot.base.errors import LowshotError
from lowshot.base.files import atomic, remove, writable_cache_path
from lowshot.base.hashes import hash_value
from lowshot.base.records import read_record, write_record
from lowshot.base.schema import parse
from lowshot.base.threads import ordered_map
from lowshot.datasets.clips import Clip
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.devices import cuda_or_cpu
from lowshot.encoders.edits import edits
from lowshot.encoders.weights import TUNING_RECORD, trained_videos
from lowshot.extraction.params import TextParams
from lowshot.extraction.reading import ClipReader, require_videos
from lowshot.extraction.text import wordings
from lowshot.finetuning.params import FinetuneParams
from lowshot.video.augment import augmented

if TYPE_CHECKING:
    from torch.optim import Optimizer

    from lowshot.finetuning.towers import Towers

# Raise it when a change gives other weights, so that encoders are trained again.
_VERSION = 1
CHECKPOINT_EVERY_S = 120.0


def class_wordings(
    params: FinetuneParams, pinned: PinnedModel, labels: Sequence[str]
) -> dict[str, list[str]]:
    return wordings(
        labels, parse(TextParams, {"model": params.model, "templates": params.templates}), pinned
    )


def _save(path: Path, towers: Towers, optimizer: Optimizer, losses: list[float]) -> None:
    arrays = {}
    for name, parameter in towers.trainable.items():
        for part, value in {"weight": parameter, **optimizer.state[parameter]}.items():
            arrays[f"{name}/{part}"] = value.detach().cpu().numpy()
    write_arrays(path, arrays, {"losses": losses})


def _resume(path: Path, towers: Towers, optimizer: Optimizer) -> list[float]:
    import torch

    if not path.exists():
        return []
    try:
        arrays, about = read_arrays(path)
    except LowshotError:
        say(f"The checkpoint {path} is damaged, so the training starts again.")
        return []
    numbers = {name: number for number, name in enumerate(towers.trainable)}
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, array in arrays.items():
        name, _, part = key.rpartition("/")
        if part == "weight":
            towers.model.get_parameter(name).data.copy_(torch.from_numpy(array))
        else:
            state.setdefault(numbers[name], {})[part] = torch.from_numpy(array)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    say(f"Resuming after step {len(about['losses'])}.")
    return about["losses"]


def _train(
    towers: Towers, pinned: PinnedModel, clips: Sequence[Clip], root: Path, checkpoint: Path
) -> list[float]:
    import torch

    from lowshot.training.loop import descend, shuffled_batches

    params = towers.params
    texts = class_wordings(towers.params, pinned, [clip.label for clip in clips])
    rng, number = np.random.default_rng(params.seed), {label: n for n, label in enumerate(texts)}
    batches = shuffled_batches(len(clips), params.batch, params.epochs, rng)[: params.steps]
    optimizer = torch.optim.AdamW(
        towers.trainable.values(), params.learning_rate, weight_decay=params.weight_decay
    )
    losses, saved_at = _resume(checkpoint, towers, optimizer), time.monotonic()
    read = ClipReader(root, params.frames, towers.frames.size)

    def load(step: int) -> np.ndarray:
        samples = [read(clips[row]) for row in batches[step]]
        for row, sample in zip(batches[step], samples, strict=True):
            if isinstance(sample, str):
                raise LowshotError(f"{clips[row].clip_id}: {sample}.")
        return np.stack([sample.frames for sample in samples if not isinstance(sample, str)])

    steps = range(len(losses), len(batches))
    with progress("Fine-tuning", len(steps), "steps") as advance:
        for step, frames in zip(steps, ordered_map(load, steps), strict=True):
            if params.augment:
                frames = np.stack(
                    [augmented(clip, [params.seed, step, n]) for n, clip in enumerate(frames)]
                )
            labels = [clips[row].label for row in batches[step]]
            pick = np.random.default_rng([params.seed, step])
            worded = [texts[label][pick.integers(len(texts[label]))] for label in labels]
            loss = towers.loss(frames, worded, np.array([number[label] for label in labels]))
            if not loss.isfinite():
                raise LowshotError(
                    f"fine-tuning diverged in step {step + 1}. Lower its learning_rate."
                )
            losses.append(descend(optimizer, {"kl": loss})["loss"])
            if time.monotonic() - saved_at > CHECKPOINT_EVERY_S:
                _save(checkpoint, towers, optimizer, losses)
                saved_at = time.monotonic()
            advance(1)
    return losses


def finetune(
    params: FinetuneParams, pinned: PinnedModel, clips: Sequence[Clip], root: Path, out: Path
) -> None:
    """Write a model folder, unless `out` was made from the same clips and settings."""
    settings = params.model_dump(exclude={"model"})
    earlier_videos = trained_videos(pinned)
    inputs = [_VERSION, pinned.revision, settings, [(clip.key, clip.label) for clip in clips]]
    made_from = hash_value([*inputs, *earlier_videos, *edits("finetuning").values()])
    with suppress(OSError, LowshotError):
        if read_record(out / TUNING_RECORD)["made_from"] == made_from:
            return
    require_videos(root, clips, f"Fine-tuning {out.name}")
    from lowshot.finetuning.towers import Towers

    towers = Towers(pinned, params, cuda_or_cpu())
    checkpoint = writable_cache_path("checkpoints", f"{made_from[:24]}.safetensors")
    losses = _train(towers, pinned, clips, root, checkpoint) if clips else []
    before = pinned.tuning or {"classes": [], "base": pinned.model, "random": []}
    tuning = {
        "classes": sorted({*before["classes"], *(clip.label for clip in clips)}),
        "base": before["base"],
        "random": sorted({*before["random"], *params.random}),
    }
    record = {"made_from": made_from, "tuning": tuning, "settings": settings}
    with atomic(out) as partial:
        towers.save(partial)
        videos = sorted({*earlier_videos, *(clip.sha256 for clip in clips)})
        write_record(partial / TUNING_RECORD, record | {"losses": losses, "videos": videos})
    remove(checkpoint)
    if losses:
        say(
            f"{out.name}: {len(losses)} steps; the loss went from {losses[0]:.3f} to "
            f"{losses[-1]:.3f}."
        )
