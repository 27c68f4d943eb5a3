"""`label` and `find` on UCF-101 clips, with 5 examples of each of 5 classes."""

import shutil
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np

import lowshot
from footage import RATE, frames_of, write_video
from lowshot.labelling.events import Event
from lowshot.labelling.judge import Judge
from lowshot.labelling.labeller import Examples, Labeller
from lowshot.store.feature_file import Features
from real_data import RealData
from timing import print_table

Span = tuple[str, float, float]


def draw_examples(file: Features, classes: list[str], rng: np.random.Generator) -> np.ndarray:
    """One clip from each of 5 source groups of each class."""
    groups = [
        g
        for name in classes
        for g in rng.permutation(np.unique(file.group[file.label == name]))[:5]
    ]
    return np.array([rng.choice(np.flatnonzero(file.group == group)) for group in groups])


def label(data: RealData) -> None:
    rows = []
    for title, odd in (("all", None), ("odd", True), ("even", False)):
        file, rng, found = data.features("ucf101", odd=odd), np.random.default_rng(0), []
        frames = file.features
        for classes in map(list, combinations(sorted(set(file.label)), 5)):
            taught = draw_examples(file, classes, rng)
            examples = Examples(
                frames[taught], file.timestamps_s[taught], np.repeat(range(5), 5), np.arange(25)
            )
            judge = Judge(Labeller(file.recipe, classes, examples, [], [], None, None), 0.05)
            new = ~np.isin(file.group, file.group[taught])
            verdicts, truth = judge(frames[new]), file.label[new]
            answers, known = np.array([*classes, "none"])[verdicts.label], np.isin(truth, classes)
            flagged = np.array(
                [
                    judge.doubtful(*own)
                    for own in zip(verdicts.label, verdicts.confidence, strict=True)
                ]
            )
            right = answers == np.where(known, truth, "none")
            found.append(
                [
                    right[known].mean(),
                    (answers == "none")[known].mean(),
                    right[~known].mean(),
                    flagged.mean(),
                    right[~flagged].mean(),
                ]
            )
        rows.append([title, *(f"{100 * own:.1f}" for own in np.mean(found, 0))])
    print_table(
        [
            "Groups",
            "Right",
            "Falsely none",
            "Other classes: none",
            "Flagged",
            "Right if not flagged",
        ],
        rows,
    )


def plan_recording(
    file: Features, seed: int, minutes: float
) -> tuple[np.ndarray, list[tuple[str, list[int]]]]:
    """The examples, and runs of clips: events of one or two clips, with other classes between."""
    rng = np.random.default_rng(seed)
    classes = sorted(rng.choice(sorted(set(file.label)), 5, replace=False))
    taught = draw_examples(file, classes, rng)
    free, lengths = (
        ~np.isin(file.group, file.group[taught]),
        np.ptp(file.timestamps_s, axis=1) * 16 / 15,
    )
    runs, event_s, other_s = [], 0.0, 0.0
    while event_s + other_s < 60 * minutes:
        name = str(rng.choice(classes))
        event = rng.choice(
            np.flatnonzero(free & (file.label == name)), rng.integers(1, 3), replace=False
        ).tolist()
        event_s, others = event_s + lengths[event].sum(), []
        while not others or other_s < 1.1 * event_s:
            others.append(rng.choice(np.flatnonzero(~np.isin(file.label, classes))))
            other_s += lengths[others[-1]]
        runs += [(name, event), ("", others)]
    return taught, runs


def write_recording(
    videos: Path, file: Features, runs: list[tuple[str, list[int]]], out: Path
) -> list[Span]:
    events = []

    def frames() -> Iterator[np.ndarray]:
        count = 0
        for name, rows in runs:
            start = count
            for frame in (frame for row in rows for frame in frames_of(videos / file.clip_id[row])):
                count += 1
                yield frame
            events.extend([(name, start / RATE, count / RATE)] * bool(name))

    write_video(out, frames())
    return events


def matches(found: list[Event], truth: list[Span]) -> int:
    """Above an overlap of 0.5, an event can match only one other."""
    return sum(
        own.label == name
        and min(own.end_s, end_s) - max(own.start_s, start_s)
        > 0.5 * (max(own.end_s, end_s) - min(own.start_s, start_s))
        for own in found
        for name, start_s, end_s in truth
    )


def copy_examples(videos: Path, file: Features, rows: np.ndarray, folder: Path) -> Path:
    for clip_id in file.clip_id[rows]:
        (folder / clip_id).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(videos / clip_id, folder / clip_id)
    return folder


def find(data: RealData) -> None:
    file, videos, rows = data.features("ucf101"), data.folder / "ucf101", []
    for seed in range(3):
        taught, runs = plan_recording(file, seed, 7)
        truth = write_recording(videos, file, runs, recording := data.work / f"{seed}.mp4")
        examples = copy_examples(videos, file, taught, data.work / f"examples-{seed}")
        found = lowshot.find(recording, examples=examples).rows
        right = matches(found, truth)
        rows.append(
            [
                str(seed),
                *map(str, (len(truth), len(found), right)),
                f"{2 * right / (len(truth) + len(found)):.2f}",
            ]
        )
    print_table(["Seed", "Events", "Found", "Right", "F1"], rows)
