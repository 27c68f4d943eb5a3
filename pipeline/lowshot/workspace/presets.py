"""Presets replace whole sections of params.yaml, and keep the comments above them."""

import json
import re
from pathlib import Path

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, unknown
from lowshot.base.files import add_lines, read_text, write_text
from lowshot.datasets.sources import list_clips
from lowshot.splits.meta import META_SETS, MIN_CLASSES_TO_TRAIN, default_sizes
from lowshot.splits.methods import standard_split
from lowshot.store.foreign import names_features, read_foreign
from lowshot.workspace.local import LOCAL, name_for, set_place
from lowshot.workspace.params import PARAMS, Params, read_yaml

_FILES = Path(__file__).parent / "preset_files"
# Later files replace the sections of earlier ones.
PRESETS = {
    "demo": ["demo"],
    "folder": ["plain", "folder"],
    "abnormal": ["plain", "folder", "abnormal"],
    "abnormal-3d": ["plain", "folder", "abnormal", "3d"],
    "paper": ["plain", "paper"],
    "wti": ["plain", "wti"],
    **{name: ["plain", name, "paper", "described"] for name in ("hmdb51", "ucf101", "kinetics100")},
    "hvu-ld": ["plain", "hvu-ld", "paper", "without-name"],
}
# A top-level key, and the lines after it up to the last one that is indented.
_SECTION = re.compile(r"^(\w+) *:.*\n(?:(?:(?:#.*|[ \t]*)\n)*[ \t]+\S.*\n)*", re.MULTILINE)


def replace_sections(text: str, preset: str) -> str:
    new = {match[1]: match[0] for match in _SECTION.finditer(preset)}

    def replaced(match: re.Match[str]) -> str:
        """A preset's section `more_NAME` adds its entries to the section NAME."""
        return new.pop(match[1], match[0]) + new.pop(f"more_{match[1]}", "").partition("\n")[2]

    text = _SECTION.sub(replaced, text.rstrip("\n") + "\n")
    return "\n".join([text, *new.values()])


def _as_param(videos: Path, workspace: Path) -> tuple[str, Path | None]:
    """params.yaml is shared, so a path outside the workspace goes to the local setting."""
    absolute = videos.parent.resolve() / videos.name if videos.name != ".." else videos.resolve()
    if absolute.is_relative_to(workspace.resolve()):
        return absolute.relative_to(workspace.resolve()).as_posix(), None
    return name_for(absolute, workspace), absolute


def _has_base_classes(videos: Path, parts_classes: bool) -> bool:
    """Also says what will be done with the user's videos."""
    clips = list_clips(videos)
    if len(labels := {clip.label for clip in clips} - {""}) < 2:
        raise LowshotError(
            f"{videos} has {len(clips)} videos in {len(labels)} classes, but at least 2 are "
            "needed. Give a folder with a subfolder for each class, or a list with labels."
        )
    found = f"{videos}: {len(clips)} clips in {len(labels)} classes."
    if len(labels) < MIN_CLASSES_TO_TRAIN:
        say(
            f"{found} All are test classes. Heads that train on base classes need "
            f"{MIN_CLASSES_TO_TRAIN} classes, and are left out."
        )
        return False
    if parts_classes and not any(clip.split for clip in clips):
        found += " {} are for training, {} for validation and {} for testing.".format(
            *default_sizes(len(labels))
        )
    say(f"{found} Ways, shots and queries are lowered to what the test classes can fill.")
    return True


def _files_for_features(name: str, features: Path) -> list[str]:
    """Also says what will be done with them."""
    if name not in ("folder", "paper"):
        raise LowshotError(f"the {name} preset needs videos. For features, use `folder`.")
    if not features.is_file():
        raise LowshotError(f"there is no file {features}.")
    clips, values = read_foreign(features)
    labels = sorted({clip.label for clip in clips})
    if len(labels) < 2:
        raise LowshotError(f"{features}: `label` holds one class, but at least 2 are needed.")
    dataset, set_of = standard_split(labels)
    is_standard = len(set_of) == len(labels) and all(
        [*set_of.values()].count(meta_set) >= 2 for meta_set in META_SETS
    )
    is_standard &= len(labels) >= 20
    say(
        f"{features}: {len(clips)} clips of {values.shape[1]} x {values.shape[2]} values in "
        f"{len(labels)} classes." + f" The standard class split of {dataset} is used." * is_standard
    )
    trains = len(labels) >= MIN_CLASSES_TO_TRAIN
    return ["plain", "features", *["features-trained"] * trains, *["standard"] * is_standard]


def render_preset(
    text: str, workspace: Path, name: str, videos: Path | None
) -> tuple[str, dict[str, Path | None]]:
    """The new params.yaml, and the local settings that go with it. Nothing is written."""
    if name not in PRESETS:
        raise LowshotError(unknown("preset", name, PRESETS))
    files = list(PRESETS[name])
    ingest = next(
        filter(None, (read_yaml(_FILES / f"{file}.yaml").get("ingest") for file in files)), None
    )
    if "folder" in files and videos is None:
        raise LowshotError(
            f"the {name} preset needs --videos PATH: a folder of class folders, or a list."
        )
    if name == "demo" and videos:
        raise LowshotError("the demo draws its own videos. For yours, use the folder preset.")
    param, place = ingest and ingest["videos"], videos
    if videos and names_features(videos):
        files, (param, place) = _files_for_features(name, videos), _as_param(videos, workspace)
    elif videos and param in (None, "VIDEOS"):
        files = files if param else ["folder", *files]
        if not _has_base_classes(videos, "abnormal" not in files) and name in ("folder", "paper"):
            files = ["plain", "folder", "untrained"]
        param, place = _as_param(videos, workspace)
    elif videos and videos.is_file():
        raise LowshotError(f"{videos} is a file. Give the folder that holds the copy of {name}.")
    elif videos and not videos.exists():
        say(f"{videos} does not exist, so {name} will be downloaded to there.")
    for file in files:
        preset = read_text(_FILES / f"{file}.yaml")
        text = replace_sections(
            text,
            preset.replace("DATASET", name).replace(
                "VIDEOS", json.dumps(param, ensure_ascii=False)
            ),
        )
    return text, {str(param): place} if videos else {}


def save_preset(workspace: Path, text: str, places: dict[str, Path | None]) -> None:
    for param, place in places.items():
        set_place(param, place, workspace)
        if place:
            say(f"params.yaml calls the dataset {param}; the git-ignored {LOCAL} holds its path.")
        elif param != "." and (workspace / param).is_dir():  # It may hold frames, or any format.
            add_lines(workspace / ".gitignore", ["/" + re.sub(r"([*?\[\\ ])", r"\\\1", param)])
    write_text(workspace / PARAMS, text)


def apply_preset(workspace: Path, name: str, videos: Path | None) -> None:
    Params(workspace / PARAMS)
    save_preset(workspace, *render_preset(read_text(workspace / PARAMS), workspace, name, videos))
