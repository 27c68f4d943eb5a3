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
    """Any thread may call it. `out` gets all rows as they stand, after each change."""

    def __init__(
        self, listing: Listing, classes: Sequence[str], out: Path, notice: str = ""
    ) -> None:
        self.listing, self.out, self._classes, self._notice = listing, out, [*classes], notice
        self.checklist = Checklist(decisions_path(listing.path))
        self._numbers = {video: number for number, video in enumerate(listing.videos)}
        self._judged, self._changes = listing.rows, list[tuple[AnyRow, str]]()
        if listing.kind != "hits":
            self._judged = sorted(listing.rows, key=lambda row: (not row.label, row.confidence))
        self._learnt: list[Decision] | None = None  # the decisions that `_judged` comes from
        self._learns, self._version, self._changed = False, 0, threading.Condition()

    def _rows(self) -> list[AnyRow]:
        """The most useful first."""
        decisions, judged = self.checklist.decisions, self._judged
        # The labeller may not yet know that a decision was taken back.
        undone = {d.place for d in self._learnt or ()} - {d.place for d in decisions}
        judged = [replace(row, note="") if place_of(row) in undone else row for row in judged]
        recordings = () if self.listing.kind == "clips" else self.listing.videos
        ranks = {place_of(row): rank for rank, row in enumerate(judged)}
        rows = with_decisions(judged, decisions, recordings)
        return sorted(rows, key=lambda row: ranks.get(place_of(row), len(ranks)))

    def _touch(self) -> None:
        self._version += 1
        self._changed.notify_all()
        try:
            self._write_out()
        except OSError as error:  # A spreadsheet may hold it open. The decision itself is saved.
            self._notice = f"{self.out} could not be written: {error.strerror}."

    def _write_out(self) -> None:
        rows: list = self._rows()
        if not (self.checklist.decisions or self.checklist.path.exists()):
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
            if self.listing.kind == "clips" and place not in map(place_of, self.listing.rows):
                raise LowshotError(f"that clip is not in {self.listing.path}.")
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
            span = as_event(last, last.place[0])
            rows = _by_video(self._rows()).get(last.place[0], [])
            met = [row for row in rows if place_of(row) == last.place]
            met += [row for row in rows if overlaps(row, span)]
            return self._described(met[0]) if met else None

    def learn_from_now_on(self, learn: Learn) -> None:
        self._learns = True
        threading.Thread(target=self._keep_learning, args=(learn,), daemon=True).start()

    def _keep_learning(self, learn: Learn) -> None:
        """Decisions that are made during a round are all learnt in the next."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._learnt is not self.checklist.decisions)
                decisions, rows, notice = self.checklist.decisions, self._judged, ""
            try:
                rows = learn(decisions)
            except Exception as error:  # Whatever it is, the page must not go on waiting.
                say(notice := f"The labeller could not learn: {first_line(error)}")
            with self._changed:
                self._changes = changes_between(self._judged, rows)
                self._judged, self._learnt, self._notice = rows, decisions, notice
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
                    done[decision.place] = as_event(decision, decision.place[0])
            places = set(map(place_of, todo))
            changes = [(row, was) for row, was in self._changes if place_of(row) in places]
            return {
                "version": self._version,
                "classes": self._class_names(),
                "learning": self._learns and self._learnt is not decisions,
                "learnt": len(self._learnt or ()),
                "notice": self._notice,
                "counts": {"todo": len(todo), "checked": len(done), "changes": len(changes)},
                "todo": [self._described(row) for row in todo[:_SHOWN]],
                "checked": [self._described(row) for row in [*done.values()][::-1][:_SHOWN]],
                "changes": [self._described(row) | {"was": was} for row, was in changes[:_SHOWN]],
            }
