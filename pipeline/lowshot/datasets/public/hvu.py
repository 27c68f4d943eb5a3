"""HVU's annotations (Diba et al. 2020), and the rule that gives a clip one action."""

import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from lowshot.base.errors import LowshotError
from lowshot.base.sheets import SheetRow, read_sheet
from lowshot.datasets.clips import Clip
from lowshot.datasets.params import DownloadParams
from lowshot.datasets.public.archives import plain_name, save, zip_members
from lowshot.datasets.public.sources import annotation

_HOME = "https://raw.githubusercontent.com/holistic-video-understanding/HVU-Dataset/master"
_PARTS = ("HVU_Train_V1.0.zip", "HVU_Val_V1.0.zip")


def _rows(archive: Path) -> list[SheetRow]:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in zip_members(archive):
            if name.endswith(".csv"):
                save(content, path := Path(folder, name))
                return read_sheet(path, ["tags", "youtube_id", "time_start", "time_end"])
    raise LowshotError(f"{archive} holds no CSV file.")


def _clip(row: SheetRow) -> Clip:
    video = plain_name(row["youtube_id"], row.where)
    start_s, end_s = row.seconds("time_start") or 0.0, row.seconds("time_end") or 0.0
    if end_s <= start_s:
        raise row.fault("time_end is not after time_start.")
    # Whole seconds, as in the names that other tools give HVU's clips.
    name = f"{video}_{int(start_s):06}_{int(end_s):06}.mp4"
    return Clip(name, name, "", start_s, end_s, listed_group=video, text=row["tags"])


def read_annotations(params: DownloadParams) -> tuple[list[Clip], set[str]]:
    """All clips, without labels, and the tags that are actions. A local folder may lack a part."""
    categories = annotation(f"{_HOME}/HVU_Tags_Categories_V1.0.csv", params)
    actions = {
        r["tag"] for r in read_sheet(categories, ["tag", "category"]) if r["category"] == "action"
    }
    here = [p for p in _PARTS if Path(params.annotations or "", p).expanduser().exists()]
    parts = here if params.annotations and here else _PARTS
    return [
        _clip(row) for part in parts for row in _rows(annotation(f"{_HOME}/{part}", params))
    ], actions


def label_clips(clips: list[Clip], actions: set[str], size: int) -> list[Clip]:
    """One clip of each video, in the classes that then have at least `size` clips.

    Of a clip's actions, its class is the rarest that fills a class: the most specific, so
    `playing_water_polo` and not `recreation`. A class that falls short is given up, rarest first,
    and its clips go on to their next action.
    """
    of_video: dict[str, tuple[Clip, set[str]]] = {}
    for clip in clips:
        if shown := actions.intersection(clip.text.split("|")):
            of_video.setdefault(clip.listed_group, (clip, shown))
    counts = Counter(action for _, shown in of_video.values() for action in shown)
    holders: dict[str, list[str]] = {action: [] for action in counts}
    for video, (_, shown) in of_video.items():
        for action in shown:
            holders[action].append(video)

    labelled = []
    for action in sorted(counts, key=lambda action: (counts[action], action)):
        if len(free := [video for video in holders[action] if video in of_video]) >= size:
            for clip, _ in map(of_video.pop, free):
                path = f"{plain_name(action, 'HVU')}/{clip.path}"
                labelled.append(replace(clip, clip_id=path, path=path, label=action))
    return labelled
