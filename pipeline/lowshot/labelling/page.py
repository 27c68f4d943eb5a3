"""The page of `label` and `find`: one file, with the doubtful results first."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path
from urllib.parse import quote

import numpy as np

from lowshot.base.files import write_text
from lowshot.base.templates import render
from lowshot.base.threads import ordered_map
from lowshot.datasets.clips import Clip
from lowshot.labelling.exports import video_of
from lowshot.labelling.labeller import NONE
from lowshot.labelling.results import Event, LabelledClip, Result, Scores, path_from
from lowshot.labelling.sources import HERE, Sources
from lowshot.labelling.thumbnails import thumbnail

_PICTURED = 1000  # rows; a page with more would be slow to open
_FRAMES = 3
_CURVE_POINTS = 400
_GREY = "#8a919c"
_COLOURS = (
    *("#1f77b4", "#e8710a", "#2ca02c", "#d62728", "#9467bd"),
    *("#8c564b", "#d63fa6", "#0f9fb0", "#a0a01c"),
)


@dataclass(frozen=True)
class _Item:
    number: int
    title: str
    detail: str
    row: LabelledClip | Event
    start: float  # on its timeline, from 0 to 1
    end: float


@dataclass(frozen=True)
class _Timeline:
    title: str
    ticks: list[str]
    items: list[_Item]
    curves: dict[str, str]  # for each class, the points of an SVG polygon


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 1), 60)
    return (
        f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{rest:04.1f}"
        if minutes >= 60
        else f"{minutes:.0f}:{rest:04.1f}"
    )


def _link(page: Path, video: str, row: LabelledClip | Event) -> str:
    """A browser plays the span of a media fragment, `#t=START,END`."""
    span = f"#t={row.start_s or 0:.2f}" + (f",{row.end_s:.2f}" if row.end_s else "")
    address = quote(os.fsencode(path_from(page, video)))
    return address + span * bool(address and (row.start_s or row.end_s))


def _write(
    path: Path, title: str, timelines: list[_Timeline], result: Result, sources: Sources
) -> None:
    items = sorted(
        (item for timeline in timelines for item in timeline.items),
        key=lambda item: (not item.row.review, item.row.confidence * item.row.review),
    )
    clips = [Clip("", video_of(i.row), "", i.row.start_s, i.row.end_s) for i in items[:_PICTURED]]
    pictures = ordered_map(partial(thumbnail, HERE, frames=_FRAMES), clips)
    labeller, counts = result.labeller, Counter(item.row.label for item in items)
    labels = [
        name for name in dict.fromkeys([*labeller.classes, *counts]) if name not in (NONE, "")
    ]
    used = {item.row.nearest_example for item in items}
    values = {
        "title": title,
        "notes": result.notes,
        "timelines": timelines,
        "items": items,
        "pictures": {item.number: jpeg for item, jpeg in zip(items, pictures, strict=False)},
        "links": {i.number: _link(path, sources.lasting(video_of(i.row)), i.row) for i in items},
        "lanes": labels + [NONE] * bool(counts[NONE]),
        "colours": dict(zip(labels, cycle(_COLOURS))) | {NONE: _GREY, "": _GREY},
        "examples": {
            name: (number, labeller.thumbnails[number])
            for number, name in enumerate(labeller.example_ids)
            if name in used
        },
    }
    write_text(path, render(Path(__file__).with_name("page.html"), values))


def write_clips_page(path: Path, sources: Sources, result: Result[LabelledClip]) -> None:
    items = [
        _Item(
            number,
            row.clip,
            row.note or f"closest class: {row.best_class}" * (row.label == NONE),
            row,
            number / len(result),
            (number + 1) / len(result),
        )
        for number, row in enumerate(result)
    ]
    timeline = _Timeline("", ["first clip", "last clip"], items, {})
    _write(path, f"Labels of {sources.title}", [timeline], result, sources)


def _curves(classes: Sequence[str], parts: Sequence[Scores]) -> dict[str, str]:
    """Each point has the highest score of its time, so that no short event is lost."""
    times_s = np.concatenate([part.times_s for part in parts])
    count = max(min(_CURVE_POINTS, len(times_s) // 2), 1)
    highest = np.zeros((count, len(classes)))
    points = (times_s / parts[0].length_s * count).astype(int).clip(0, count - 1)
    np.maximum.at(highest, points, np.concatenate([part.values for part in parts]))
    curves = {}
    for name, heights in zip(classes, (20 * highest.T).round().astype(int), strict=True):
        steps = np.diff(levels := np.r_[0, heights, 0]).nonzero()[0]
        curves[name] = " ".join(
            f"{100 * at / count:.2f},{20 - level}" for at in steps for level in levels[at : at + 2]
        )
    return curves


def write_events_page(path: Path, sources: Sources, result: Result[Event]) -> None:
    """Each recording has a timeline of its own."""
    scores: dict[str, list[Scores]] = {}
    for part in result.scores:  # A list may name several parts of one recording.
        scores.setdefault(part.recording, []).append(part)
    names = Counter(Path(recording).name for recording in scores)
    timelines = {
        recording: _Timeline(
            (name if names[name := Path(recording).name] == 1 else path_from(path, recording))
            * (len(scores) > 1),
            [clock(parts[0].length_s * quarter / 4) for quarter in range(5)],
            [],
            _curves(result.labeller.classes, parts),
        )
        for recording, parts in scores.items()
    }
    for number, row in enumerate(result):
        timeline, length_s = timelines[row.recording], scores[row.recording][0].length_s
        details = timeline.title, f"{row.end_s - row.start_s:.1f} s", row.note
        timeline.items.append(
            _Item(
                number,
                f"{clock(row.start_s)} to {clock(row.end_s)}",
                ", ".join(filter(None, details)),
                row,
                row.start_s / length_s,
                min(row.end_s / length_s, 1),
            )
        )
    _write(path, f"Events in {sources.title}", list(timelines.values()), result, sources)
