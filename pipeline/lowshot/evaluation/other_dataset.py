"""The dataset that `test_on` names, with its streams matched to those that a head learns on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lowshot.base.errors import LowshotError
from lowshot.datasets.clips import Clip
from lowshot.evaluation.dataset import Dataset
from lowshot.evaluation.given import read_files
from lowshot.evaluation.sources import Source, parted_for_text


def _comparable(here: Source, there: Source) -> bool:
    """Keypoints mean the same whichever model or folder they come from."""
    keys = ["kind"] if here.recipe.get("kind") == "pose" else ["kind", "revision", "crop"]
    both = (key for key in keys if key in here.recipe and key in there.recipe)
    return here.shape == there.shape and all(here.recipe[k] == there.recipe[k] for k in both)


def other_dataset(
    data: Dataset, path: Path, known: Sequence[Clip], keep: Callable[[str], bool]
) -> tuple[Dataset, list[str]]:
    """Its clips whose class `keep` accepts, and the other classes.

    A video that is in both datasets is no test.
    """
    (listed, streams), hashes = read_files([path]), {clip.sha256 for clip in known} - {""}
    kept = {label for label in {clip.label for clip in listed} if label and keep(label)}
    rows = np.flatnonzero([c.label in kept and c.sha256 not in hashes for c in listed])
    if not len(rows):
        raise LowshotError(f"{path} has no new clip of a class that can be tested.")
    clips = [replace(listed[row], group=listed[row].group or listed[row].clip_id) for row in rows]
    texts = data.texts and replace(data.texts, of_clips=None)
    theirs = [source.take(rows) for source in parted_for_text(streams, texts).values()]
    if len(theirs) != len(data.sources) or not all(
        map(_comparable, data.sources.values(), theirs, strict=True)
    ):
        raise LowshotError(
            f"{path} was not extracted as {' and '.join(data.sources)} was. Use the same "
            "encoders and number of frames."
        )
    sources = {
        name: replace(here, parts=there.parts)
        for (name, here), there in zip(data.sources.items(), theirs, strict=True)
    }
    left_out = sorted({clip.label for clip in listed} - kept - {""})
    return Dataset(str(path), clips, sources, texts), left_out
