"""`lowshot label`: a class for each clip, from as few of its frames as will do."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lowshot.base.console import progress
from lowshot.base.threads import batched
from lowshot.datasets.clips import Clip
from lowshot.encoders.catalog import PinnedModel
from lowshot.extraction.reading import judge_skipped
from lowshot.extraction.stepwise import DECODED_AT_ONCE
from lowshot.labelling.clip_reader import FeatureReader
from lowshot.labelling.judge import Judge, Verdicts
from lowshot.labelling.labeller import NONE, Footage, Labeller
from lowshot.labelling.results import LabelledClip

UNFAMILIAR = "unlike every example"
CHECKED = "one of the examples"
# A verdict from fewer frames stands if its class has this share among the classes and its margin
# is above the second number for so many frames; or if the margin is below the first.
_SETTLED_SHARE = 0.9
_DOUBTFUL_MARGINS = {2: (-1.6, 1.2), 4: (-1.0, 0.8), 8: (-0.5, 0.5)}
_TOO_FEW_FOR_MOVEMENT = 2  # frames
_MANY_EXAMPLES = 1000  # Each step is fitted on them all, so with more there are fewer steps.
_AT_ONCE = 2048  # clips at most, unless the method is transductive


class ClipLabeller:
    def __init__(
        self,
        labeller: Labeller,
        pinned: PinnedModel,
        false_rejections: float,
        *,
        all_frames: bool = False,
    ) -> None:
        self.labeller, self._false_rejections = labeller, false_rejections
        self.judge = judge = Judge(labeller, false_rejections)
        self._reader = FeatureReader(pinned, labeller.recipe, flow=labeller.flow_recipe is not None)
        self.steps = list(self._reader.visual.steps)
        if all_frames or judge.transductive or judge.flags_all:
            self.steps = self.steps[-1:]
        elif len(labeller.example_ids) > _MANY_EXAMPLES:
            self.steps = self.steps[::-2][::-1]
        self._judges = {self.steps[-1]: judge}

    def judge_of(self, frames: int) -> Judge:
        """Each step has its own confidences and threshold, from the same frames of the examples."""
        if frames not in self._judges:
            examples = self.labeller.examples
            assert examples
            fewer = Footage(examples.frames[:, self._reader.visual.steps[frames]], examples.flow)
            self._judges[frames] = Judge(self.labeller, self._false_rejections, fewer)
        return self._judges[frames]

    def settled(self, verdicts: Verdicts, frames: int) -> np.ndarray:
        """Which verdicts from so many frames stand."""
        low, high = _DOUBTFUL_MARGINS[frames]
        named = (verdicts.among_classes.max(1) >= _SETTLED_SHARE) & (verdicts.margin > high)
        # In one scene only the movement tells a class from a similar action that was not taught.
        named &= frames > _TOO_FEW_FOR_MOVEMENT or not self.judge.one_scene
        taught_none = verdicts.among_classes.sum(1) < (1 - _SETTLED_SHARE) / 2
        return (named | taught_none | (verdicts.margin < low)) & ~verdicts.untested

    def _rows(self, clips: Sequence[Clip], verdicts: Verdicts) -> Iterator[LabelledClip]:
        names, examples = [*self.labeller.classes, NONE], [*self.labeller.example_ids, ""]
        shares, unfamiliar = verdicts.shares.astype(np.float32), verdicts.unfamiliar
        for at, clip in enumerate(clips):
            yield replace(
                _row_of(clip, UNFAMILIAR * bool(unfamiliar[at])),
                label=names[verdicts.label[at]],
                confidence=round(float(verdicts.confidence[at]), 3),
                review=bool(verdicts.review[at]),
                best_class=names[verdicts.best[at]],
                nearest_example=examples[verdicts.nearest[at]],
                shares=shares[at],
            )

    def _judged(self, clips: Sequence[Clip]) -> Iterator[tuple[Clip, LabelledClip]]:
        batch = self._reader.start(clips, self.steps[0])
        todo = batch.clips
        for frames in self.steps:
            if todo:
                verdicts = self.judge_of(frames)(self._reader.footage(batch, todo, frames))
                is_last = frames == self.steps[-1]
                done = np.ones(len(todo), bool) if is_last else self.settled(verdicts, frames)
                finished = [clip for clip, is_done in zip(todo, done, strict=True) if is_done]
                yield from zip(finished, self._rows(finished, verdicts[done]), strict=True)
                todo = [clip for clip, is_done in zip(todo, done, strict=True) if not is_done]

    def _checked(self) -> dict[object, LabelledClip]:
        """A clip that is an example keeps the class that a person gave it."""
        labeller, rows = self.labeller, dict[object, LabelledClip]()
        for number, key in enumerate(labeller.example_keys):
            assert labeller.examples
            name = labeller.classes[label := labeller.examples.label[number]]
            shares = np.zeros(len(labeller.classes) + 1, np.float32)
            shares[-1 if name == NONE else label] = 1
            rows[key] = LabelledClip(
                "", name, 1.0, False, name, labeller.example_ids[number], CHECKED, shares=shares
            )
        return rows

    def __call__(self, clips: Sequence[Clip], max_skipped: float = 1.0) -> list[LabelledClip]:
        """The clips have hashes, and paths from the current folder."""
        found, checked = dict[object, LabelledClip](), self._checked()
        todo = list({c.key: c for c in clips if not (c.sha256 and c.key in checked)}.values())
        size = min(max(DECODED_AT_ONCE, len(self.labeller.example_ids) // 4), _AT_ONCE)
        with self._reader.opened(todo), progress("Labelling", len(todo), "clips") as advance:
            for part in batched(todo, max(len(todo), 1) if self.judge.transductive else size):
                found |= {clip.key: row for clip, row in self._judged(part)}
                advance(len(part))
        judge_skipped(clips, skipped := self._reader.skipped, max_skipped, "--max-skipped")
        return [
            _row_of(clip, skipped[clip.key])
            if clip.key in skipped
            else _placed(found.get(clip.key) or checked[clip.key], clip)
            for clip in clips
        ]


def _placed(row: LabelledClip, clip: Clip) -> LabelledClip:
    return replace(row, clip=clip.clip_id, path=clip.path, start_s=clip.start_s, end_s=clip.end_s)


def _row_of(clip: Clip, note: str) -> LabelledClip:
    return _placed(LabelledClip("", "", 0.0, True, "", "", note), clip)


def unfamiliar_notes(rows: Sequence[LabelledClip]) -> list[str]:
    if not (count := sum(row.note == UNFAMILIAR for row in rows)):
        return []
    return [
        f"{count} of {len(rows)} clips look unlike every example, so they are flagged for review. "
        "If they are from another camera or place, add examples from there."
    ]
