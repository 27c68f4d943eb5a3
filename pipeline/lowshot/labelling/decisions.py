"""What a person has decided about a result's rows. It is a list that `--examples` takes."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lowshot.base.console import say
from lowshot.base.sheets import write_sheet
from lowshot.datasets.listing import read_list
from lowshot.labelling.clips import CHECKED
from lowshot.labelling.exports import video_of
from lowshot.labelling.finding import with_checked
from lowshot.labelling.labeller import NONE
from lowshot.labelling.results import Event, LabelledClip, path_from

COLUMNS = ("path", "label", "start_s", "end_s")
Place = tuple[str, float | None, float | None]  # a video's path, and a span of it


class Decision(NamedTuple):
    place: Place
    label: str  # "none" for a rejected row


def real_path(video: str | Path) -> str:
    """One spelling for each file. A link keeps its own name, as in `results.path_from`."""
    folder, name = os.path.split(video)
    return Path(os.path.realpath(folder), name).as_posix()


def place_of(row: LabelledClip | Event) -> Place:
    return video_of(row), row.start_s or None, row.end_s


def decisions_path(result: Path) -> Path:
    return result.with_name(f"{result.stem}.checked.csv")


def read_decisions(path: Path) -> list[Decision]:
    return [
        Decision(
            (real_path(path.parent / clip.path), clip.start_s, clip.end_s),
            NONE if clip.label.casefold() == NONE else clip.label,
        )
        for clip in (read_list(path, labelled=True) if path.exists() else ())
        if clip.label
    ]


def write_decisions(path: Path, decisions: Iterable[Decision]) -> None:
    def cells(decision: Decision) -> list[object]:
        video, start_s, end_s = decision.place
        span = [start_s or 0, end_s or "end"] if start_s or end_s else ["", ""]
        return [path_from(path, video), decision.label, *span]

    write_sheet(path, COLUMNS, map(cells, decisions))


def as_event(decision: Decision) -> Event:
    recording, start_s, end_s = decision.place
    return Event(decision.label, start_s or 0.0, end_s or 0.0, 1.0, False, "", recording, CHECKED)


def with_decisions[ResultRow: (LabelledClip, Event)](
    rows: Sequence[ResultRow], decisions: Sequence[Decision], recordings: Iterable[str] = ()
) -> list[ResultRow]:
    """A decided clip has its class. In `recordings`, decided spans replace the events in them."""
    labels = {decision.place: decision.label for decision in decisions}
    result: list = []
    events = {recording: list[Event]() for recording in recordings}
    for row in rows:
        if isinstance(row, Event):
            events.setdefault(row.recording, []).append(row)
        elif label := labels.get(place_of(row)):
            result.append(replace(row, label=label, confidence=1.0, review=False, note=CHECKED))
        else:
            result.append(row)
    spans: dict[str, list[Event]] = {}
    for decision in decisions:
        if decision.place[2]:
            spans.setdefault(decision.place[0], []).append(as_event(decision))
    for recording, found in events.items():
        decided = spans.get(recording, [])
        # Spans that were decided before the labeller was taught give way only to the same span.
        taught = [e for e in found if e.note == CHECKED and place_of(e) not in labels]
        result += with_checked([e for e in found if e.note != CHECKED], decided + taught)
    return result


def keeping_decisions[ResultRow: (LabelledClip, Event)](
    rows: Sequence[ResultRow], out: Path, recordings: Sequence[str] = ()
) -> list[ResultRow]:
    """A run that writes `out` again does not overrule what was decided in its review."""
    if not (decisions := read_decisions(path := decisions_path(out))):
        return list(rows)
    spelt = {real_path(video): video for video in {*map(video_of, rows), *recordings}}
    listed = [
        Decision((spelt[video], start_s, end_s), label)
        for (video, start_s, end_s), label in decisions
        if video in spelt
    ]
    kept = with_decisions(rows, listed, recordings)
    if [(place_of(r), r.label) for r in kept] != [(place_of(r), r.label) for r in rows]:
        say(f"The decisions in {path} stand. To also learn from them, add --examples {path}.")
    return kept
