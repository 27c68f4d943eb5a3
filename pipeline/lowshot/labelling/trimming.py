"""Cutting untrimmed examples down to their action, which is where most of their motion is."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lowshot.datasets.clips import Clip
from lowshot.labelling.clip_reader import FeatureReader
from lowshot.labelling.labeller import NONE
from lowshot.labelling.matching import energy_of

_ENERGY = 0.8  # the share of an example's squared flow that its action holds
# A class is trimmed if its usual example is longer than this, and its action fills at most so much.
_LONGER_THAN_S, _AT_MOST = 3.0, 0.45
_QUIET = 0.08  # Its usual row must also have less than this share of the largest rows' energy.


def _action(energy: np.ndarray) -> tuple[float, float]:
    """The shortest run of rows with most of the energy, and a margin, as shares of the clip."""
    rows, sums = len(energy), np.r_[0, energy.cumsum()]
    for length in range(1, rows if sums[-1] else 0):
        held = sums[length:] - sums[:-length]
        if held.max() >= _ENERGY * sums[-1]:
            # A row is the movement from the middle of its own part of the clip to that of the next.
            first, margin = int(held.argmax()) + 0.5, max(length / 6, 0.5)
            return max(first - margin, 0) / rows, min(first + length + margin, rows) / rows
    return 0.0, 1.0


def actions_in(flow: np.ndarray, length_s: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(examples, 2): where each action starts and ends, from 0 to 1. `labels` are names."""
    energy = energy_of(flow)
    spans = np.array([_action(rows) for rows in energy])
    usual = np.median(energy, 1) / (np.sort(energy)[:, -3:].mean(1) + 1e-9)
    for name in np.unique(labels):
        rows = labels == name
        untrimmed = np.median(length_s[rows]) > _LONGER_THAN_S and np.median(usual[rows]) < _QUIET
        if (
            name.casefold() == NONE
            or not untrimmed
            or np.median(np.ptp(spans[rows], axis=1)) > _AT_MOST
        ):
            spans[rows] = 0, 1
    return spans


def trimmed_clips(clips: Sequence[Clip], reader: FeatureReader) -> list[Clip]:
    """Only flow is computed for this."""
    with reader.opened(clips):
        batch = reader.start(clips, 0)
    if not batch.clips:
        return list(clips)
    rows = [batch.flow[clip.key] for clip in batch.clips]
    times_s = np.array([row.timestamps_s for row in rows])
    step_s = np.ptp(times_s, axis=1) / (times_s.shape[1] - 1)
    length_s, labels = step_s * times_s.shape[1], np.array([clip.label for clip in batch.clips])
    spans = actions_in(np.stack([row.features for row in rows]), length_s, labels)
    spans_s = ((times_s[:, 0] - step_s / 2)[:, None] + spans * length_s[:, None]).clip(0).round(2)
    cut = {
        clip.key: replace(clip, start_s=start_s or None, end_s=end_s)
        for clip, span, (start_s, end_s) in zip(batch.clips, spans, spans_s.tolist(), strict=True)
        if np.ptp(span) < 1 and end_s > start_s
    }
    return [cut.get(clip.key, clip) for clip in clips]
