"""`label` and `find` on real clips, with 5 examples a class from other sources than the tests'.

The defaults were chosen on the odd halves: odd source groups, and J-HMDB's odd-numbered classes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np

import lowshot
from footage import RATE, frames_of, repeated, write_video
from joined_recordings import idle_frames, join_clips
from lowshot.datasets.clips import Clip
from lowshot.encoders.weights import resolve
from lowshot.extraction.params import VisualParams
from lowshot.extraction.stepwise import STEPS
from lowshot.labelling.clips import ClipLabeller
from lowshot.labelling.judge import Judge, Verdicts
from lowshot.labelling.labeller import Examples, Footage, Labeller
from lowshot.labelling.sources import open_sources
from lowshot.labelling.teaching import teach
from lowshot.labelling.truth import Accuracy, Span, compare, total
from real_data import PATTERNS, RealData, is_odd
from timing import print_table

NAMES = {"ucf101": "UCF", "ut-interaction": "UT", "jhmdb": "J-HMDB"}
TAUGHT = {"ucf101": 5, "ut-interaction": 4, "jhmdb": 5}  # of 9, 6 and 8 classes
SHOT = 5


@dataclass(frozen=True)
class Clips:
    """One dataset, with the features of all its clips."""

    name: str
    clips: list[Clip]
    whole: Labeller

    @classmethod
    @cache
    def of(cls, data: RealData, name: str) -> Clips:
        with open_sources(RATE) as sources:
            clips = sources.examples(data.folder / name, PATTERNS.get(name))
        pinned = resolve("siglip2", "visual")
        return cls(name, clips, teach(clips, None, pinned, VisualParams(model="siglip2")))

    @property
    def examples(self) -> Examples:
        assert self.whole.examples
        return self.whole.examples

    def half(self, odd: bool) -> np.ndarray:
        if self.name == "jhmdb":
            return np.flatnonzero(self.examples.label % 2 == odd)
        return np.flatnonzero([is_odd(clip.group) == odd for clip in self.clips])

    def draw(
        self, rows: np.ndarray, classes: Sequence[int], rng: np.random.Generator
    ) -> np.ndarray:
        """One clip from each of 5 groups of each class. Classes share groups where they can."""
        label, group = self.examples.label, self.examples.group
        order, drawn = rng.permutation(group.max() + 1)[group], []
        for number in classes:
            members = rng.permutation(rows[label[rows] == number])
            drawn += members[np.unique(order[members], return_index=True)[1][:SHOT]].tolist()
        return np.array(drawn)

    def labeller(self, rows: np.ndarray) -> Labeller:
        all_of = self.examples
        classes, label = np.unique(all_of.label[rows], return_inverse=True)
        assert all_of.flow is not None
        return replace(
            self.whole,
            classes=[self.whole.classes[number] for number in classes],
            examples=Examples(
                all_of.frames[rows],
                all_of.timestamps_s[rows],
                label,
                all_of.group[rows],
                all_of.flow[rows],
            ),
            example_ids=[""] * len(rows),
            example_keys=[],
        )

    def truth(self, rows: np.ndarray, labeller: Labeller) -> np.ndarray:
        """The labeller's number for each clip's class, or -1."""
        known = {name: number for number, name in enumerate(labeller.classes)}
        return np.array([known.get(self.clips[row].label, -1) for row in rows])

    def trials(self, odd: bool, count: int) -> Iterator[tuple[Labeller, np.ndarray]]:
        """Labellers of different classes, and the clips of other groups."""
        rows, rng, group = self.half(odd), np.random.default_rng(0), self.examples.group
        choices = list(combinations(np.unique(self.examples.label[rows]), TAUGHT[self.name]))
        for at in np.resize(rng.permutation(len(choices)), count):
            taught = self.draw(rows, choices[at], rng)
            yield self.labeller(taught), rows[~np.isin(group[rows], group[taught])]


def stepwise(labeller: Labeller, footage: Footage) -> tuple[Verdicts, np.ndarray, np.ndarray]:
    """The verdicts from all frames; and the step at which `label` stops, with its verdicts."""
    labels = ClipLabeller(labeller, resolve("siglip2", "visual"), 0.05)
    steps = [
        labels.judge_of(n)(Footage(footage.frames[:, STEPS[n]], footage.flow)) for n in labels.steps
    ]
    done = [labels.settled(step, n) for step, n in zip(steps[:-1], labels.steps, strict=False)]
    stops = np.argmax([*done, np.ones(len(footage), bool)], 0)
    chosen = np.array([[step.label, step.review] for step in steps])[
        stops, :, np.arange(len(footage))
    ]
    return steps[-1], np.array(labels.steps)[stops], chosen


def percents(values: Sequence[Sequence[float]]) -> list[str]:
    return [f"{100 * mean:.1f}" for mean in np.nanmean(values, 0)]


def label(data: RealData, trials: int = 42) -> None:
    rows = []
    for clips in (Clips.of(data, name) for name in NAMES):
        for odd in (True, False):
            found: dict[str, list[list[float]]] = {}
            for labeller, tested in clips.trials(odd, trials):
                whole, frames, chosen = stepwise(labeller, clips.examples.footage[tested])
                truth, (answer, flagged) = clips.truth(tested, labeller), chosen.T
                known, right = truth >= 0, answer == truth
                with_all = whole.label == truth
                shares = {
                    "Taught: right": (right[known], with_all[known]),
                    "Taught: called `none`": ((answer < 0)[known],),
                    "Taught: flagged": (flagged[known],),
                    "Other: `none`": (right[~known], with_all[~known]),
                    "Other: flagged": (flagged[~known],),
                    "All: right": (right, with_all),
                    "Frames a clip": (frames / 100,),
                }
                for title, parts in shares.items():
                    means = [part.mean() if len(part) else np.nan for part in parts]
                    found.setdefault(title, []).append(means)
            cells = (percents(means) for means in found.values())
            texts = [first + "".join(f" ({other})" for other in rest) for first, *rest in cells]
            rows.append([f"{NAMES[clips.name]}, {'odd' if odd else 'even'}", *texts])
    print_table(["Clips", *found], rows)


def other_place(data: RealData, trials: int = 20) -> None:
    """UT-Interaction's sequences 1 to 10 and 11 to 20 were filmed in different places."""
    ut, ucf = Clips.of(data, "ut-interaction"), Clips.of(data, "ucf101")
    early = np.array([int(clip.group) <= 10 for clip in ut.clips])
    rng = np.random.default_rng(0)
    rows = []
    for title, here in (("1 to 10", early), ("11 to 20", ~early)):
        for ways in (6, 1):
            found = []
            for _ in range(trials):
                classes = rng.permutation(6)[:ways]
                labeller = ut.labeller(ut.draw(np.flatnonzero(here), classes, rng))
                tested = np.flatnonzero(~here & np.isin(ut.examples.label, classes))
                answer, flagged = stepwise(labeller, ut.examples.footage[tested])[2].T
                other = Judge(labeller, 0.05)(ucf.examples.footage)
                shares = [
                    answer == ut.truth(tested, labeller),
                    (answer < 0) & (flagged == 0),
                    flagged,
                    other.label < 0,
                    (other.label < 0) | (other.unfamiliar & other.review),
                ]
                found.append([share.mean() for share in shares])
            rows.append([f"{title}, {ways} of 6 classes", *percents(found)])
    header = [
        "Taught on sequences",
        "Right",
        "`none` without a flag",
        "Flagged",
        "UCF: `none`",
        "UCF: `none` or unfamiliar",
    ]
    print_table(header, rows)


