"""The page of `label` and `find`: one file, with the doubtful results first."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lowshot.base.files import write_text
from lowshot.base.templates import render
from lowshot.base.threads import ordered_map
from lowshot.datasets.clips import Clip
from lowshot.labelling.labeller import NONE, Labeller
from lowshot.labelling.results import Event, LabelledClip, Result
from lowshot.labelling.thumbnails import thumbnail

_PICTURED = 1000  # rows; a page with more would be slow to open
_FRAMES = 3
_COLOURS = (
    "#1f77b4",
    "#e8710a",
    "#2ca02c",
    "#d62728",
    "#9467bd",
    "#8c564b",
    "#d63fa6",
    "#0f9fb0",
    "#a0a01c",
)


@dataclass(frozen=True)
class _Item:
    title: str
    detail: str
    row: LabelledClip | Event
    clip: Clip
    start: float  # on the timeline, from 0 to 1
    end: float


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 1), 60)
    return (
        f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{rest:04.1f}"
        if minutes >= 60
        else f"{minutes:.0f}:{rest:04.1f}"
    )


def _write(
    path: Path,
    title: str,
    items: list[_Item],
    ticks: list[str],
    notes: list[str],
    labeller: Labeller,
    root: Path,
) -> None:
    items = sorted(
        items, key=lambda item: (not item.row.review, item.row.confidence * item.row.review)
    )
    pictures = list(
        ordered_map(
            partial(thumbnail, root, frames=_FRAMES), [item.clip for item in items[:_PICTURED]]
        )
    )
    counts = Counter(item.row.label for item in items)
    labels = [name for name in labeller.classes if name != NONE]
    colours = {name: _COLOURS[number % len(_COLOURS)] for number, name in enumerate(labels)}
    used = {item.row.nearest_example for item in items}
    values = {
        "title": title,
        "notes": notes,
        "items": items,
        "pictures": pictures + [b""] * (len(items) - len(pictures)),
        "lanes": [(name, counts[name]) for name in labels + [NONE] * bool(counts[NONE])],
        "colours": colours | {NONE: "#8a919c", "": "#8a919c"},
        "ticks": ticks,
        "examples": {
            name: (number, labeller.thumbnails[number])
            for number, name in enumerate(labeller.example_ids)
            if name in used
        },
    }
    write_text(path, render(Path(__file__).with_name("page.html"), values))


def write_clips_page(
    path: Path, title: str, result: Result[LabelledClip], clips: list[Clip], root: Path
) -> None:
    items = [
        _Item(
            row.clip,
            row.note or f"closest class: {row.best_class}" * (row.label == NONE),
            row,
            clip,
            number / len(clips),
            (number + 1) / len(clips),
        )
        for number, (row, clip) in enumerate(zip(result.rows, clips, strict=True))
    ]
    _write(
        path,
        f"Labels of {title}",
        items,
        ["first clip", "last clip"],
        result.notes,
        result.labeller,
        root,
    )


def write_events_page(path: Path, title: str, result: Result[Event]) -> None:
    """Several recordings follow each other on the timeline."""
    offsets_s, length_s = dict[str, float](), 0.0
    for part in result.scores:
        offsets_s[part.recording], length_s = length_s, length_s + part.length_s
    items = [
        _Item(
            f"{Path(row.recording).name}, " * (len(offsets_s) > 1)
            + f"{clock(row.start_s)} to {clock(row.end_s)}",
            f"{row.end_s - row.start_s:.1f} s",
            row,
            Clip("", row.recording, "", row.start_s, row.end_s),
            (offsets_s[row.recording] + row.start_s) / length_s,
            (offsets_s[row.recording] + row.end_s) / length_s,
        )
        for row in result.rows
    ]
    ticks = [clock(length_s * quarter / 4) for quarter in range(5)]
    _write(path, f"Events in {title}", items, ticks, result.notes, result.labeller, Path())
