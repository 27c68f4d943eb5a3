"""Kinetics-400 (Kay et al. 2017) from CVDF's tarballs, and its few-shot subset Kinetics-100."""

from collections import Counter
from pathlib import Path

from lowshot.base.console import progress, say
from lowshot.base.errors import LowshotError
from lowshot.base.files import read_text, write_text
from lowshot.base.hashes import hash_value
from lowshot.base.sheets import read_sheet
from lowshot.base.threads import ordered_map
from lowshot.base.web import fetch_cached, require_space
from lowshot.datasets.clips import Clip
from lowshot.datasets.manifest import Manifest
from lowshot.datasets.params import DownloadParams
from lowshot.datasets.public.archives import plain_name, save, streamed_tar_members
from lowshot.datasets.public.sources import annotation

_HOME = "https://s3.amazonaws.com/kinetics/400"
# Zhu and Yang's lists, as Perrett et al. publish them with TRX.
_LISTS = (
    "https://raw.githubusercontent.com/tobyperrett/trx/"
    "c5c23ec0bda1e47a5ce7f4f58a09e6fbee39dc86/splits/kinetics_CMN"
)
_CLIP_BYTES = 1.7e6
_CONNECTIONS = 4


def _clip(label: str, stem: str, split: str, source: Path) -> Clip:
    path = f"{plain_name(label, source)}/{plain_name(stem, source)}.mp4"
    return Clip(path, path, label, listed_group=stem.rsplit("_", 2)[0], split=split)


def select(params: DownloadParams) -> Manifest:
    clips = []
    if params.subset == 100:
        for split in ("train", "val", "test"):
            path = annotation(f"{_LISTS}/{split}list03.txt", params)
            for line in filter(None, map(str.strip, read_text(path).splitlines())):
                label, _, stem = line.partition("/")
                clips.append(_clip(label, stem, split, path))
    else:  # As in the literature, the validation set is what is tested on.
        for name, split in (("train", "train"), ("val", "test")):
            path = annotation(f"{_HOME}/annotations/{name}.csv", params)
            for row in read_sheet(path, ["label", "youtube_id", "time_start", "time_end"]):
                start, end = (int(row.seconds(key) or 0) for key in ("time_start", "time_end"))
                clips.append(
                    _clip(row["label"], f"{row['youtube_id']}_{start:06}_{end:06}", split, path)
                )
    expected = dict(Counter(clip.label for clip in clips))
    return Manifest("kinetics", clips=clips, expected=expected, listed_only=True)


def _tarballs() -> list[str]:
    lists = [fetch_cached(f"{_HOME}/{split}/k400_{split}_path.txt") for split in ("val", "train")]
    urls = [url for path in lists for url in read_text(path).split()]
    if strange := [url for url in urls if not url.startswith(f"{_HOME}/")]:
        raise LowshotError(f"the list of Kinetics tarballs names {strange[0]}, outside {_HOME}.")
    return urls


def download(selection: Manifest, params: DownloadParams, folder: Path) -> None:
    """Nothing says which tarball holds a clip, so they are streamed until none is lacking."""
    paths = {Path(clip.path).name: folder / clip.path for clip in selection.clips}
    lacking = {name for name, path in paths.items() if not path.exists()}
    if not lacking:
        return
    require_space(folder, len(lacking) * _CLIP_BYTES, "Kinetics")
    logs = folder / ".streamed" / hash_value(sorted(paths))[:16]

    def stream(url: str) -> None:
        # A tarball's log names the wanted clips in it, so it is read again only for one of those.
        log = logs / hash_value(url)[:16]
        if not lacking or (log.exists() and lacking.isdisjoint(read_text(log).split())):
            return
        held = []
        for name, content in streamed_tar_members(url):
            if name in paths:
                held.append(name)
            if name in lacking:
                save(content, paths[name])
                lacking.discard(name)
            if not lacking:
                return
        write_text(log, "\n".join(held))

    # First, so that a mended clip is kept and its corrupt twin is passed over.
    stream(f"{_HOME}/replacement_for_corrupted_k400.tgz")
    urls = _tarballs()
    with progress("Kinetics", len(urls), "tarballs") as advance:
        for _ in ordered_map(stream, urls, _CONNECTIONS):
            advance(1)
    if lacking:
        say(f"{len(lacking)} of {len(paths)} clips are in no tarball. The report counts them.")
