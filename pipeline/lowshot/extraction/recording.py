"""A recording as blocks of 30 s, each known by the packets that it is decoded from.

So a file that has grown, or was copied or renamed, keeps the cached features of its earlier blocks.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import av
import numpy as np

from lowshot.base.files import read_memo, write_memo
from lowshot.base.hashes import hash_value, stamp
from lowshot.base.isolation import CrashError, isolated
from lowshot.datasets.clips import Clip
from lowshot.extraction.reading import patience_s
from lowshot.extraction.scanning import BLOCK_S, SCAN_VERSION
from lowshot.video import SAMPLER_REVISION
from lowshot.video.seeking import keyframes_before
from lowshot.video.stream import stream_frames
from lowshot.video.timeline import Timeline, UnusableVideoError, read_timeline


@dataclass(frozen=True)
class Recording:
    path: Path
    length_s: float
    digests: list[str]  # of each block
    cut: str = ""  # why the file is held to be incomplete
    start_s: float = 0.0  # A list may name a part of it.
    end_s: float = np.inf

    @property
    def stop_s(self) -> float:
        return min(self.end_s, self.length_s)

    @property
    def blocks(self) -> range:
        return range(int(self.start_s // BLOCK_S), int(np.ceil(self.stop_s / BLOCK_S)))

    @property
    def searched_s(self) -> float:
        return self.stop_s - self.start_s

    def block(self, number: int) -> Clip:
        """Its key in a cache."""
        return Clip(f"{self.path.name}#{number}", "", sha256=self.digests[number])


def decoded_apart[R](path: Path, call: Callable[[], R]) -> R:
    """In another process, so that a file on which the decoder crashes costs only that file."""
    try:
        return isolated(call, patience_s(path))
    except av.InvalidDataError:
        cause = "the file is not a video, or is cut short before its index"
    except (av.FFmpegError, OSError) as error:
        cause = f"the file cannot be read ({error.strerror})"
    except CrashError as error:
        cause = f"the decoder {'hung' if error.hung else 'crashed'}"
    raise UnusableVideoError(path, cause)


def _header(path: Path, timeline: Timeline) -> list[object]:
    """What decides the pixels, beside the packets."""
    for _, frame, aspect in stream_frames(path, timeline, 1 / timeline.frame_s):
        matrix = frame.side_data.get("DISPLAYMATRIX")
        colours = [int(frame.colorspace), int(frame.color_range), int(frame.color_trc)]
        return [frame.width, frame.height, aspect, colours, matrix and bytes(matrix).hex()]
    raise UnusableVideoError(path, "the file is damaged: none of its frames decodes")


def indexed(path: Path) -> tuple[Recording, Timeline]:
    timeline = read_timeline(path)
    header, clock_s = _header(path, timeline), timeline.clock_s
    # In decoding order, a block needs the packets from a keyframe before it to its last frame.
    shown_from_s, digests = np.fmin.accumulate(clock_s[::-1])[::-1], []
    for start_s in range(0, int(np.ceil(timeline.length_s)), BLOCK_S):
        earlier = max(int(np.searchsorted(timeline.times_s, start_s - 1 / 6)) - 2, 0)
        first = keyframes_before(timeline, timeline.shown[[earlier]])[0] if earlier else 0
        packets = slice(first, np.searchsorted(shown_from_s, start_s + BLOCK_S))
        content = timeline.crc32[packets].tobytes() + clock_s[packets].round(4).tobytes()
        end_s = round(min(timeline.length_s, start_s + BLOCK_S), 3)
        digests.append(hash_value([header, start_s, end_s, hashlib.sha256(content).hexdigest()]))
    return Recording(path, float(timeline.length_s), digests, timeline.cut), timeline


def _only_indexed(path: Path) -> Recording:
    return indexed(path)[0]


def open_recording(path: Path) -> Recording:
    """An unchanged file is not read again. Raises `UnusableVideoError`."""
    if not path.is_file():
        cause = "it is a folder of frames" if path.exists() else "the file is missing"
        raise UnusableVideoError(path, cause)
    memo = "recordings", f"{hash_value(str(path.resolve()))[:32]}.json"
    now = [stamp(path), SCAN_VERSION, SAMPLER_REVISION]
    if (known := read_memo(*memo)).get("stamp") == now:
        return Recording(path, known["length_s"], known["digests"], known["cut"])
    found = decoded_apart(path, partial(_only_indexed, path))
    about = {"length_s": found.length_s, "digests": found.digests, "cut": found.cut}
    write_memo({"stamp": now, **about}, *memo)
    return found
