"""`--cut`: events as clips, in a folder for each class."""

import os
from collections.abc import Sequence
from itertools import count
from math import inf
from pathlib import Path

from lowshot.base.console import progress, say
from lowshot.base.files import atomic
from lowshot.base.hashes import hash_value
from lowshot.base.records import read_record, write_record
from lowshot.labelling.excerpts import CLIP, excerpt
from lowshot.labelling.exports import Moment
from lowshot.labelling.file_names import safe_names, safe_stems
from lowshot.video.timeline import UnusableVideoError

_WRITTEN = ".cuts.json"  # for each clip that was cut into the folder, a hash of its source's path


def _source(video: str) -> str:
    return hash_value(os.path.realpath(video))[:16]


def _free_name(folder: Path, stem: str) -> str:
    names = (f"{stem}{f'-{number}' * (number > 1)}.mp4" for number in count(1))
    return next(name for name in names if not os.path.lexists(folder / name))


def write_cuts(folder: Path, moments: Sequence[Moment], videos: Sequence[str]) -> None:
    """The clips that an earlier run cut from these videos are replaced. Other files stay."""
    written = (
        read_record(folder / _WRITTEN).get("clips", {}) if (folder / _WRITTEN).exists() else {}
    )
    sources = set(map(_source, videos))
    for path in list(folder.glob("*/*.mp4")):
        if written.get(name := path.relative_to(folder).as_posix()) in sources:
            path.unlink()
            del written[name]
            if not any(path.parent.iterdir()):  # `--examples` refuses an empty class folder.
                path.parent.rmdir()
    classes = safe_names({moment.label: moment.label for moment in moments})
    stems, before = safe_stems(videos), len(written)
    try:
        with progress("Cutting", len(moments), "clips") as advance:
            for moment in moments:
                start_s, end_s = moment.start_s or 0.0, moment.end_s or inf
                stem = (
                    f"{classes[moment.label]}/{stems[moment.video]}_{start_s:08.2f}-{end_s:08.2f}"
                )
                try:
                    clip = excerpt(Path(moment.video), start_s, end_s, CLIP)
                    with atomic(folder / (name := _free_name(folder, stem))) as partial:
                        partial.write_bytes(clip)
                    written[name] = _source(moment.video)
                except UnusableVideoError as error:
                    say(f"Warning: {stem}.mp4 was not cut: {error}.")
                advance(1)
    finally:
        write_record(folder / _WRITTEN, {"clips": written})
    say(f"Wrote {len(written) - before} clips to {folder}.")
