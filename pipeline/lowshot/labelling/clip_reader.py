"""The features that a labeller reads of clips: appearance, step by step, and flow."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lowshot.base.console import progress, say
from lowshot.base.errors import LowshotError
from lowshot.base.threads import batched
from lowshot.datasets.clips import Clip, Key
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.recipe import visual_recipe
from lowshot.encoders.weights import resolve
from lowshot.extraction.params import VisualParams
from lowshot.extraction.stepwise import DECODED_AT_ONCE, Pictures, StepwiseEncoder
from lowshot.labelling.labeller import Footage, joined
from lowshot.labelling.sources import HERE
from lowshot.store.feature_file import FeatureRow

FLOW_FRAMES = 16


def flow_recipe() -> dict[str, Any]:
    return visual_recipe(resolve("flow", "visual"), FLOW_FRAMES, "none", "fast")


def _params(recipe: dict[str, Any]) -> VisualParams:
    return VisualParams(**{key: recipe[key] for key in ("model", "frames", "crop", "precision")})


@dataclass
class Batch:
    """What is known so far of some usable clips."""

    clips: list[Clip]
    visual: dict[Key, FeatureRow]
    flow: dict[Key, FeatureRow]


class FeatureReader:
    """Use it within `opened`."""

    def __init__(self, pinned: PinnedModel, recipe: dict[str, Any], *, flow: bool) -> None:
        self.visual = StepwiseEncoder(pinned, _params(recipe))
        self.flow = (
            StepwiseEncoder(resolve("flow", "visual"), _params(flow_recipe())) if flow else None
        )
        self._pictures = Pictures(HERE)

    @property
    def skipped(self) -> dict[Key, str]:
        """The cause for each unusable clip."""
        return self._pictures.skipped

    @contextmanager
    def opened(self, clips: Sequence[Clip]) -> Iterator[None]:
        before, model = self.visual.encoded, Path(self.visual.params.model).name
        with ExitStack() as stack:
            for encoder in filter(None, (self.visual, self.flow)):
                stack.enter_context(encoder.opened(clips, HERE))
            yield
        if encoded := self.visual.encoded - before:
            say(f"{model}: encoded {encoded} frames of {len(clips)} clips.")

    def start(self, clips: Sequence[Clip], frames: int) -> Batch:
        """Flow and at least so many frames. Without any, it is flow alone."""
        visual, flow = self.visual.cached(clips), self.flow.cached(clips) if self.flow else {}
        for part in batched(clips, DECODED_AT_ONCE):
            if frames:
                self.visual.extend(visual, part, frames, self._pictures)
            if self.flow:
                self.flow.extend(flow, part, FLOW_FRAMES, self._pictures)
        return Batch([clip for clip in clips if clip.key not in self.skipped], visual, flow)

    def footage(self, batch: Batch, clips: Sequence[Clip], frames: int) -> Footage:
        """Of some of the batch's clips. Only the frames that they lack are encoded."""
        self.visual.extend(batch.visual, clips, frames, self._pictures)
        if lost := [clip for clip in clips if clip.key in self.skipped]:
            raise LowshotError(f"{lost[0].path}: {self.skipped[lost[0].key]}. Run it again.")
        return Footage(
            np.stack([self.visual.frames(batch.visual[clip.key], frames) for clip in clips]),
            np.stack([batch.flow[clip.key].features for clip in clips]) if self.flow else None,
        )

    def whole(self, clips: Sequence[Clip], title: str) -> tuple[list[Clip], Footage, np.ndarray]:
        """The usable clips, all their frames, and the times of those."""
        frames, usable, parts, times_s = self.visual.params.frames, [], [], []
        with self.opened(clips), progress(title, len(clips), "clips") as advance:
            for part in batched(clips, DECODED_AT_ONCE):
                if (batch := self.start(part, frames)).clips:
                    usable += batch.clips
                    parts.append(self.footage(batch, batch.clips, frames))
                    times_s += [batch.visual[clip.key].timestamps_s for clip in batch.clips]
                advance(len(part))
        return usable, joined(parts), np.array(times_s)
