"""The extraction loop of both engines: decode ahead, and encode each frame with every runtime."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import tee
from pathlib import Path

import numpy as np

from lowshot.base.errors import LowshotError
from lowshot.base.hashes import hash_value
from lowshot.base.threads import batched, ordered_map
from lowshot.datasets.clips import Clip
from lowshot.encoders.runtime import Runtime
from lowshot.extraction.params import VisualParams
from lowshot.extraction.reading import ClipReader
from lowshot.store.cache import as_row
from lowshot.store.feature_file import FeatureRow
from lowshot.video.augment import augmented
from lowshot.video.sampling import Window

# A row for each runtime, or the cause why the clip is unusable.
Outcome = tuple[Clip, list[FeatureRow] | str]


def checked_row(
    vectors: Sequence[np.ndarray], timestamps_s: np.ndarray, runtime: Runtime, clip: str
) -> FeatureRow:
    if (row := as_row(np.stack(vectors), timestamps_s, runtime.name)) is None:
        raise LowshotError(
            f"the encoder ({runtime.name}) gave features for {clip} that are NaN, all zero or "
            "beyond float16. They were not stored. Check the model's weights, or try "
            "`precision: exact`."
        )
    return row


@dataclass
class Loop:
    root: Path
    params: VisualParams
    view: int = 0
    window: Window | None = None
    starved_s: float = 0.0  # spent waiting for the decoders

    def __call__(self, clips: Sequence[Clip], runtimes: Sequence[Runtime]) -> Iterator[Outcome]:
        """The runtimes must take frames of one size."""
        params = self.params
        read = ClipReader(
            self.root,
            params.frames,
            runtimes[0].size,
            shape="center" if params.crop == "center" else "square",
            window=self.window,
        )
        unusable: deque[Outcome] = deque()
        in_flight: deque[tuple[Clip, np.ndarray]] = deque()

        def frames() -> Iterator[np.ndarray]:
            samples = ordered_map(read, clips)
            for number, clip in enumerate(clips):
                start, sample = time.perf_counter(), next(samples)
                self.starved_s += (time.perf_counter() - start) * bool(number)
                if isinstance(sample, str):
                    unusable.append((clip, sample))
                else:
                    in_flight.append((clip, sample.timestamps_s))
                    seed = [params.seed, self.view, int(hash_value(clip.key), 16)]
                    yield from augmented(sample.frames, seed) if self.view else sample.frames

        # `tee` holds on to dozens of items, which one runtime can do without.
        streams = tee(frames(), len(runtimes)) if len(runtimes) > 1 else [frames()]
        encoded = [
            batched(runtime.encode(stream), params.frames)
            for runtime, stream in zip(runtimes, streams, strict=True)
        ]
        for vectors in zip(*encoded, strict=True):
            clip, times = in_flight.popleft()
            yield (
                clip,
                [
                    checked_row(encoded_clip, times, runtime, clip.clip_id)
                    for encoded_clip, runtime in zip(vectors, runtimes, strict=True)
                ],
            )
        yield from unusable
