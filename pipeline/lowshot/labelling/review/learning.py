"""Teaching the labeller the decisions, and judging every row again from its cached features."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from lowshot.base.threads import batched
from lowshot.datasets.clips import Clip
from lowshot.datasets.groups import assign_groups
from lowshot.datasets.listing import span_id
from lowshot.datasets.sources import with_hashes
from lowshot.encoders.catalog import PinnedModel
from lowshot.extraction.archive import Archive
from lowshot.extraction.recording import Recording
from lowshot.extraction.scanning import BLOCK_S, Scan
from lowshot.labelling.clip_reader import FeatureReader
from lowshot.labelling.clips import CHECKED, ClipLabeller
from lowshot.labelling.decisions import Decision, Place, place_of
from lowshot.labelling.events import Finder
from lowshot.labelling.finding import find_in
from lowshot.labelling.labeller import NONE, Labeller
from lowshot.labelling.results import Event, LabelledClip, Record, path_from
from lowshot.labelling.review.order import looks_of, most_useful_first
from lowshot.labelling.review.reading import AnyRow, Listing
from lowshot.labelling.sources import HERE
from lowshot.labelling.teaching import with_examples
from lowshot.labelling.windows import event_shapes

NO_LONGER_FOUND = "no longer found"
_CLIPS_AT_ONCE = 1024


class Learner:
    """Calling it with all decisions so far gives the rows, with the most useful first."""

    def __init__(self, listing: Listing, labeller: Labeller, pinned: PinnedModel) -> None:
        self.listing, self.labeller, self._weights = listing, labeller, pinned
        self._first, self._record = labeller, listing.record or Record("")
        self._taught: dict[Place, str] = {}
        self._unusable: dict[Clip, LabelledClip] = {}

    def _clips(self, places: Sequence[Place]) -> list[Clip]:
        def clip(video: str, start_s: float | None, end_s: float | None) -> Clip:
            name = span_id(path_from(self.listing.path, video), start_s, end_s)
            return Clip(name, video, "", start_s, end_s)

        return with_hashes([clip(*place) for place in places], HERE)

    def _teach(self, decisions: Sequence[Decision]) -> None:
        labels = {decision.place: decision.label for decision in decisions}
        if self._taught.keys() - labels.keys():  # One was taken back.
            self.labeller, self._taught = self._first, {}
        if new := [place for place, label in labels.items() if self._taught.get(place) != label]:
            clips = [
                replace(c, label=labels[p]) for c, p in zip(self._clips(new), new, strict=True)
            ]
            # The video of an earlier decision may be gone since.
            if there := assign_groups([clip for clip in clips if clip.sha256], None):
                self.labeller = with_examples(self.labeller, there, self._weights)
        self._taught = labels

    def __call__(self, decisions: Sequence[Decision]) -> list[AnyRow]:
        self._teach(decisions)
        judge = {"clips": self._labels, "events": self._events, "hits": self._hits}
        return judge[self.listing.kind]()

    def _ordered(self, rows: Sequence[AnyRow], looks: dict[Place, np.ndarray]) -> list[AnyRow]:
        judged, others = list[AnyRow](), list[AnyRow]()
        for row in rows:
            (others if row.shares is None or row.note == CHECKED else judged).append(row)
        if not judged:
            return others
        seen = np.stack([looks[place_of(row)] for row in judged])
        examples = looks_of(self.labeller.examples.frames) if self.labeller.examples else seen[:0]
        order = most_useful_first(np.array([row.shares for row in judged]), seen, examples)
        return [judged[number] for number in order] + others

    @cached_property
    def _listed(self) -> list[Clip]:
        return self._clips([place_of(row) for row in self.listing.rows])

    def _label(self) -> list[LabelledClip]:
        """Each listed row as a clip. An unusable one is tried and reported only once."""
        label = ClipLabeller(self.labeller, self._weights, self._record.false_rejections)
        usable = [clip for clip in self._listed if clip not in self._unusable]
        rows = dict(zip(usable, label(usable), strict=True))
        self._unusable |= {clip: row for clip, row in rows.items() if not row.label}
        return [rows.get(clip) or self._unusable[clip] for clip in self._listed]

    @cached_property
    def _clip_looks(self) -> dict[Place, np.ndarray]:
        """From the fewest frames that `label` encodes of any clip."""
        reader = FeatureReader(self._weights, self.labeller.recipe, flow=False)
        frames, looks = min(reader.visual.steps), dict[Place, np.ndarray]()
        with reader.opened(self._listed):
            for part in batched(self._listed, _CLIPS_AT_ONCE):
                if (batch := reader.start(part, frames)).clips:
                    found = looks_of(reader.footage(batch, batch.clips, frames).frames)
                    places = ((clip.path, clip.start_s, clip.end_s) for clip in batch.clips)
                    looks |= dict(zip(places, found, strict=True))
        return looks

    def _labels(self) -> list[AnyRow]:
        pairs = zip(self._label(), self.listing.rows, strict=True)
        rows = [
            replace(row, clip=listed.clip)
            for row, listed in pairs
            if isinstance(listed, LabelledClip)
        ]
        return self._ordered(rows, self._clip_looks)

    def _hits(self) -> list[AnyRow]:
        """They keep their rank, but those that seem to be of no class go last."""
        if len(self.labeller.example_ids) < 2 or self.labeller.classes == [NONE]:
            return self.listing.rows
        pairs = zip(self._label(), self.listing.rows, strict=True)
        rows = [
            replace(hit, label=r.label, confidence=r.confidence, nearest_example=r.nearest_example)
            for r, hit in pairs
        ]
        return sorted(rows, key=lambda row: row.label in (NONE, ""))

    @cached_property
    def _archive(self) -> tuple[Archive, list[Recording]]:
        scan = self._record.scan or Scan(event_shapes(self._first).rate)
        archive = Archive(self.labeller.recipe, self._weights, scan)
        clips = [Clip(video, video) for video in self.listing.videos]
        return archive, archive.open(clips, HERE).recordings

    def _events(self) -> list[AnyRow]:
        """An event of the file that is no longer found stays, as none, for a person to judge."""
        archive, recordings = self._archive
        shapes, rejections = event_shapes(self.labeller), self._record.false_rejections
        finder = Finder(self.labeller, shapes, rejections, archive.scan.rate)
        found = {video: list[Event]() for video in self.listing.videos}
        for event in find_in(finder, archive, recordings):
            found[event.recording].append(event)
        opened = {recording.path: recording for recording in recordings}
        rows: list[AnyRow] = [event for events in found.values() for event in events]
        looks = {
            place_of(event): _looks_at(archive, opened[Path(video)], event)
            for video, events in found.items()
            for event in events
        }
        lost = [
            replace(old, label=NONE, confidence=0.0, review=True, note=NO_LONGER_FOUND)
            if Path(old.recording) in opened
            else old
            for old in self.listing.rows
            if isinstance(old, Event) and not any(overlaps(old, e) for e in found[old.recording])
        ]
        return self._ordered([*rows, *lost], looks)


def overlaps(a: AnyRow, b: AnyRow) -> bool:
    return (a.start_s or 0) < (b.end_s or np.inf) and (b.start_s or 0) < (a.end_s or np.inf)


def _looks_at(archive: Archive, recording: Recording, event: Event) -> np.ndarray:
    """Of its middle frame."""
    block, into_s = divmod(
        min(event.start_s + event.end_s, 2 * recording.stop_s - 0.01) / 2, BLOCK_S
    )
    frames = archive.visual(recording, range(int(block), int(block) + 1))
    return looks_of(frames[[int(into_s / BLOCK_S * len(frames))]])
