"""Which clips each mend of the sampler changed, so that only their stored rows are made again.

Revision 2 follows a player's clock and its choice of track, maps HDR to ordinary colours, samples
spans with held frames by time, and reads deep grey pictures and every page of a stack.
"""

from pathlib import Path

import av

from lowshot.video import frame_folders
from lowshot.video.packets import UnusableVideoError
from lowshot.video.timeline import read_timeline

_ALWAYS_8_BITS = (".jpg", ".jpeg", ".bmp")


def _pictures_changed(clip: Path) -> bool:
    for file in frame_folders.picture_files(clip):
        suffix = file.suffix.lower()
        was_a_frame = suffix in (*_ALWAYS_8_BITS, ".png", ".webp") and file.name[:4] != "flow"
        if file == clip or not was_a_frame:
            return True
        if suffix not in _ALWAYS_8_BITS:
            with frame_folders.open_picture(clip, file) as image:
                if frame_folders.is_deep(image) or (
                    suffix == ".webp" and getattr(image, "is_animated", False)
                ):
                    return True
    return False


def needed_revision(path: Path, *, is_span: bool) -> int:
    """The oldest revision of the sampler that reads this clip as today's does."""
    try:
        if frame_folders.holds_pictures(path):
            changed = _pictures_changed(path)
        else:
            timeline = read_timeline(path)
            changed = not timeline.is_plain or timeline.is_hdr
            changed |= timeline.has_held_frames if is_span else timeline.lacks_frames
    except UnusableVideoError, av.InvalidDataError:
        changed = True
    return 2 if changed else 1
