"""The recipes that each entry of `features`, `pose` and `joined` will have, before extraction."""

from pathlib import Path
from typing import Any

from lowshot.base.errors import LowshotError, unknown
from lowshot.base.records import read_record
from lowshot.datasets.clips import Clip
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.weights import check_has_text, trained_videos
from lowshot.extraction.params import VisualParams
from lowshot.finetuning.params import PREFIX, FinetuneParams, training_clips
from lowshot.finetuning.tuning import class_wordings
from lowshot.splits.meta import Split
from lowshot.store.joined_file import JoinParams
from lowshot.workspace.params import Params
from lowshot.workspace.pins import NO_TEXT, about, read_pin

Recipes = dict[str, dict[str, Any]]  # by stream


def _recipe(kind: str, pinned: PinnedModel) -> dict[str, Any]:
    return {"kind": kind, "model": pinned.model, "revision": pinned.revision}


def seen_in(recipes: Recipes, key: str) -> list[str]:
    """The classes (`trained_on`) or videos (`trained_videos`) of any stream's fine-tuning."""
    return sorted({name for recipe in recipes.values() for name in recipe.get(key, ())})


class PlannedFeatures:
    def __init__(self, params: Params, pins: Path, split: Split, parted: list[Clip]) -> None:
        self.params, self.pins, self.all = params, pins, dict[str, Recipes]()
        tuned = {}
        for name, tuning in params.entries("finetune", FinetuneParams).items():
            with about(f"finetune.{name}"):
                check_has_text(base := read_pin(pins, "finetune", name))
                tuned[PREFIX + name] = training_clips(tuning, split, parted)
                class_wordings(tuning, base, [clip.label for clip in tuned[PREFIX + name]])
        for name, entry in params.entries("features", VisualParams).items():
            if given := read_record(pins)["features"][name].get("recipe"):
                self._add(name, {name: given})
                continue
            pinned, clips = read_pin(pins, "features", name), tuned.get(entry.model, [])
            classes = {*(pinned.tuning or {}).get("classes", ()), *(clip.label for clip in clips)}
            base = pinned
            if entry.model in tuned:
                base = read_pin(pins, "finetune", entry.model.removeprefix(PREFIX))
            videos = {*trained_videos(base), *(clip.sha256 for clip in clips)}
            kind = pinned.family if pinned.family in ("pixels", "flow") else "visual"
            seen = {"trained_on": classes, "trained_videos": videos}
            self._add(name, {name: _recipe(kind, pinned) | seen})
        for name in params.names("pose"):
            self._add(name, {name: _recipe("pose", read_pin(pins, "pose", name))})
        for name, join in params.entries("joined", JoinParams).items():
            with about(f"joined.{name}"):
                streams = self[join.first] | self[join.second]
                if any(recipe["kind"] == "pixels" for recipe in streams.values()):
                    raise LowshotError(
                        "`pixels` cannot be joined, because `dvc push` would then share the frames."
                    )
            self._add(name, streams)

    def _add(self, name: str, streams: Recipes) -> None:
        if name.lower() in map(str.lower, self.all):
            raise LowshotError(
                f"params.yaml: features, pose and joined use the name '{name}' twice."
            )
        self.all[name] = streams

    def __getitem__(self, name: str) -> Recipes:
        if name not in self.all:
            raise LowshotError(unknown("features entry", name, self.all))
        return self.all[name]

    def text(self, name: str, *, aligned: bool) -> dict[str, Any] | None:
        if name not in self.params.names("text"):
            raise LowshotError(unknown("text entry", name, self.params.names("text")))
        if name == NO_TEXT:
            return None
        pinned = read_pin(self.pins, "text", name)
        if aligned and pinned.family != "joint":
            raise LowshotError(
                f"{pinned.model} and the features share no space, since it reads only text. Use "
                "one model for both, such as siglip2."
            )
        return _recipe("text", pinned)
