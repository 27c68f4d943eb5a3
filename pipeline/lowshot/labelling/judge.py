"""From a labeller and clips' features to verdicts."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from lowshot.base.errors import LowshotError
from lowshot.heads.similarity import softmax, unit
from lowshot.labelling.calibration import ExampleJudge, Trust
from lowshot.labelling.labeller import NONE, Labeller

SURE = 0.8  # A lower confidence is flagged for review.
_TEXT_SCALE = 50.0
# A named class must match a clip better than all but this many of the background's actions.
_BACKGROUND_RANK = 3


@dataclass(frozen=True)
class Verdicts:
    label: np.ndarray  # (clips,): a class's number, or -1 for none
    confidence: np.ndarray
    best: np.ndarray  # the likeliest class, also where the label is none
    nearest: np.ndarray  # an example's number, or -1
    shares: np.ndarray  # (clips, classes + 1), with none last


class Judge:
    def __init__(
        self,
        labeller: Labeller,
        false_rejections: float,
        excerpts: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        self.labeller, self.by_examples = labeller, None
        self.trust = Trust(0, 100 / len(labeller.classes))
        if labeller.examples:
            self.by_examples = ExampleJudge(
                labeller.examples, labeller.class_text, false_rejections, excerpts
            )
            self.trust = self.by_examples.trust
        self.rejects = false_rejections > 0
        if 0 < labeller.taught < len(labeller.classes) and not self.rejects:
            raise LowshotError(
                "a class without examples gets only clips that the others reject, so it needs "
                "--false-rejections above 0."
            )

    def _by_names(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        assert self.labeller.class_text is not None
        assert self.labeller.background is not None
        clips = unit(unit(frames.astype(np.float32)).mean(1))
        cosines, others = (
            clips @ unit(own).T for own in (self.labeller.class_text, self.labeller.background)
        )
        bar = np.sort(others, 1)[:, -1 - _BACKGROUND_RANK, None] if self.rejects else -np.inf
        return softmax(_TEXT_SCALE * cosines), expit(2 * _TEXT_SCALE * (cosines - bar))

    def __call__(self, frames: np.ndarray) -> Verdicts:
        rows, taught, classes = np.arange(len(frames)), self.labeller.taught, self.labeller.classes
        shares, fits = np.zeros((2, len(frames), len(classes)))
        if self.by_examples:
            shares[:, :taught], fits[:, :taught] = self.by_examples(frames)
        if self.labeller.background is not None:
            # A class without examples gets the clips that fit no taught class, but fit its name.
            by_name, fits_name = self._by_names(frames)
            free = (fits[rows, shares.argmax(1)] < 0.5) & (by_name.argmax(1) >= taught)
            shares[free], fits[free] = by_name[free], fits_name[free]
        best = shares.argmax(1)
        fit = fits[rows, best]
        label, confidence = (
            np.where(fit < 0.5, -1, best),
            np.where(fit < 0.5, 1 - fit, shares[rows, best] * fit),
        )
        shares = np.c_[shares * fit[:, None], 1 - fit]
        if NONE in classes:  # The user has shown what is of no class.
            shown = classes.index(NONE)
            shares[:, -1], shares[:, shown] = shares[:, -1] + shares[:, shown], 0
            confidence, label = (
                np.where(best == shown, shares[:, -1], confidence),
                np.where(label == shown, -1, label),
            )
        nearest = (
            self.by_examples.nearest(frames, best) if self.by_examples else np.full(len(frames), -1)
        )
        return Verdicts(label, confidence, best, nearest, shares)

    def doubtful(self, label: int, confidence: float) -> bool:
        """Where nothing vouches for a confidence, it is always."""
        by_name = label >= self.labeller.taught
        unchecked = self.trust.false_rejections is None or self.trust.near_chance
        return bool(confidence < SURE or by_name or unchecked)

    def notes(self) -> list[str]:
        """How far to trust the results, for the terminal and the page."""
        trust, notes = self.trust, []
        if trust.balanced_accuracy is not None:
            notes.append(
                f"Leave-one-out balanced accuracy on the {trust.examples} examples: "
                f"{trust.balanced_accuracy:.0f}% (chance is {trust.chance:.0f}%)."
            )
        if trust.near_chance:
            notes.append(
                "Warning: that is near chance, so all results are flagged for review. Add "
                "examples, or check their classes."
            )
        if trust.optimistic:
            notes.append(
                "Warning: some class's examples all come from one source, so other footage will "
                "fit it less well than that."
            )
        if trust.false_rejections:
            notes.append(
                f"About {trust.false_rejections:.0f}% of footage like the examples is expected to "
                "be wrongly called none, and more of footage from other cameras or places."
            )
        if trust.false_rejections is None:
            cause = "one example a class" if trust.examples else "class names alone"
            notes.append(
                f"Warning: with {cause}, accuracy and confidences cannot be checked, so all "
                "results are flagged for review. Give 5 examples of each class."
            )
        elif len(self.labeller.classes) > self.labeller.taught:
            notes.append(
                "Classes without examples are told by name alone, and are always flagged for "
                "review."
            )
        return notes
