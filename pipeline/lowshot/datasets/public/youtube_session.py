"""Asking YouTube for one section of one video, through yt-dlp and at a pace that it tolerates."""

import io
import os
import random
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import av

from lowshot.base import web
from lowshot.base.errors import LowshotError, first_line
from lowshot.base.files import read_text
from lowshot.datasets.clips import Clip

COOKIES, PER_HOUR = "LOWSHOT_YOUTUBE_COOKIES", "LOWSHOT_YOUTUBE_PER_HOUR"
TOO_SHORT = "the video ends before the section starts"
# yt-dlp's wiki gives this limit for a guest, and advises pauses of 5 to 10 s.
_GUEST_PER_HOUR = 300
_PAUSE_SHARE = (5 / 12, 10 / 12)  # of the 12 s that this limit leaves for each video
# YouTube's pages need one of these to run their JavaScript. yt-dlp looks only for Deno by itself.
_JS_RUNTIMES = ("deno", "node")
_LENGTH_SLACK_S = 1.5  # YouTube rounds a video's length to seconds.


class _Quiet:
    def debug(self, message: str) -> None:
        pass

    warning = error = debug


def _seconds_per_video() -> float:
    with suppress(ValueError):
        if (per_hour := float(os.environ.get(PER_HOUR) or _GUEST_PER_HOUR)) > 0:
            return 3600 / per_hour
    raise LowshotError(f"{PER_HOUR} must be a number above 0, not '{os.environ[PER_HOUR]}'.")


def _cookie_options() -> dict[str, Any]:
    from yt_dlp.cookies import SUPPORTED_BROWSERS

    if not (source := os.environ.get(COOKIES)):
        return {}
    if source.lower() in SUPPORTED_BROWSERS:
        return {"cookiesfrombrowser": (source.lower(),)}
    if not (path := Path(source).expanduser()).is_file():
        raise LowshotError(f"{COOKIES}: {path} is neither a file nor the name of a browser.")
    return {"cookiefile": io.StringIO(read_text(path))}  # Given a path, yt-dlp rewrites the file.


def _length_s(path: Path) -> float:
    """Zero for a file without frames, which is what ffmpeg writes for a section past the end."""
    with suppress(av.FFmpegError), av.open(str(path)) as container:
        if container.streams.video and next(container.decode(video=0), None) is not None:
            return (container.duration or 1) / av.time_base
    return 0.0


class Session:
    def __init__(self) -> None:
        import certifi
        import yt_dlp

        self.seconds_per_video = _seconds_per_video()
        self._next_request = 0.0
        custom_certificates = os.environ.get("SSL_CERT_FILE")
        self._certificates = custom_certificates or certifi.where()
        options = {
            "format": "bv*[height<=480][vcodec^=avc]/bv*[height<=480]/wv*/b",
            "force_keyframes_at_cuts": True,  # Else the cut moves to a keyframe, seconds away.
            "js_runtimes": {name: {} for name in _JS_RUNTIMES},
            "compat_opts": {"no-certifi"} if custom_certificates else set(),
            "outtmpl": "clip.%(ext)s",
            "logger": _Quiet(),
            **dict.fromkeys(("quiet", "noprogress", "noplaylist"), True),
        }
        try:
            self._yt_dlp = yt_dlp.YoutubeDL(options | _cookie_options())
            self._yt_dlp.cookiejar  # noqa: B018  (reads them now)
        except yt_dlp.utils.YoutubeDLError as error:
            raise LowshotError(f"{COOKIES}: cannot read the cookies. {first_line(error)}") from None

    def close(self) -> None:
        self._yt_dlp.close()

    @staticmethod
    def runs_javascript() -> bool:
        from yt_dlp.globals import supported_js_runtimes

        found = (supported_js_runtimes.value[name]().info for name in _JS_RUNTIMES)
        return any(runtime and runtime.supported for runtime in found)

    def ask(self, clip: Clip, path: Path | None = None) -> str | None:
        """Save the clip at `path`, or only open its video's page. Returns why that failed."""
        from yt_dlp.utils import YoutubeDLError

        if (wait_s := self._next_request - time.monotonic()) > 0:
            time.sleep(wait_s)
        started = time.monotonic()
        try:
            url = web.mirrored(f"https://www.youtube.com/watch?v={clip.listed_group}")
            video = self._yt_dlp.extract_info(url, download=False)
            return self._cut(video, clip, path) if path else None
        except YoutubeDLError as error:
            return first_line(error).removeprefix("ERROR: ")
        finally:
            pause_s = self.seconds_per_video * random.uniform(*_PAUSE_SHARE)
            self._next_request = max(started + self.seconds_per_video, time.monotonic() + pause_s)

    def _cut(self, video: dict[str, Any], clip: Clip, path: Path) -> str | None:
        start_s, end_s, video_s = clip.start_s or 0.0, clip.end_s or 0.0, video.get("duration")
        if video_s and video_s <= start_s:  # Its owner has trimmed it.
            return TOO_SHORT
        least_s = min(end_s, video_s) - start_s - _LENGTH_SLACK_S if video_s else 0.0
        # ffmpeg does the download. Before version 8 it checks no certificate unless told to, and
        # many builds of it know of no certificates to check against.
        verify = ["-tls_verify", "1", "-ca_file", self._certificates]
        path.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", ".", path.parent) as folder:
            self._yt_dlp.params |= {
                "download_ranges": lambda *_: [{"start_time": start_s, "end_time": end_s}],
                "external_downloader_args": {
                    "ffmpeg_i": verify if video.get("url", "https").startswith("https") else []
                },
                "paths": {"home": folder},
            }
            self._yt_dlp.process_ie_result(video, download=True)
            if not (file := next(Path(folder).glob("clip.*"), None)):
                return "yt-dlp wrote no file"
            if (length_s := _length_s(file)) < least_s:
                return f"the download broke off after {length_s:.1f} s of the section"
            if not length_s:
                return TOO_SHORT
            file.replace(path)
        return None
