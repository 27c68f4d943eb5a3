"""Clips from a list: a user's own table, lowshot's output, or an export of BORIS or ELAN."""

from dataclasses import replace
from pathlib import Path

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, some
from lowshot.base.sheets import clean, find_header, no_header, parse_sheet, read_lines
from lowshot.datasets.annotations.boris import is_boris, read_boris
from lowshot.datasets.annotations.columns import Entry, header_fit
from lowshot.datasets.annotations.elan import ANNOTATION_FILE, has_elan_header, read_elan
from lowshot.datasets.annotations.plain import is_output, read_plain
from lowshot.datasets.clips import Clip
from lowshot.datasets.folder import VIDEO_SUFFIXES
from lowshot.datasets.listed_paths import Finder

LIST_SUFFIXES = (".csv", ".tsv", ".txt")


def span_id(path: str, start_s: float | None, end_s: float | None) -> str:
    if start_s is None and end_s is None:
        return clean(path)
    return f"{clean(path)}@{start_s or 0:.12g}-" + ("" if end_s is None else f"{end_s:.12g}")


def _bare_paths(path: Path, lines: list[str]) -> list[Entry]:
    """A video on each line, as `ls` writes them."""
    entries = [
        Entry(f"{path}, line {number}", text)
        for number, line in enumerate(lines, 1)
        if (text := line.strip().strip('"')) and not text.startswith("#")
    ]
    if not entries or not all(
        entry.path.lower().endswith(VIDEO_SUFFIXES) and not {"\t", "\0"} & set(entry.path)
        for entry in entries
    ):
        raise no_header(path, lines, ["path"])
    return entries


def _entries(path: Path) -> tuple[list[Entry], bool]:
    """Also whether a program wrote the file, so that an empty label is no slip of the user's."""
    lines = read_lines(path)
    header = find_header(lines, has_elan_header)
    if header or not (header := find_header(lines, header_fit)):
        annotations = read_elan(path, lines, header)
        return (_bare_paths(path, lines), False) if annotations is None else (annotations, True)
    sheet = parse_sheet(path, lines, *header)
    if is_boris(sheet):
        return read_boris(sheet, lines[: header[0]]), False
    return read_plain(sheet), is_output(sheet) and "label" in sheet.columns


def _clip(entry: Entry, path: str, find: Finder) -> Clip:
    start_s, end_s = entry.start_s or None, entry.end_s
    if path.lower().endswith(ANNOTATION_FILE):
        raise LowshotError(
            f"there is not exactly one video named like {entry.path} beside it. Name the video "
            'so, or export with "Include header lines containing media file information".'
        )
    if not (entry.label or path.lower().endswith(VIDEO_SUFFIXES) or find.exists(path)):
        raise LowshotError(
            f"'{entry.path}' is no video. If it is a total or a note, remove the row."
        )
    if end_s is not None and end_s <= (start_s or 0):
        raise LowshotError(f"end_s ({end_s:g}) must be after start_s ({start_s or 0:g}).")
    return Clip(
        span_id(path, start_s, end_s),
        path,
        entry.label,
        start_s,
        end_s,
        listed_group=entry.group,
        text=entry.text,
        split=entry.split,
    )


def _without_unlabelled(path: Path, entries: list[Entry], labels_required: bool) -> list[Entry]:
    lines = [entry.where.rpartition(" ")[2] for entry in entries if not entry.label]
    if not lines or (len(lines) == len(entries) and not labels_required):
        return entries
    if len(lines) == len(entries):
        raise LowshotError(f"{path}: every row has an empty label.")
    say(f"{path}: {len(lines)} rows with an empty label are skipped, on the lines {some(lines)}.")
    return [entry for entry in entries if entry.label]


def read_list(path: Path, video: Path | None = None, *, labelled: bool = False) -> list[Clip]:
    """Paths are relative to the list's own folder. An exact repeat of a row is dropped.

    A list that names no video is about `video`, or else about the video with the list's own name.
    With `labelled`, rows with an empty label are skipped, unless no row has a label.
    """
    entries, exported = _entries(path)
    if labelled or exported:
        entries = _without_unlabelled(path, entries, exported)
    find = Finder(path.parent)
    only_video = find.relative(video) if video else find.video_named_like(path.name)
    if not only_video and not all(entry.path for entry in entries):
        raise LowshotError(
            f"{path} does not say which video it is about. Add a column `path`, or put the file "
            f"beside its video and give both one name, as in {path.stem}.mp4."
        )
    clips: dict[str, Clip] = {}
    shared = []
    for entry in entries:
        try:
            clip = _clip(entry, find(entry.path) if entry.path else only_video, find)
        except LowshotError as error:
            raise LowshotError(f"{entry.where}: {error}") from None
        if (first := clips.setdefault(clip.clip_id, clip)) == clip:
            continue
        if clip.end_s is None or replace(clip, listed_group=first.listed_group) != first:
            raise LowshotError(
                f"{entry.where}: {clip.clip_id} is listed before, with another label, group, text "
                "or split. A clip has one class: keep one row. From ELAN, export one tier."
            )
        shared.append(clip.clip_id)  # Two subjects in one fight, for example.
    if shared:
        say(f"{path}: these spans have several groups, and get their first: {some(shared, 3)}.")
    if find.moved:
        moved = (f"{found} for {listed}" for found, listed in find.moved.items())
        say(f"{path}: {len(find.moved)} listed paths do not exist here. Using {some(moved, 2)}.")
    return list(clips.values())
