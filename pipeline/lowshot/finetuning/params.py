"""An entry of the `finetune` section, and the clips that it learns from."""

from typing import Literal

from pydantic import Field

from lowshot.base.errors import LowshotError
from lowshot.base.schema import Count, Natural, Positive, Section, Weight
from lowshot.datasets.clips import Clip
from lowshot.splits.meta import Split

# `model: finetune.NAME` in `features` or `text` names an entry's encoder.
PREFIX = "finetune."


class FinetuneParams(Section):
    """The defaults are the second paper's (section 4.1), but for `blocks`."""

    model: str
    blocks: Natural | Literal["all"] = 2  # the last ones of each tower
    clips: Literal["base", "official"] = "base"
    random: list[Literal["visual", "text"]] = Field(default=[])
    frames: Count = 8
    epochs: Natural = 50
    steps: Count | None = None  # ends the training earlier
    batch: Count = 8
    learning_rate: Positive = 5e-6
    weight_decay: Weight = 0.2
    temperature: Positive = 0.01
    augment: bool = True
    templates: str | list[str] | None = None
    seed: Natural = 0


def training_clips(params: FinetuneParams, split: Split, parted: list[Clip]) -> list[Clip]:
    """The base classes' clips, or those that `parted` marks as an official split's training set."""
    if not params.epochs:
        return []
    if params.clips == "base":
        clips, lack = split.members("train"), "the split has fewer than 2 training classes"
    else:
        clips = [clip for clip in parted if clip.split == "train"]
        lack = "there is no official split"
    if len({clip.label for clip in clips}) < 2:
        raise LowshotError(f"`clips` is {params.clips}, but {lack}.")
    return clips
