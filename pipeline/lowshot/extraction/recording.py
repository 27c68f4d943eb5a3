"""A long recording's features, frame by frame and in bounded memory.

They are cached in rows of a fixed number of frames. The last row is padded, with NaN for times,
and so marks the recording as complete.
"""

from collections import deque
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import av
import numpy as np

from lowshot.base.console import progress, say
from lowshot.base.errors import LowshotError
from lowshot.base.hashes import remembered_hash, stamp
from lowshot.base.threads import batched
from lowshot.datasets.clips import Clip
from lowshot.encoders.catalog import Weights
from lowshot.encoders.runtime import open_runtime
from lowshot.extraction.loop import checked_row
from lowshot.store.cache import Cache
from lowshot.store.feature_file import Row
from lowshot.video.pictures import Resizer
from lowshot.video.revisions import needed_revision
from lowshot.video.stream import stream_frames
from lowshot.video.timeline import Timeline, UnusableVideoError, read_timeline

_ROW = 16


class Recording:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise LowshotError(f"{path} is no file. Name one recording.")
        self._stamp = stamp(path)
        try:
            self.timeline: Timeline = read_timeline(path)
        except av.FFmpegError:
            raise UnusableVideoError(path, "the file is not a video, or is cut short") from None
        self.path, self.length_s, self.notes = path, self.timeline.length_s, list[str]()
        if self.timeline.cut:  # Its missing part must not pass for one without events.
            self.notes.append(f"{path.name} is searched as far as it goes: {self.timeline.cut}.")
            say(self.notes[-1])

    def _part(self, sha256: str, number: int) -> Clip:
        return Clip(self.path.name, "", "", float(number), number + 1.0, sha256)

    def _encode(self, cache: Cache, weights: Weights, sha256: str, first: int) -> Iterator[Row]:
        recipe = cache.recipe
        runtime, times = open_runtime(weights, recipe["precision"]), deque[float]()
        resize = Resizer(runtime.size, "center" if recipe["crop"] == "center" else "square")

        def frames() -> Iterator[np.ndarray]:
            for number, (time_s, frame, aspect) in enumerate(
                stream_frames(self.path, self.timeline, recipe["rate"])
            ):
                if number >= first * _ROW:
                    times.append(time_s)
                    yield resize(frame, aspect)

        with cache.writer() as add, progress(self.path.name, round(self.length_s), "s") as advance:
            parts, done_s, vectors = batched(runtime.encode(frames()), _ROW), 0, list[np.ndarray]()
            for number in count(first):
                own = next(parts, [])
                if not (own or vectors):  # The cache lacked only the mark of the end.
                    vectors = list(cache.values([self._part(sha256, number - 1)])[0])
                vectors, lacking = own or vectors[-1:], _ROW - len(own)
                stamps = np.array([times.popleft() for _ in own] + [np.nan] * lacking)
                row = checked_row(
                    [*vectors, *vectors[-1:] * _ROW][:_ROW],
                    stamps,
                    runtime,
                    self.path.name,
                )
                if stamp(self.path) != self._stamp:  # The row may not be of the hashed bytes.
                    raise LowshotError(f"{self.path} changed during the run. Run it again.")
                add(self._part(sha256, number), row)
                yield row
                if lacking:
                    return
                advance(int(stamps[-1]) - done_s)
                done_s = int(stamps[-1])

    def _rows(self, cache: Cache, weights: Weights) -> Iterator[Row]:
        sha256 = remembered_hash(self.path)
        for number in count():
            if (row := cache.get(self._part(sha256, number))) is None:
                yield from self._encode(cache, weights, sha256, number)
                return
            yield row
            if np.isnan(row.timestamps_s[-1]):
                return

    def features(
        self, recipe: dict[str, Any], weights: Weights, rate: float
    ) -> Iterator[tuple[float, np.ndarray]]:
        """Each taken frame's time and vector. `recipe` is that of the clips it is compared with."""
        revision = needed_revision(self.path, is_span=True)
        recipe = recipe | {"frames": _ROW, "rate": rate} | ({"clock": 2} if revision > 1 else {})
        for row in self._rows(Cache(recipe), weights):
            real = ~np.isnan(row.timestamps_s)
            yield from zip(row.timestamps_s[real].tolist(), row.features[real], strict=True)
