"""Judging clips by examples, with confidences and a threshold for `none` that fit those examples.

Each example is scored with its whole source group left out. That gives the accuracy to expect, the
temperature of the confidences, and how well a class's own clips match it. A clip that matches its
best class much worse, in appearance or in motion, is of no class.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, stdtrit

from lowshot.heads.base import Inputs
from lowshot.heads.similarity import softmax, unit
from lowshot.labelling.cues import Cue, Fusion, FusionVisual
from lowshot.labelling.labeller import Examples
from lowshot.splits.episodes import Episodes
from lowshot.splits.folds import as_episode

# Each cue's share of the false rejections, and its expected spread among a class's own clips.
_GATES = {"appearance": (0.85, 0.04), "motion": (0.15, 0.05)}
_PRIOR_CLIPS = 2  # The expected spread, and the mean of all classes, count as this many clips.
_SHARPNESS = 2.5  # of the step from `none` to a class, for each standard deviation
_HELD_OUT = 240  # examples at most
_ALONE_MATCH = 0.82  # the appearance that a class's clip is taken to reach with one example


@dataclass(frozen=True)
class Trust:
    """What the examples say of the labeller. Percentages; None where there are too few to tell."""

    examples: int
    chance: float
    balanced_accuracy: float | None = None
    false_rejections: float | None = None
    near_chance: bool = False
    optimistic: bool = False  # Some class's examples all come from one source.


@dataclass(frozen=True)
class _Gate:
    centre: np.ndarray  # (classes,)
    spread: float
    limit: float  # in spreads below the centre

    def margin(self, scores: np.ndarray) -> np.ndarray:
        return (scores - self.centre) / self.spread + self.limit


def _fit_gate(
    own: np.ndarray, labels: np.ndarray, classes: int, prior: float, rate: float, examples: int
) -> _Gate:
    """`own` holds the held-out clips' scores for their own classes, perhaps several an example."""
    weight = examples / len(own)
    counts = weight * np.bincount(labels, minlength=classes)
    centre = (weight * np.bincount(labels, own, classes) + own.mean()) / (counts + 1)
    degrees = max(examples - float((counts / (counts + 1)).sum()) - 1, 0) + _PRIOR_CLIPS
    spread = np.sqrt(
        (weight * np.square(own - centre[labels]).sum() + _PRIOR_CLIPS * prior**2) / degrees
    )
    return _Gate(centre, float(spread), float(-stdtrit(degrees, rate)))


def _temperature(logits: np.ndarray, labels: np.ndarray, examples: int) -> float:
    """By Platt's targets, with which a few right answers do not earn certainty."""
    classes, doubt = logits.shape[1], 1 / (examples + 2)
    targets = np.eye(classes)[labels] * (1 - doubt) + doubt * softmax(logits / 8)
    choices = np.geomspace(0.3, 300, 100)
    losses = [-(targets * np.log(softmax(logits / own) + 1e-12)).sum() for own in choices]
    return float(choices[np.argmin(losses)])


class ExampleJudge:
    def __init__(
        self,
        examples: Examples,
        class_text: np.ndarray | None,
        false_rejections: float,
        excerpts: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        """`excerpts` are frames cut from examples, and which: they are held out in their place."""
        self.examples, self.classes = examples, int(examples.label.max()) + 1
        self.text = None if class_text is None else class_text[: self.classes]
        self.head = FusionVisual() if class_text is None else Fusion()
        self.members = [np.flatnonzero(examples.label == c) for c in range(self.classes)]
        self.temperature, self.gates = 2.0, dict[str, _Gate]()
        self.trust = self._calibrate(
            false_rejections, *(excerpts or (examples.frames, np.arange(len(examples.label))))
        )

    def _cues(self, frames: np.ndarray, support: np.ndarray, query: np.ndarray) -> dict[str, Cue]:
        """`query` indexes `frames`, and `support` the examples."""
        inputs = Inputs(np.concatenate([self.examples.frames, frames]), self.text)
        classes = np.tile(np.arange(self.classes), (len(support), 1))
        return self.head.cues(inputs)(Episodes(classes, support, query + len(self.examples.frames)))

    def _calibrate(self, false_rejections: float, frames: np.ndarray, sources: np.ndarray) -> Trust:
        label, group, count = self.examples.label, self.examples.group, len(self.examples.label)
        kept = np.flatnonzero(np.bincount(label)[label[sources]] > 1)
        kept = kept[:: -(-len(kept) // _HELD_OUT) or 1]
        if not len(kept):
            between = self._cues(
                frames[:1], as_episode(self.members, sources[:1]).support, np.zeros((1, 1), int)
            )
            others = np.delete(between["appearance"].scores[0, 0], label[sources[0]]).mean()
            centre = np.full(self.classes, max(_ALONE_MATCH, 0.5 * (1 + others) - 0.1))
            self.gates = {"appearance": _Gate(centre, 0.05, 1.6)}
            return Trust(count, 100 / self.classes)

        sources, supports, optimistic = sources[kept], [], False
        for source in sources:
            others = [own[group[own] != group[source]] for own in self.members]
            for number, own in enumerate(self.members):
                if not len(others[number]):
                    others[number] = own[own != source]
                    optimistic |= number == label[source]
            supports.append(as_episode(others, sources[:0], max(map(len, self.members))).support[0])
        cues = self._cues(frames[kept], np.stack(supports), np.arange(len(kept))[:, None])
        logits, truth, tested = self.head.fused(cues, {})[:, 0], label[sources], len(set(sources))
        matches = {name: cues[name].scores[np.arange(len(truth)), 0, truth] for name in _GATES}
        for name, (share, prior) in _GATES.items() if false_rejections else ():
            self.gates[name] = _fit_gate(
                matches[name], truth, self.classes, prior, share * false_rejections, tested
            )
        if self.classes == 1:
            return Trust(count, 100.0, None, 100 * false_rejections, optimistic=optimistic)

        self.temperature = _temperature(logits, truth, tested)
        asked, chance = np.bincount(truth), 1 / self.classes
        accuracy = float(
            (np.bincount(truth, logits.argmax(1) == truth)[asked > 0] / asked[asked > 0]).mean()
        )
        near_chance = accuracy < chance + 1.96 * np.sqrt(chance * (1 - chance) / tested)
        return Trust(
            count,
            100 * chance,
            100 * accuracy,
            100 * false_rejections,
            bool(near_chance),
            optimistic,
        )

    def __call__(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For (clips, frames, dim): which class it is if it is of any, and whether it fits each."""
        whole = as_episode(self.members, np.arange(len(frames)))
        cues = self._cues(frames, whole.support, whole.query)
        shares = softmax(self.head.fused(cues, {})[0] / self.temperature)
        margins = [gate.margin(cues[name].scores[0]) for name, gate in self.gates.items()]
        return shares, expit(_SHARPNESS * np.min(margins, 0)) if margins else np.ones_like(shares)

    def nearest(self, frames: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Each clip's most similar example of the given class, or of any where that is -1."""
        means = (
            unit(unit(own.astype(np.float32)).mean(1)) for own in (frames, self.examples.frames)
        )
        cosines = next(means) @ next(means).T
        return (cosines + 2 * (self.examples.label == classes[:, None])).argmax(1)
