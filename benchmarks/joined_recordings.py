"""Recordings with known events: real clips joined, with idle stretches of their own scenes."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from footage import RATE, frames_of, write_video

Span = tuple[str, float, float]  # a class, its start and its end in seconds
NOISE = 4.0  # the standard deviation of sensor noise, in grey levels


def idle_frames(still: np.ndarray, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """One picture with new sensor noise in each frame."""
    noise = rng.normal(0, NOISE, 4 * still.size).round().astype(np.int16)
    for start in rng.integers(3 * still.size, size=count):
        noisy = still + noise[start : start + still.size].reshape(still.shape)
        yield noisy.clip(0, 255).astype(np.uint8)


def join_clips(
    runs: Sequence[Sequence[Path]], out: Path, idle_share: float, seed: int = 0
) -> list[Span]:
    """Each run of clips is one event, of the class that its folder names.

    The share `idle_share` of the runs follows 2 to 5 s of a still picture, which is its own first
    frame or the last frame before it. So does every run that follows one of its own class.
    """
    rng, events = np.random.default_rng(seed), list[Span]()

    def frames() -> Iterator[np.ndarray]:
        count, last = 0, None
        for paths in runs:
            name, clip = paths[0].parent.name, [f for path in paths for f in frames_of(path)]
            if rng.random() < idle_share or (events and events[-1][0] == name):
                still = clip[0] if last is None or rng.random() < 0.5 else last
                yield from idle_frames(still, idle := int(rng.uniform(2, 5) * RATE), rng)
                count += idle
            yield from clip
            events.append((name, count / RATE, (count + len(clip)) / RATE))
            count, last = count + len(clip), clip[-1]

    write_video(out, frames())
    return events
