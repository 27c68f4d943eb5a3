"""Getting a dataset's clips from YouTube: waiting out its blocks, and replacing lost videos.

YouTube words a block of this machine much like a lost video. Taking a block for a loss would
quietly change the dataset, so a video counts as lost only when that is certain.
"""

import re
import shutil
import time
from collections import defaultdict
from contextlib import closing
from itertools import islice
from pathlib import Path

from lowshot.base import web
from lowshot.base.console import progress, say
from lowshot.base.errors import LowshotError, some
from lowshot.base.files import add_lines, read_text
from lowshot.datasets.clips import Clip
from lowshot.datasets.manifest import Manifest
from lowshot.datasets.params import DownloadParams
from lowshot.datasets.public.youtube_session import COOKIES, TOO_SHORT, Session

_CLIP_BYTES = 1.5e6
_FRAMELESS_BYTES = 500  # An MP4 file without frames has about 262.
_BLOCK_WAITS_MINUTES = (1, 5, 15, 45, 60)  # A block lasts up to an hour.
_FAILURES_IN_A_ROW = 5
_WITNESSES = 3  # other videos that are asked for, to tell a block from a lost video

_BLOCKED = re.compile(r"not a bot|try again later|rate.limit|too many requests|captcha", re.I)
_GONE = re.compile(
    r"no longer available|private video|video is private|been removed|terminated|copyright|"
    rf"confirm your age|age.restricted|members.only|your country|HTTP Error (404|410)|{TOO_SHORT}",
    re.I,
)
# These are said of lost videos and during blocks alike. The first is nearly always a block.
_OFTEN_A_BLOCK = re.compile(r"content is(n.t| not) available", re.I)
_OFTEN_GONE = re.compile(r"video (is )?(unavailable|not available)", re.I)


class _Download:
    def __init__(self, selection: Manifest, folder: Path) -> None:
        self.folder, self.expected, self.log = folder, selection.expected, folder / ".gone"
        self.log.touch()
        self.gone = set(read_text(self.log).split())
        self.in_doubt: set[str] = set()  # replaced in this run, and asked for again in the next
        self.failed: dict[str, str] = {}  # never replaced, since the fault may be ours
        self.served: list[Clip] = []
        self.ranked: dict[str, list[Clip]] = defaultdict(list)
        for clip in selection.clips:
            self.ranked[clip.label].append(clip)
            if (path := folder / clip.path).exists() and path.stat().st_size < _FRAMELESS_BYTES:
                path.unlink()
            if path.exists():
                self.served.append(clip)

    def lacking(self) -> list[Clip]:
        lost = self.gone | self.in_doubt
        return [
            clip
            for label, clips in self.ranked.items()
            for clip in [c for c in clips if c.listed_group not in lost][: self.expected[label]]
            if clip.listed_group not in self.failed and not (self.folder / clip.path).exists()
        ]

    def _serves_others(self, session: Session, clip: Clip) -> bool:
        others = (
            other
            for clips in (reversed(self.served), *self.ranked.values())
            for other in clips
            if other.listed_group != clip.listed_group and other.listed_group not in self.gone
        )
        return any(session.ask(other) is None for other in islice(others, _WITNESSES))

    def get(self, session: Session, clip: Clip, *, runs_javascript: bool) -> None:
        video, waits, retries = clip.listed_group, list(_BLOCK_WAITS_MINUTES), [*web.RETRY_WAITS_S]
        doubted = False
        while cause := session.ask(clip, self.folder / clip.path):
            often_a_block = _OFTEN_A_BLOCK.search(cause)
            if not _BLOCKED.search(cause):
                if _GONE.search(cause):
                    return self._record_gone(video)
                if not (often_a_block or _OFTEN_GONE.search(cause)):
                    if len(retries) == 1:
                        self.failed[video] = cause
                        return None
                    time.sleep(retries.pop(1))
                    continue
                if self._serves_others(session, clip):
                    if doubted and (often_a_block or not runs_javascript):
                        return self.in_doubt.add(video)
                    if doubted:
                        return self._record_gone(video)
                    doubted = True  # The block may have ended just now, so ask once more.
                    if not often_a_block:
                        continue
            self._wait(waits, cause)
        return self.served.append(clip)

    def _record_gone(self, video: str) -> None:
        self.gone.add(video)
        add_lines(self.log, [video])

    def _wait(self, waits: list[int], cause: str) -> None:
        if not waits:
            raise LowshotError(
                f"YouTube still refuses this machine after {sum(_BLOCK_WAITS_MINUTES)} minutes: "
                f"{cause}\nFinished clips are kept. Run again later, or set {COOKIES} to a "
                "cookies.txt file or the name of a browser in which you are signed in."
            )
        say(f"YouTube refuses a request for now. Waiting {waits[0]} min. ({cause})")
        time.sleep(60 * waits.pop(0))

    def get_all(self, session: Session) -> None:
        if not (runs_javascript := session.runs_javascript()):
            say(
                "Warning: YouTube serves some videos only to Deno 2.3+ or Node 22+, and neither "
                "was found. To get them, stop now and run `pip install deno`."
            )
        in_a_row = 0
        while todo := self.lacking():
            web.require_space(self.folder, len(todo) * _CLIP_BYTES, "HVU-LD")
            say(
                f"Getting {len(todo)} clips from YouTube takes at least "
                f"{len(todo) * session.seconds_per_video / 3600:.1f} hours, at "
                f"{3600 / session.seconds_per_video:.0f} videos an hour. You can stop at any "
                "time, and the next run goes on from there."
            )
            with progress("YouTube", len(todo), "clips") as advance:
                for clip in todo:
                    self.get(session, clip, runs_javascript=runs_javascript)
                    in_a_row = in_a_row + 1 if clip.listed_group in self.failed else 0
                    if in_a_row == _FAILURES_IN_A_ROW:
                        return
                    advance(1)


def download(selection: Manifest, params: DownloadParams, folder: Path) -> None:
    """For each class, the first of its ranked clips that can be had."""
    state = _Download(selection, folder)
    if state.lacking():
        if not shutil.which("ffmpeg"):
            raise LowshotError(
                "yt-dlp cuts sections with the ffmpeg program, which is not installed."
            )
        with closing(Session()) as session:
            state.get_all(session)
    if state.failed:
        raise LowshotError(
            f"yt-dlp cannot get the videos {some(state.failed)}: {[*state.failed.values()][-1]}\n"
            "Finished clips are kept. Run again later, after `pip install -U "
            f"'yt-dlp[default,deno]'`. To skip a video, add its id to {state.log}."
        )
    if lost := len(state.gone | state.in_doubt):
        say(f"{lost} videos are unavailable. The next clips of their classes stand in for them.")
    if state.in_doubt:
        say(f"The next download asks again for {some(sorted(state.in_doubt))}, which may return.")
