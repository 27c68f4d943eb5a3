"""Kinetics-400 (Kay et al. 2017) from CVDF's tarballs, and its few-shot subset Kinetics-100."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

from lowshot.base.console import progress, say
from lowshot.base.errors import LowshotError
from lowshot.base.files import cache_path, read_text, write_text
from lowshot.base.hashes import hash_value
from lowshot.base.sheets import read_sheet
from lowshot.base.threads import ordered_map
from lowshot.base.web import fetch_cached, mirrored, require_space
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
_TARBALL_BYTES = 1.45e9  # All 301 of Kinetics-400 come to 436 GB.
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
            columns = ["label", "youtube_id", "time_start", "time_end"]
            for row in read_sheet(path, columns, ["split", "is_cc"]):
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


class _Search:
    """Streams tarballs for the lacking clips, and remembers which clips each tarball holds."""

    def __init__(self, selection: Manifest, folder: Path) -> None:
        self.paths = {Path(clip.path).name: folder / clip.path for clip in selection.clips}
        self.lacking = {name for name, path in self.paths.items() if not path.exists()}
        self.logs = folder / ".streamed" / hash_value(sorted(self.paths))[:16]

    def _records(self, url: str) -> tuple[Path, Path]:
        """The first names this selection's clips in the tarball, and stays with the videos. The
        second names all its clips, and serves every workspace that uses the cache."""
        index = cache_path("downloads", "kinetics-contents", hash_value(mirrored(url))[:16])
        return self.logs / hash_value(url)[:16], index

    def wanted_from(self, url: str) -> set[str]:
        """The lacking clips that the tarball holds, or may hold if it has never been read."""
        record = next((path for path in self._records(url) if path.exists()), None)
        return self.lacking.intersection(read_text(record).split()) if record else {*self.lacking}

    def stream(self, url: str) -> None:
        if not (wanted := self.wanted_from(url)):
            return
        names = []
        for name, content in streamed_tar_members(url):
            names.append(name)
            if name in self.lacking:
                save(content, self.paths[name])
                self.lacking.discard(name)
            wanted.discard(name)
            if not (wanted and self.lacking):
                return
        log, index = self._records(url)
        write_text(log, "\n".join(name for name in names if name in self.paths))
        with suppress(PermissionError):  # A shared cache may be read-only.
            write_text(index, "\n".join(names))


def download(selection: Manifest, params: DownloadParams, folder: Path) -> None:
    """The host has no index and a tarball can only be read from its start, so all are streamed."""
    search = _Search(selection, folder)
    if not search.lacking:
        return
    mended = f"{_HOME}/replacement_for_corrupted_k400.tgz"
    if urls := [url for url in (mended, *_tarballs()) if search.wanted_from(url)]:
        streamed_bytes = len(urls) * _TARBALL_BYTES
        say(
            f"Kinetics: looking for {len(search.lacking)} clips means downloading {len(urls)} "
            f"tarballs, about {streamed_bytes / 1e9:.0f} GB, which takes "
            f"{streamed_bytes * 8 / 100e6 / 3600:.1f} hours at 100 Mbit/s. Only the clips are "
            "stored. You can stop at any time, and the next run goes on from there. If you have "
            "a copy of Kinetics-400, stop now and run `lowshot videos PATH`."
        )
        require_space(folder, len(search.lacking) * _CLIP_BYTES, "Kinetics")
        search.stream(mended)  # First, so that a mended clip is kept and not its corrupt twin.
        parts = [url for url in urls if url != mended]
        with progress("Kinetics", len(parts), "tarballs") as advance:
            for _ in ordered_map(search.stream, parts, _CONNECTIONS):
                advance(1)
    if search.lacking:
        say(
            f"{len(search.lacking)} of {len(search.paths)} clips are in no tarball, and will not "
            "be looked for again. The report counts them."
        )