def _plan(clips: Clips, odd: bool, part: int) -> tuple[np.ndarray, list[list[Path]]]:
    """Half of the groups for examples, and runs of the other half's clips for the recording."""
    rows, group, label = clips.half(odd), clips.examples.group, clips.examples.label
    rng, recorded = np.random.default_rng(part), np.zeros(len(group), bool)
    for number in np.unique(label[rows]):
        groups = np.unique(group[rows[label[rows] == number]])
        # UCF's halves have only 6 or 7 groups a class, of which the examples take 5.
        recorded |= np.isin(
            group, groups[[-1 - part]] if clips.name == "ucf101" else groups[part::2]
        )
    shown = rows[recorded[rows]]
    if clips.name == "ucf101":  # An event is both clips of a group, so it has a cut inside.
        runs = [shown[group[shown] == number] for number in np.unique(group[shown])]
    else:
        runs = list(shown[:, None])
    paths = [[Path(clips.clips[row].path) for row in runs[at]] for at in rng.permutation(len(runs))]
    return rows[~recorded[rows]], paths


def _cells(parts: Sequence[Accuracy]) -> list[str]:
    whole = total(parts)
    return [f"{share or 0:.2f}" for share in (whole.precision, whole.recall, whole.f1)]


def find(data: RealData, trials: int = 10) -> None:
    """Each recording holds every class of its half. Those that are not taught are no events."""
    rows = []
    for clips in (Clips.of(data, name) for name in NAMES):
        for odd in (True, False):
            found: dict[int, list[Accuracy]] = {}
            for part in range(1 if clips.name == "jhmdb" else 2):
                free, runs = _plan(clips, odd, part)
                video = data.work / f"{clips.name}-{odd}-{part}.mp4"
                truth = [
                    Span("", *event)
                    for event in join_clips(runs, video, 0.6 * (clips.name != "ucf101"), part)
                ]
                classes, rng = np.unique(clips.examples.label[free]), np.random.default_rng(part)
                for ways in [TAUGHT[clips.name]] * trials + [len(classes)] * 2:
                    labeller = clips.labeller(
                        clips.draw(free, rng.permutation(classes)[:ways], rng)
                    )
                    events = lowshot.find(video, labeller=labeller)
                    spans = [Span("", e.label, e.start_s, e.end_s) for e in events]
                    found.setdefault(ways, []).extend(
                        compare(spans, truth, labeller.classes, 1).values()
                    )
            some, every = (found[ways] for ways in sorted(found))
            rows.append(
                [
                    f"{NAMES[clips.name]}, {'odd' if odd else 'even'}",
                    *_cells(some),
                    _cells(every)[2],
                ]
            )
    print_table(["Recordings", "Precision", "Recall", "F1", "F1 with every class taught"], rows)


def idle_hour(data: RealData) -> None:
    """Five minutes of one of the examples' own scenes, twelve times."""
    ut, rng, rows = Clips.of(data, "ut-interaction"), np.random.default_rng(0), []
    still = next(frames_of(Path(ut.clips[0].path)))
    part = write_video(data.work / "idle.mp4", idle_frames(still, 300 * RATE, rng))
    video = repeated(part, 12, data.work / "idle-hour.mp4")
    for classes in [range(6), *([number] for number in range(6))]:
        labeller = ut.labeller(ut.draw(np.arange(len(ut.clips)), classes, rng))
        rows.append(
            [
                ", ".join(labeller.classes),
                str(len(lowshot.find(video, labeller=labeller, rate=1.5))),
            ]
        )
    print_table(["Taught", "Events in an idle hour"], rows)
