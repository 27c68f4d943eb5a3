"""`find` over many recordings: their events, their scores over time, and how far to trust them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lowshot.base.console import progress
from lowshot.base.errors import LowshotError, some
from lowshot.base.hashes import remembered_hash
from lowshot.datasets.listing import read_list
from lowshot.datasets.names import same_name
from lowshot.extraction.archive import Archive
from lowshot.extraction.recording import Recording
from lowshot.labelling.clips import CHECKED, UNFAMILIAR
from lowshot.labelling.events import Finder, doubt_cost
from lowshot.labelling.labeller import NONE, Labeller
from lowshot.labelling.remembering import RememberedWindows
from lowshot.labelling.results import Event, Result, Scores
from lowshot.labelling.selection import is_quiet_and_unfamiliar
from lowshot.labelling.trust import left_out_interval
from lowshot.labelling.truth import OVERLAP, Accuracy, Span, accuracy_notes, compare, overlap
from lowshot.labelling.windows import Track

_MOSTLY = 0.5  # of a recording
_OTHER_PLACE = 2.0  # strangeness; other actions in the examples' own place have less
_LONG = 10  # times the examples' length


def trust_notes(finder: Finder) -> list[str]:
    judge, examples, notes = finder.judge, finder.labeller.examples, []
    if examples and judge.gate and len(tested := judge.gate.tested) and not judge.trust.untested:
        right = judge.left_out[tested].argmax(1) == examples.label[tested]
        fits = judge.gate.left_out_fit - doubt_cost(judge.left_out[tested])
        found = int((right & (fits >= judge.limit)).sum())
        low, high = left_out_interval(
            found / len(tested), len(tested), len(set(examples.label[tested]))
        )
        notes.append(
            f"Each judged without the examples from its source, {found} of the {len(tested)} "
            f"example events would be found with the right class. So expect to find {low:.0%} to "
            f"{high:.0%} of events like them. Examples cannot tell how many false alarms there "
            "will be; --truth measures that."
        )
    if examples and finder.rate * finder.shapes.usual_s < 2:
        notes.append(
            f"Warning: at {finder.rate:g} frames a second, an event as short as the examples has "
            "too few frames to be recognised. Raise --rate, or leave it out."
        )
    return notes + judge.warnings()


def _checked(labeller: Labeller, path: Path, name: str) -> Iterator[Event]:
    """The examples that are spans of this recording."""
    spans = [(n, key) for n, key in enumerate(labeller.example_keys) if key[2] is not None]
    sha256 = remembered_hash(path) if spans else ""
    for number, (source, start_s, end_s) in spans:
        if source == sha256 and labeller.examples and end_s:
            label = labeller.classes[labeller.examples.label[number]]
            example = labeller.example_ids[number]
            yield Event(label, start_s or 0.0, end_s, 1.0, False, example, name, CHECKED)


def with_checked(events: Sequence[Event], checked: Sequence[Event]) -> list[Event]:
    """What a person has decided stands. An event keeps only what is outside the checked spans."""
    for decided in checked:
        kept = []
        for event in events:
            parts = [event]
            if event.start_s < decided.end_s and decided.start_s < event.end_s:
                sides = replace(event, end_s=decided.start_s), replace(event, start_s=decided.end_s)
                least_s = max((event.end_s - event.start_s) / 2, 0.5)
                least_s = min(least_s, max(decided.end_s - decided.start_s, 0.5))
                parts = [side for side in sides if side.end_s - side.start_s > least_s]
            kept += parts
        events = kept
    accepted = (event for event in checked if event.label != NONE)
    return sorted([*events, *accepted], key=lambda event: event.start_s)


def _without_background(finder: Finder, events: list[Event], recording: Recording) -> list[str]:
    """A class that fills a long recording may be no event at all, but how the place looks."""
    covered_s = dict.fromkeys((event.label for event in events), 0.0)
    for event in events:
        covered_s[event.label] += event.end_s - event.start_s
    long = recording.searched_s > _LONG * finder.shapes.usual_s
    return [name for name, s in covered_s.items() if long and s > _MOSTLY * recording.searched_s]


def find_in(finder: Finder, archive: Archive, recordings: Sequence[Recording]) -> Result[Event]:
    """The recordings are those of `archive.open`. This reads nothing but their cached features."""
    rows, scores, notes, unfamiliar = list[Event](), list[Scores](), list[str](), list[str]()
    judged = RememberedWindows(finder)
    with progress("Finding events", len(recordings), "recordings") as advance:
        for recording in recordings:
            track, name = Track(archive, recording), recording.path.as_posix()
            windows = judged(track)
            events = finder.events(track, windows, name)
            if filling := _without_background(finder, events, recording):
                events = [replace(e, review=e.review or e.label in filling) for e in events]
                notes.append(
                    f"Warning: most of {recording.path.name} looks like {filling[0]}, so those "
                    "events are flagged. If that is wrong, add examples of its ordinary footage "
                    "as the class none."
                )
            if windows and (
                np.median(windows.verdicts.strangeness) > _OTHER_PLACE
                or is_quiet_and_unfamiliar(windows, track.shown_ticks)
            ):
                unfamiliar.append(recording.path.name)
            checked = [
                event
                for event in _checked(finder.labeller, recording.path, name)
                if recording.start_s < event.end_s and event.start_s < recording.end_s
            ]
            rows += with_checked(events, checked)
            scores.append(Scores(name, recording.length_s, *finder.scores(track, windows)))
            advance(1)
    if unfamiliar:
        notes.append(
            f"Warning: most of what moves in {some(unfamiliar)} looks {UNFAMILIAR}. Events in such "
            "footage are flagged, and more of them may be missed. If it is from another camera or "
            "place, add examples from there."
        )
    return Result(rows, finder.judge.trust, notes, finder.labeller, scores)


def read_truth(path: Path, videos: Sequence[Path]) -> list[Span]:
    """A file that names no recording is about the only one."""
    if not path.is_file():
        raise LowshotError(f"--truth: there is no file {path}.")
    clips = read_list(path, videos[0] if len(videos) == 1 else None, labelled=True)
    if odd := [clip.clip_id for clip in clips if clip.end_s is None or not clip.label]:
        raise LowshotError(f"{path}: each event needs a label, start_s and end_s: {some(odd, 3)}.")
    searched = {video.resolve() for video in videos}
    by_name = dict[str, list[Path]]()
    for video in searched:
        by_name.setdefault(video.name, []).append(video)
    spans = []
    for clip in clips:
        video = (path.parent / clip.path).resolve()
        if not video.exists():  # A bare name will do where only one recording has it.
            if len(same := by_name.get(video.name, [])) != 1:
                raise LowshotError(
                    f"{path} names {clip.path}, which is not beside it, nor one of the recordings."
                )
            video = same[0]
        spans.append(Span(str(video), clip.label, clip.start_s or 0.0, clip.end_s or 0.0))
    if spans and not any(Path(span.recording) in searched for span in spans):
        raise LowshotError(
            f"{path} is about other videos than those that are searched: {clips[0].path}."
        )
    return spans


def against_truth(
    result: Result[Event], truth: Sequence[Span], recordings: Sequence[Recording]
) -> tuple[dict[str, Accuracy], list[str]]:
    """Events that were given as examples count on neither side."""
    parts: dict[str, list[Recording]] = {}
    for recording in recordings:
        parts.setdefault(str(recording.path.resolve()), []).append(recording)
    searched = [
        span
        for span in truth
        if any(
            r.start_s < span.end_s and span.start_s < r.end_s for r in parts.get(span.recording, ())
        )
    ]
    found, taught = list[Span](), list[Span]()
    for event in result.rows:
        span = Span(str(Path(event.recording).resolve()), event.label, event.start_s, event.end_s)
        (taught if event.note == CHECKED else found).append(span)
    counted = [
        span
        for span in searched
        if not any(t.recording == span.recording and overlap(span, t) >= OVERLAP for t in taught)
    ]
    classes, hours = result.labeller.classes, sum(r.searched_s for r in recordings) / 3600
    accuracies = compare(found, counted, classes, hours)
    known = set(map(same_name, [*classes, NONE]))
    others = sorted({span.label for span in counted if same_name(span.label) not in known})
    left_out = {
        "are outside what was searched": len(truth) - len(searched),
        "are examples": len(searched) - len(counted),
        f"are of classes that were not taught ({some(others)})": sum(
            s.label in others for s in counted
        ),
    }
    notes = [f"Not counted: {n} of the true events {why}." for why, n in left_out.items() if n]
    return accuracies, accuracy_notes(accuracies) + notes
