"""The state of one review. Decisions are saved at once, and are learnt in the background."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, first_line
from lowshot.base.sheets import clean
from lowshot.datasets.names import same_name
from lowshot.labelling.clips import CHECKED
from lowshot.labelling.decisions import (
    Decision,
    Place,
    as_event,
    decisions_path,
    place_of,
    with_decisions,
)
from lowshot.labelling.exports import video_of
from lowshot.labelling.labeller import NONE
from lowshot.labelling.results import Event, LabelledClip, path_from, write_rows
from lowshot.labelling.review.checklist import Checklist
from lowshot.labelling.review.learning import overlaps
from lowshot.labelling.review.reading import AnyRow, Listing

_SHOWN = 200  # rows of each list
NO_LABELLER = (
    "The labeller that made this file is not in the cache, so decisions are saved but nothing is "
    "judged again. Give --labeller, or make the file again."
)
Learn = Callable[[Sequence[Decision]], list[AnyRow]]


def _by_video(rows: Sequence[AnyRow]) -> dict[str, list[AnyRow]]:
    found: dict[str, list[AnyRow]] = {}
    for row in rows:
        found.setdefault(video_of(row), []).append(row)
    return found


def changes_between(before: Sequence[AnyRow], now: Sequence[AnyRow]) -> list[tuple[AnyRow, str]]:
    """Each unchecked row that has another label now, and its earlier one. A new event had none."""
    labels, of_video, changes = {place_of(row): row.label for row in before}, _by_video(before), []
    for row in now:
        if (was := labels.get(place_of(row))) is None:
            met = [old.label for old in of_video.get(video_of(row), ()) if overlaps(old, row)]
            was = row.label if row.label in met else next(iter(met), NONE)
        if was != row.label and row.note != CHECKED:
            changes.append((row, was))
    return changes


class Session:
    """Any thread may call it. `out` gets all rows as they stand, after each round of learning."""

    def __init__(
        self, listing: Listing, classes: Sequence[str], out: Path, learn: Learn | None
    ) -> None:
        self.listing, self.out, self._classes, self._notice = listing, out, [*classes], ""
        self.checklist = Checklist(decisions_path(listing.path))
        self._numbers = {video: number for number, video in enumerate(listing.videos)}
        self._judged, self._changes = listing.rows, list[tuple[AnyRow, str]]()
        if listing.kind != "hits":
            self._judged = sorted(listing.rows, key=lambda row: (not row.label, row.confidence))
        self._taught = list[Decision]()  # the decisions that `_judged` comes from
        self._answered: list[Decision] | None = None  # those of the last round, even if it failed
        self._version, self._changed = 0, threading.Condition()
        threading.Thread(target=self._keep_learning, args=(learn,), daemon=True).start()

    def _rows(self) -> list[AnyRow]:
        """The most useful first."""
        decisions = self.checklist.decisions
        # The labeller may not yet know that a decision was taken back.
        undone = {d.place for d in self._taught} - {d.place for d in decisions}
        judged: list = [replace(r, note="") if place_of(r) in undone else r for r in self._judged]
        recordings = () if self.listing.kind == "clips" else self.listing.videos
        ranks = {place_of(row): rank for rank, row in enumerate(judged)}
        rows = with_decisions(judged, decisions, recordings)
        return sorted(rows, key=lambda row: ranks.get(place_of(row), len(ranks)))

    def _touch(self) -> None:
        self._version += 1
        self._changed.notify_all()

    def write_out(self) -> None:
        with self._changed:
            rows: list = self._rows()
        if not self.checklist.path.exists():
            return
        if self.listing.kind == "clips":
            numbers = {place_of(row): n for n, row in enumerate(self.listing.rows)}
            write_rows(self.out, LabelledClip, sorted(rows, key=lambda r: numbers[place_of(r)]))
        else:
            events = [row for row in rows if row.label not in (NONE, "")]
            events.sort(key=lambda row: (self._numbers[row.recording], row.start_s))
            write_rows(self.out, Event, events)

    def _class_names(self) -> list[str]:
        """A class keeps its place, and so its key."""
        labels = [d.label for d in self.checklist.decisions] + [r.label for r in self._judged]
        self._classes += sorted(set(labels) - set(self._classes))
        return [name for name in self._classes if name not in (NONE, "")]

    def decide(self, place: Place, label: str, instead_of: Place) -> None:
        if not (label := clean(label)):
            raise LowshotError("choose a class first.")
        with self._changed:
            if self.listing.kind == "clips":
                if not (row := next((r for r in self._judged if place_of(r) == place), None)):
                    raise LowshotError(f"that clip is not in {self.listing.path}.")
                if row.note and not row.label:
                    raise LowshotError(f"this clip cannot be an example: {row.note}.")
            spellings = {same_name(name): name for name in [*self._class_names(), NONE]}
            if label not in self._classes:
                label = spellings.get(same_name(label), label)
            self.checklist.add(Decision(place, label), instead_of)
            self._touch()

    def undo(self) -> dict[str, Any] | None:
        """Returns the row that is to be checked again."""
        with self._changed:
            if not (last := self.checklist.undo()):
                return None
            self._touch()
            span = as_event(last)
            rows = _by_video(self._rows()).get(last.place[0], [])
            met = [row for row in rows if place_of(row) == last.place]
            met += [row for row in rows if overlaps(row, span)]
            return self._described(met[0]) if met else None

    def _keep_learning(self, learn: Learn | None) -> None:
        """Decisions that are made during a round are all learnt in the next."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._answered is not self.checklist.decisions)
                decisions, rows = self.checklist.decisions, self._judged
            notice = "" if learn else NO_LABELLER
            try:
                rows = learn(decisions) if learn else rows
            except Exception as error:  # Whatever it is, the page must not go on waiting.
                say(notice := f"The labeller could not learn: {first_line(error)}")
            with self._changed:
                self._changes, self._judged = changes_between(self._judged, rows), rows
                self._taught = self._taught if notice else decisions
            try:
                self.write_out()
            except OSError as error:  # A spreadsheet may hold it open. The decisions are saved.
                notice = f"{self.out} could not be written: {error.strerror}."
            with self._changed:
                self._answered, self._notice = decisions, notice
                self._touch()

    def _described(self, row: AnyRow) -> dict[str, Any]:
        video = video_of(row)
        return {
            "video": self._numbers[video],
            "name": row.clip
            if isinstance(row, LabelledClip)
            else path_from(self.listing.path, video),
            "checked": row.note == CHECKED,
            "note": "" if row.note == CHECKED else row.note,
            **{
                name: getattr(row, name)
                for name in ("label", "start_s", "end_s", "confidence", "nearest_example")
            },
        }

    def state(self, known_version: int | None = None) -> dict[str, Any] | None:
        """What the page shows. None if it has that already."""
        with self._changed:
            if self.checklist.refresh():
                self._touch()
            if known_version == self._version:
                return None
            decisions, rows = self.checklist.decisions, self._rows()
            todo = [row for row in rows if row.note != CHECKED]
            done = {place_of(row): row for row in rows if row.note == CHECKED}
            for decision in decisions:  # The latest comes last. Rejected events are in no row.
                if row := done.pop(decision.place, None):
                    done[decision.place] = row
                elif self.listing.kind != "clips" and decision.place[0] in self._numbers:
                    done[decision.place] = as_event(decision)
            places = set(map(place_of, todo))
            changes = [(row, was) for row, was in self._changes if place_of(row) in places]
            return {
                "version": self._version,
                "classes": self._class_names(),
                "learning": self._answered is not decisions,
                "learnt": len(self._taught),
                "notice": self._notice,
                "counts": {"todo": len(todo), "checked": len(done), "changes": len(changes)},
                "todo": [self._described(row) for row in todo[:_SHOWN]],
                "checked": [self._described(row) for row in [*done.values()][::-1][:_SHOWN]],
                "changes": [self._described(row) | {"was": was} for row, was in changes[:_SHOWN]],
            }
