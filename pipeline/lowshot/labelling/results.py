"""What `label` and `find` return, their CSV files, and the record of how each was made."""

import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from lowshot.base.errors import LowshotError
from lowshot.base.files import cache_path, writable_cache_path
from lowshot.base.hashes import hash_value
from lowshot.base.records import read_record, write_record
from lowshot.base.sheets import write_sheet
from lowshot.extraction.scanning import Scan
from lowshot.labelling.labeller import Labeller
from lowshot.labelling.trust import Trust
from lowshot.labelling.truth import Accuracy


@dataclass(frozen=True)
class LabelledClip:
    clip: str
    label: str  # "none" where no class fits; empty for an unusable video
    confidence: float
    review: bool  # whether a person should look at it
    best_class: str  # the likeliest class, also where the label is none
    nearest_example: str
    note: str = ""
    path: str = ""  # from the current folder; empty for frames that were given in memory
    start_s: float | None = None
    end_s: float | None = None
    # The probability of each of the labeller's classes, and last of none.
    shares: np.ndarray | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Event:
    label: str
    start_s: float
    end_s: float
    confidence: float
    review: bool  # whether a person should look at it
    nearest_example: str
    recording: str = ""  # as `LabelledClip.path`
    note: str = ""
    shares: np.ndarray | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Scores:
    """Each class's score over the time of one recording, from 0 to 1."""

    recording: str
    length_s: float
    times_s: np.ndarray  # (times,)
    values: np.ndarray  # (times, the labeller's classes)


_COLUMNS: dict[type, list[str]] = {
    LabelledClip: [
        "clip",
        "label",
        "confidence",
        "review",
        "best_class",
        "nearest_example",
        "note",
        "path",
    ],
    Event: ["label", "start_s", "end_s", "confidence", "review", "nearest_example", "recording"],
}


@dataclass(frozen=True)
class Result[ResultRow: (LabelledClip, Event)]:
    """Iterating over it gives its rows."""

    rows: list[ResultRow]
    trust: Trust
    notes: list[str]
    labeller: Labeller
    scores: list[Scores] = field(default_factory=list, repr=False)  # of `find`, for each recording
    accuracy: dict[str, Accuracy] | None = None  # of `find` with `truth`, for each class

    def __iter__(self) -> Iterator[ResultRow]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, number: int) -> ResultRow:
        return self.rows[number]


def path_from(out: Path, video: str) -> str:
    """As a list names a video: from the list's own folder."""
    if not video:
        return ""
    real = Path(video).parent.resolve() / Path(video).name
    return Path(os.path.relpath(real, out.parent.resolve())).as_posix()


def write_rows[ResultRow: (LabelledClip, Event)](
    path: Path, kind: type[ResultRow], rows: Sequence[ResultRow]
) -> None:
    def cell(row: ResultRow, column: str) -> object:
        value = getattr(row, column)
        if column in ("path", "recording"):
            return path_from(path, value)
        return ("yes" if value else "no") if isinstance(value, bool) else value

    write_sheet(path, _COLUMNS[kind], ([cell(row, c) for c in _COLUMNS[kind]] for row in rows))


def write_scores(path: Path, classes: Sequence[str], scores: Sequence[Scores]) -> None:
    def rows() -> Iterator[list[object]]:
        for part in scores:
            name, values = path_from(path, part.recording), part.values.astype(float).round(3)
            for time_s, row in zip(part.times_s.round(2).tolist(), values.tolist(), strict=True):
                yield [name, time_s, *row]

    write_sheet(path, ["recording", "time_s", *classes], rows())


@dataclass(frozen=True)
class Record:
    """How a CSV file was made. It lies beside that file, under a hidden name."""

    command: str  # label, find or search
    labeller: str = ""  # a file in the cache; open it with `teaching.opened`
    false_rejections: float = 0.05
    scan: Scan | None = None
    recordings: Sequence[str] = ()  # all that were searched, from the CSV file's folder

    @property
    def labeller_path(self) -> Path:
        return cache_path("labellers", Path(self.labeller).name)


def record_path(out: Path) -> Path:
    return out.with_name(f".{out.name}.json")


def keep_labeller(labeller: Labeller, out: Path) -> str:
    """In the cache, one for each CSV file. Returns its name for a `Record`."""
    stem = hash_value(str(out.resolve()))[:24]
    labeller.save(
        path := writable_cache_path("labellers", f"{stem}-{uuid.uuid4().hex[:12]}.labeller")
    )
    path.chmod(0o600)  # It holds pictures, and a cache may be shared.
    for earlier in set(path.parent.glob(f"{stem}-*.labeller")) - {path}:
        with suppress(OSError):
            earlier.unlink()
    return path.name


def save_record(out: Path, record: Record) -> None:
    write_record(record_path(out), asdict(record))


def load_record(out: Path) -> Record | None:
    """None if the file has none, as one that was written by hand."""
    if not record_path(out).is_file():
        return None
    try:
        values = read_record(record_path(out))
        if scan := values.pop("scan"):
            scan = Scan(**scan | {"region": scan["region"] and tuple(scan["region"])})
        return Record(**values, scan=scan)
    except KeyError, TypeError, AttributeError:
        raise LowshotError(
            f"{record_path(out)} is damaged. Delete it, or make {out} again."
        ) from None
