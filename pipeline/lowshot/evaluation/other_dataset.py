"""The dataset that `test_on` names, with its streams matched to those that a head learns on."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from lowshot.base.errors import LowshotError
from lowshot.datasets.clips import Clip
from lowshot.evaluation.dataset import Dataset
from lowshot.evaluation.sources import Source, file_sources, parted_for_text
from lowshot.store.feature_file import Features


def _comparable(here: Source, there: Source) -> bool:
    """Keypoints mean the same whichever model or folder they come from."""
    keys = ["kind"] if here.recipe.get("kind") == "pose" else ["kind", "revision", "crop"]
    both = (key for key in keys if key in here.recipe and key in there.recipe)
    return here.shape == there.shape and all(here.recipe[k] == there.recipe[k] for k in both)


def other_dataset(
    data: Dataset, other: Features, known: Sequence[Clip], keep: Callable[[str], bool]
) -> Dataset:
    """Its clips whose class `keep` accepts. A video that is in both datasets is no test."""
    hashes = {clip.sha256 for clip in known} - {""}
    clips = [
        Clip(clip_id, "", label, group=group or clip_id)
        for clip_id, label, group, sha256 in zip(
            other.clip_id, other.label, other.group, other.sha256, strict=True
        )
        if label and keep(label) and sha256 not in hashes
    ]
    if not clips:
        raise LowshotError(f"{other.path} has no new clip of a class that can be tested.")
    texts = data.texts and replace(data.texts, of_clips=None)
    clip_ids = [clip.clip_id for clip in clips]
    theirs = parted_for_text(file_sources(other, clip_ids), texts).values()
    if len(theirs) != len(data.sources) or not all(map(_comparable, data.sources.values(), theirs)):
        raise LowshotError(
            f"{other.path} was not extracted as {' and '.join(data.sources)} was. Use the same "
            "encoders and number of frames."
        )
    sources = {
        name: replace(here, parts=there.parts)
        for (name, here), there in zip(data.sources.items(), theirs, strict=True)
    }
    return Dataset(str(other.path), clips, sources, texts)
