"""Results in other tools' formats: WebVTT and Label Studio's JSON."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

from lowshot.base.console import say
from lowshot.base.errors import LowshotError
from lowshot.base.files import write_json, write_text
from lowshot.labelling.excerpts import length_and_rate
from lowshot.labelling.file_names import safe_stems
from lowshot.labelling.results import Event, LabelledClip

EXPORTS = (".vtt", ".json")


@dataclass(frozen=True)
class Moment:
    """A row of any result."""

    video: str  # from the current folder
    label: str
    start_s: float | None  # Both are None for a whole clip.
    end_s: float | None
    score: float


def video_of(row: LabelledClip | Event) -> str:
    return row.recording if isinstance(row, Event) else row.path


def moments_of(rows: Iterable[LabelledClip | Event]) -> list[Moment]:
    return [Moment(video_of(r), r.label, r.start_s, r.end_s, r.confidence) for r in rows]


def is_export(out: Path) -> bool:
    return out.suffix.lower() in EXPORTS


def export(out: Path, moments: Sequence[Moment], videos: Iterable[str] = ()) -> None:
    """By the suffix of `out`. `videos` adds those in which nothing was found."""
    of_video: dict[str, list[Moment]] = {video: [] for video in videos}
    for moment in sorted(moments, key=lambda moment: moment.start_s or 0):
        if moment.label:  # An unusable clip has none, and was listed when it was skipped.
            of_video.setdefault(moment.video, []).append(moment)
    (_write_webvtt if out.suffix.lower() == ".vtt" else _write_label_studio)(out, of_video)


def _span(moment: Moment) -> tuple[float, float]:
    if moment.end_s is None and not moment.video:
        raise LowshotError("clips that are given as frames in memory can be written only as CSV.")
    return moment.start_s or 0.0, moment.end_s or length_and_rate(Path(moment.video))[0]


def _timestamp(seconds: float) -> str:
    minutes, rest_ms = divmod(round(1000 * seconds), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{rest_ms / 1000:06.3f}"


def _one_line(text: str) -> str:
    """An empty line would end a cue, and `-->` would start one."""
    return escape(" ".join(text.split()), quote=False)


def _write_webvtt(out: Path, of_video: dict[str, list[Moment]]) -> None:
    """A WebVTT file is about one video. For several, `out` only lists their files."""
    paths = dict.fromkeys(of_video, out)
    if len(of_video) > 1:
        stems = safe_stems(of_video)
        paths = {video: out.with_name(f"{out.stem}.{stems[video]}.vtt") for video in of_video}
        say(f"A WebVTT file is about one video, so each has its own: {out.stem}.NAME.vtt.")
    for video, moments in of_video.items():
        cues = [
            f"\n{number}\n{' --> '.join(map(_timestamp, _span(moment)))}\n"
            f"{_one_line(moment.label)}\n"
            for number, moment in enumerate(moments, 1)
        ]
        write_text(paths[video], "".join(["WEBVTT\n", *cues]))
    if len(of_video) != 1:
        notes = [f"\nNOTE {_one_line(f'{v} is in {path.name}')}\n" for v, path in paths.items()]
        write_text(out, "".join(["WEBVTT\n", *notes]))


def _region(moment: Moment, name: str, rate: float | None) -> dict[str, Any]:
    """Label Studio counts frames from 1, and a range includes its end."""
    value: dict[str, Any] = {"choices": [moment.label]}
    if rate:
        before, last = (round(time_s * rate) for time_s in _span(moment))
        ranges = [{"start": before + 1, "end": max(last, before + 1)}]
        value = {"ranges": ranges, "timelinelabels": [moment.label]}
    return {
        "id": name,
        "type": "timelinelabels" if rate else "choices",
        "from_name": "label",
        "to_name": "video",
        "value": value,
        "score": moment.score,
    }


def _label_config(labels: Iterable[str], *, timed: bool) -> str:
    view = ElementTree.Element("View")
    video = {"name": "video", "value": "$video"} | ({"frameRate": "$fps"} if timed else {})
    ElementTree.SubElement(view, "Video", video)
    control, option = ("TimelineLabels", "Label") if timed else ("Choices", "Choice")
    options = ElementTree.SubElement(view, control, name="label", toName="video")
    for label in sorted(set(labels)):
        ElementTree.SubElement(options, option, value=label)
    ElementTree.indent(view)
    return ElementTree.tostring(view, "unicode") + "\n"


def _write_label_studio(out: Path, of_video: dict[str, list[Moment]]) -> None:
    """A task for each video, with the results as its prediction."""
    if "" in of_video:
        raise LowshotError("Label Studio needs video files, but these are frames in memory.")
    moments = [moment for part in of_video.values() for moment in part]
    timed = not moments or any(moment.start_s or moment.end_s for moment in moments)
    folders = [os.path.dirname(os.path.abspath(video)) for video in of_video] or [os.getcwd()]
    storage = Path(os.path.commonpath(folders))
    tasks = []
    for number, (video, part) in enumerate(of_video.items()):
        name = quote(os.fsencode(Path(os.path.relpath(video, storage.parent)).as_posix()))
        rate = round(length_and_rate(Path(video))[1], 3) if timed else None
        prediction = {
            "model_version": "lowshot",
            "score": min((moment.score for moment in part), default=0.0),
            "result": [_region(moment, f"{number}-{at}", rate) for at, moment in enumerate(part)],
        }
        data = {"video": f"/data/local-files/?d={name}"} | ({"fps": rate} if timed else {})
        tasks.append({"data": data, "predictions": [prediction]})
    write_json(out, tasks)
    config = out.with_name(f"{out.stem}.label-config.xml")
    write_text(config, _label_config((moment.label for moment in moments), timed=timed))
    say(
        f"In Label Studio, use the labeling configuration {config}, the local files' document root "
        f"{storage.parent}, and the local storage {storage}."
    )
