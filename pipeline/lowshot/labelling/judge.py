"""From a labeller and clips' features to verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy.special import expit

from lowshot.base.errors import LowshotError
from lowshot.evaluation.classifier import Classifier
from lowshot.heads.base import Head, Stream
from lowshot.heads.lookup import make_head
from lowshot.heads.similarity import softmax, unit
from lowshot.labelling.gate import Gate, of_one_scene
from lowshot.labelling.labeller import NONE, Footage, Labeller
from lowshot.labelling.matching import describe, still_classes, streams_of
from lowshot.labelling.trust import Trust, accuracy_note, testable_groups, trust_of, warnings_of

SURE = 0.8  # A lower confidence is flagged for review.
SHARPNESS = 2.5  # of the step from `none` to a class, for each standard deviation of the fit
_TEXT_SCALE = 50.0
# A named class must match a clip better than all but this many of the background's actions.
_BACKGROUND_RANK = 3
_MOSTLY_UNTESTED = 0.2  # From this share of the classes on, nothing is vouched for.
_UNFAMILIAR_AT_MOST = 0.75  # confidence
# Examples of one scene or one class say least about other scenes, so with them `none` is flagged
# for less strangeness.
_STRANGE_FOR_NONE = 0.5
_OTHER_SCENE = 0.5  # True events fit so much worse when they are filmed elsewhere.


@dataclass(frozen=True)
class Verdicts:
    """Each array has a row for each clip."""

    label: np.ndarray  # a class's number, or -1 for none
    confidence: np.ndarray
    review: np.ndarray
    best: np.ndarray  # the likeliest class, also where the label is none
    nearest: np.ndarray  # an example's number, or -1
    among_classes: np.ndarray  # (clips, classes): the probabilities if it is like any example
    margin: np.ndarray  # how far the clip is above the threshold for none, in standard deviations
    strangeness: np.ndarray  # of its scene; see Gate
    untested: np.ndarray  # Nothing has checked the confidence.

    @property
    def shares(self) -> np.ndarray:
        """(clips, classes + 1): the probabilities, with none last."""
        return _with_none(self.among_classes, self.margin)

    @property
    def unfamiliar(self) -> np.ndarray:
        """Whether its scene is unlike every example's."""
        return self.strangeness > 1

    @classmethod
    def joined(cls, parts: Sequence[Verdicts]) -> Verdicts:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __getitem__(self, rows: np.ndarray | slice) -> Verdicts:
        return Verdicts(*(getattr(self, field.name)[rows] for field in fields(self)))


def _with_none(among_classes: np.ndarray, margin: np.ndarray) -> np.ndarray:
    shares = among_classes * expit(SHARPNESS * margin)[:, None]
    return np.c_[shares, (1 - shares.sum(1)).clip(0)]


