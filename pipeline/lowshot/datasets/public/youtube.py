"""Cutting the listed sections out of YouTube videos with yt-dlp, with stand-ins for lost ones."""

import re
import shutil
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from lowshot.base import web
from lowshot.base.console import progress, say
from lowshot.base.errors import LowshotError, first_line
from lowshot.base.threads import ordered_map
from lowshot.datasets.clips import Clip
from lowshot.datasets.manifest import Manifest
from lowshot.datasets.params import DownloadParams

_CLIP_BYTES = 1.5e6
_CONNECTIONS = 4
# A refusal to serve this machine can be worded like a lost video, so it is looked for first.
# Taking it for one would quietly replace the whole dataset.
_REFUSED = re.compile(r"not a bot|try again later|rate.limit|too many requests|captcha", re.I)
_GONE = re.compile(
    r"video (is )?unavailable|video is (not|no longer) available|private video|video is private|"
    r"has been removed|terminated|copyright|confirm your age|age.restricted|members.only|"
    r"in your country|HTTP Error (404|410)",
    re.I,
)


class _Quiet:
    def debug(self, message: str) -> None:
        pass

    warning = error = debug


def _options(clip: Clip, url: str, folder: str) -> dict[str, Any]:
    return {
        "format": "bv*[height<=480][vcodec^=avc]/bv*[height<=480]/wv*/b",
        "download_ranges": lambda *_: [{"start_time": clip.start_s, "end_time": clip.end_s}],
        "force_keyframes_at_cuts": True,  # Else the cut moves to a keyframe, seconds away.
        # FFmpeg does the download, and before version 8 checks no certificate unless told to.
        "external_downloader_args": {
            "ffmpeg_i": ["-tls_verify", "1"] if url.startswith("https") else []
        },
        # YouTube's pages need one of these to run their JavaScript; yt-dlp seeks only the first.
        "js_runtimes": {"deno": {}, "node": {}},
        "paths": {"home": folder},
        "outtmpl": "clip.%(ext)s",
        "logger": _Quiet(),
        **dict.fromkeys(("quiet", "noprogress", "noplaylist"), True),
    }


def _cut(clip: Clip, path: Path) -> bool:
    """False if the video is gone."""
    import yt_dlp

    url = web.mirrored(f"https://www.youtube.com/watch?v={clip.listed_group}")
    path.parent.mkdir(exist_ok=True)
    for wait_s in web.RETRY_WAITS_S:
        time.sleep(wait_s)
        with tempfile.TemporaryDirectory(".partial", ".", path.parent) as folder:
            try:
                with yt_dlp.YoutubeDL(_options(clip, url, folder)) as downloader:
                    length_s = (info := downloader.extract_info(url, download=False)).get(
                        "duration"
                    )
                    if length_s and length_s <= (clip.start_s or 0):  # Its owner has trimmed it.
                        return False
                    downloader.process_ie_result(info, download=True)
            except yt_dlp.utils.YoutubeDLError as error:
                cause = first_line(error)
                if _GONE.search(cause) and not _REFUSED.search(cause):
                    return False
                continue
            for file in Path(folder).glob("clip.*"):
                file.replace(path)
                return True
            cause = "it wrote no file"
    raise LowshotError(
        f"yt-dlp cannot get {url}: {cause}\nFinished clips are kept. Run again later, after "
        "`pip install -U 'yt-dlp[default,deno]'`. To pass over it, add its id to "
        f"{path.parents[1] / '.gone'}."
    )


def download(selection: Manifest, params: DownloadParams, folder: Path) -> None:
    """For each class, the first of its ranked clips that can be had."""
    (log := folder / ".gone").touch()
    gone = set(log.read_text(encoding="utf-8").split())
    ranked = defaultdict(list)
    for clip in selection.clips:
        ranked[clip.label].append(clip)

    def lacking(label: str) -> list[Clip]:
        first = [clip for clip in ranked[label] if clip.listed_group not in gone][
            : selection.expected[label]
        ]
        return [clip for clip in first if not (folder / clip.path).exists()]

    def get(clip: Clip) -> None:
        if not _cut(clip, folder / clip.path):
            gone.add(clip.listed_group)
            with log.open("a", encoding="utf-8") as file:
                file.write(f"{clip.listed_group}\n")

    while todo := [clip for label in ranked for clip in lacking(label)]:
        if not shutil.which("ffmpeg"):
            raise LowshotError(
                "yt-dlp cuts sections with the ffmpeg program, which is not installed."
            )
        web.require_space(folder, len(todo) * _CLIP_BYTES, "HVU-LD")
        with progress("YouTube", len(todo), "clips") as advance:
            for _ in ordered_map(get, todo, _CONNECTIONS):
                advance(1)
    if gone:
        say(f"{len(gone)} videos are gone, and the next clips of their classes stand in for them.")
