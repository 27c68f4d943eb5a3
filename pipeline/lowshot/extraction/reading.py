"""Reading a clip of the table, and how many unusable clips a run puts up with."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, some
from lowshot.base.hashes import hash_content, stamp
from lowshot.base.isolation import CrashError, isolated, start_ahead
from lowshot.base.threads import worker_count
from lowshot.datasets.clips import Clip, Key
from lowshot.video.pictures import Shape
from lowshot.video.sampling import Sample, Window, sample_clip
from lowshot.video.timeline import UnusableVideoError

MAX_SKIPPED = 0.05
# The cause for a clip that has no hash.
MISSING = "the file is missing or cannot be read"
_LISTED = 20
# A decoder is given up after this, and the time for its file's size.
PATIENCE_S = 120.0
_SLOWEST_BYTES_A_SECOND = 200_000
_DECODER = "the decoder"


def may_pass(cause: str) -> bool:
    """Whether the machine may be at fault, and not the file."""
    return cause.startswith((_DECODER, "the file cannot be read"))


def patience_s(path: Path) -> float:
    return PATIENCE_S + path.stat().st_size / _SLOWEST_BYTES_A_SECOND


def by_file(clips: Iterable[Clip]) -> list[Clip]:
    """With each file's spans together, since a decoder remembers only its last few files."""
    files: dict[str, list[Clip]] = {}
    for clip in clips:
        files.setdefault(clip.path, []).append(clip)
    return [clip for spans in files.values() for clip in spans]


def start_decoders(clips: int) -> None:
    start_ahead(min(clips, worker_count()), sample_clip.__module__)


class ClipReader:
    def __init__(
        self,
        root: Path,
        frames: int,
        size: int,
        *,
        shape: Shape = "square",
        min_rate: float = 0.0,
        window: Window | None = None,
    ) -> None:
        self.root, self.frames, self.size = root, frames, size
        self.shape, self.min_rate, self.window = shape, min_rate, window
        self._verified: dict[str, str] = {}

    def __call__(self, clip: Clip) -> Sample | str:
        """The clip's frames, or the cause why there are none."""
        path = self.root / clip.path
        call = partial(
            sample_clip,
            path,
            self.frames,
            self.size,
            start_s=clip.start_s,
            end_s=clip.end_s,
            shape=self.shape,
            min_rate=self.min_rate,
            window=self.window,
        )
        limit_s = patience_s(path)
        try:
            outcome: Sample | str = isolated(call, limit_s)
        except UnusableVideoError as error:
            outcome = error.cause
        except CrashError as error:
            outcome = f"{_DECODER} " + (f"hung for {limit_s:.0f} s" if error.hung else "crashed")
        # The outcome is stored under the table's hash, so it must come from those very bytes.
        if self._verified.get(clip.path) != (now := stamp(path)):
            if hash_content(path) != clip.sha256:
                raise LowshotError(f"{path} changed during the run. Run it again.")
            self._verified[clip.path] = now
        return outcome


def require_videos(root: Path, clips: Sequence[Clip], purpose: str) -> None:
    if absent := [clip.path for clip in clips if not (root / clip.path).exists()]:
        raise LowshotError(
            f"{purpose} needs {len(absent)} videos that are not in {root}: {some(absent, 3)}. "
            "Nothing was lost. Run `dvc pull`, undo the change to params.yaml, or say where the "
            "videos are with `lowshot videos PATH`."
        )


def judge_skipped(
    clips: Sequence[Clip], causes: Mapping[Key, str], max_skipped: float, setting: str
) -> None:
    """List the skipped clips, and fail if they are more than the share `max_skipped`."""
    skipped = [f"  {clip.clip_id}: {causes[clip.key]}" for clip in clips if clip.key in causes]
    if not skipped:
        return
    listing = "\n".join(skipped[:_LISTED])
    if len(skipped) > _LISTED:
        listing += f"\n  and {len(skipped) - _LISTED} more"
    count = f"{len(skipped)} of {len(clips)} clips ({len(skipped) / len(clips):.1%})"
    if len(skipped) == len(clips):
        raise LowshotError(f"no clip is usable:\n{listing}")
    if len(skipped) / len(clips) > max_skipped:
        raise LowshotError(
            f"{count} are unusable, which is more than {100 * max_skipped:g}%:\n{listing}\n"
            f"Mend or remove them, or raise {setting}. Finished work stays cached."
        )
    say(f"Skipped {count}:\n{listing}")