class Judge:
    def __init__(
        self, labeller: Labeller, false_rejections: float, examples: Footage | None = None
    ) -> None:
        """`examples` stands in for the labeller's, for clips with fewer frames than those have."""
        self.labeller, self.rejects = labeller, false_rejections > 0
        self.trust, self.gate, self.limit = Trust(0, 100 / len(labeller.classes)), None, -np.inf
        classes, taught = labeller.classes, labeller.taught
        self._wanted = np.array([name != NONE for name in classes])
        labels = labeller.examples.label if labeller.examples else np.zeros(0, int)
        # With a few examples of none, a clip as near to them as they are to each other is none too.
        self._knows_none = (~self._wanted[labels]).sum() >= 3
        if not self._wanted.any():
            raise LowshotError(
                "the only class is none. Give examples or the name of another class."
            )
        if 0 < taught < len(classes) and not self.rejects:
            raise LowshotError(
                "a class without examples gets only clips that the others reject, so it needs "
                "--false-rejections above 0."
            )
        if not (known := labeller.examples):
            return
        footage, groups = examples or known.footage, testable_groups(known.label, known.group)
        text = dict(enumerate(labeller.class_text[:taught])) if labeller.class_text else None
        method = labeller.method or ("fusion" if text else "fusion-visual")
        head = make_head(method, labeller.options, "--option")
        self._space = labeller.recipe.get("revision", "")
        # A head that does not tell streams apart would take flow for more appearance.
        self._reads_flow = type(head).describe_stream is not Head.describe_stream
        self.classifier = Classifier(head, class_text=text if head.text != "none" else None)
        self.left_out = self.classifier.fit(
            self._streams(footage), known.label, groups
        ).left_out_proba_
        self.trust = trust_of(
            classes[:taught], known.label, known.group, self.left_out, false_rejections
        )
        self.gate = Gate(
            describe(footage, self._space),
            known.label,
            groups,
            self.left_out,
            self._wanted[:taught],
            one_scene=of_one_scene(labeller),
            still=still_classes(labeller)[:taught],
        )
        self.limit = self.gate.limit(false_rejections)
        self._scene = footage.frames.mean((0, 1), np.float32)

    def _streams(self, footage: Footage) -> dict[str, Stream]:
        return streams_of(footage if self._reads_flow else Footage(footage.frames), self._space)

    @property
    def transductive(self) -> bool:
        return bool(self.gate and self.classifier.head_.transductive)

    @property
    def one_scene(self) -> bool:
        return bool(self.gate and self.gate.one_scene)

    @property
    def flags_all(self) -> bool:
        untested = len(self.trust.untested) >= _MOSTLY_UNTESTED * self.labeller.taught
        return untested or self.trust.near_chance

    def _by_examples(self, gate: Gate, footage: Footage) -> tuple[np.ndarray, ...]:
        cues = describe(footage, self._space)
        strangeness = gate.strangeness(cues)
        # Where looks only tell the place, a clip from another place is judged as if filmed here.
        if (moved := (strangeness > 1) & gate.one_scene).any():
            frames = footage.frames.copy()
            frames[moved] += self._scene - frames[moved].mean(1, np.float32, keepdims=True)
            footage = Footage(frames, footage.flow)
        shares = self.classifier.predict_proba(self._streams(footage))
        best = np.where(self._wanted[: shares.shape[1]], shares, -1).argmax(1)
        fit = gate.fit(cues, shares, best) + _OTHER_SCENE * gate.one_scene * strangeness.clip(0, 1)
        margin = np.where(self._wanted[best], fit - self.limit, -np.inf)
        return shares, margin, strangeness, gate.nearest(cues, best)

    def _by_names(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        assert self.labeller.class_text is not None
        assert self.labeller.background is not None
        clips = unit(unit(frames.astype(np.float32)).mean(1))
        names = unit(np.stack([unit(texts).mean(0) for texts in self.labeller.class_text]))
        cosines, others = clips @ names.T, clips @ unit(self.labeller.background).T
        bar = np.sort(others, 1)[:, -1 - _BACKGROUND_RANK] if self.rejects else -np.inf
        return softmax(_TEXT_SCALE * cosines), 2 * _TEXT_SCALE / SHARPNESS * (cosines.max(1) - bar)

    def __call__(self, footage: Footage) -> Verdicts:
        count, taught, classes = len(footage), self.labeller.taught, self.labeller.classes
        shares, margin = np.zeros((count, len(classes))), np.full(count, -np.inf)
        strangeness, nearest = np.zeros(count), np.full(count, -1)
        if self.gate:
            shares[:, :taught], margin, strangeness, nearest = self._by_examples(self.gate, footage)
        if taught < len(classes):
            # A class without examples gets the clips that fit no taught class, but fit its name.
            by_name, name_margin = self._by_names(footage.frames)
            free = (margin < 0) & (by_name.argmax(1) >= taught)
            if self._knows_none:
                free &= self._wanted[shares.argmax(1)] | (strangeness > 0)
            shares[free], margin[free] = by_name[free], name_margin[free]

        best, rows = np.where(self._wanted, shares, -1).argmax(1), np.arange(count)
        label = np.where((margin >= 0) & self._wanted[shares.argmax(1)], best, -1)
        among_likeliest = np.argsort(-shares)[:, :2]
        shares *= self._wanted
        confidence = _with_none(shares, margin)[rows, label]
        narrow = self.one_scene or taught == 1
        unsure = strangeness > np.where((label < 0) & narrow, _STRANGE_FOR_NONE, 1)
        confidence = np.minimum(confidence, np.where(unsure, _UNFAMILIAR_AT_MOST, 1))
        lone = np.isin(classes, self.trust.untested)
        untested = lone[among_likeliest].any(1) | (lone.any() & (label < 0)) | (label >= taught)
        untested |= self.flags_all
        review = (confidence < SURE) | untested
        return Verdicts(
            label, confidence, review, best, nearest, shares, margin, strangeness, untested
        )

    def warnings(self) -> list[str]:
        notes = warnings_of(self.trust, flags_all=self.flags_all)
        if 0 < self.labeller.taught < len(self.labeller.classes):
            notes.append(
                "Classes without examples are recognised by name alone, and are always flagged "
                "for review."
            )
        return notes

    def notes(self) -> list[str]:
        """How far to trust the labels of clips, for the terminal and the page."""
        notes = accuracy_note(self.trust) + self.warnings()
        if self.trust.false_rejections:
            notes.append(
                f"About {self.trust.false_rejections:.0f}% of footage like the examples is "
                "expected to be wrongly called none. Footage unlike every example is flagged."
            )
        return notes
