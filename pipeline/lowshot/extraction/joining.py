"""Joining two streams of features frame by frame (the second paper's Eq. 10)."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lowshot.base.errors import LowshotError
from lowshot.base.schema import Positive, Section
from lowshot.pose.body25 import as_tracks
from lowshot.pose.descriptors import Descriptor, frame_features, has_pose
from lowshot.store.cache import clips_in
from lowshot.store.feature_file import Features, Row, write_features
from lowshot.video.sampling import frame_indices


class JoinParams(Section):
    first: str
    second: str
    weight: Positive = 1.0  # the second's length, where the first's is 1
    descriptor: Descriptor = "motion"


def _frames(file: Features, rows: np.ndarray, descriptor: Descriptor) -> Iterator[np.ndarray]:
    """Zeros for a clip with no pose."""
    for block in file.blocks(rows):
        values = block.astype(np.float32)
        if file.kind == "pose":
            tracks = as_tracks(values)
            values = frame_features(tracks, descriptor) * has_pose(tracks)[:, None, None]
        yield from values


def join_streams(first: Features, second: Features, params: JoinParams, out: Path) -> None:
    """The first stream stays as it is, so that it can still be compared with text."""
    if set(first.clip_id) != set(second.clip_id):
        raise LowshotError(f"{first.path} and {second.path} hold different clips. Run `dvc repro`.")

    def rows() -> Iterator[Row]:
        streams = (
            _frames(own, own.rows_of(first.clip_id), params.descriptor) for own in (first, second)
        )
        for row, (a, b) in enumerate(zip(*streams, strict=True)):
            b = b[frame_indices(len(b), len(a))]
            lengths = [np.linalg.norm(own, axis=1).mean() for own in (a, b)]
            both = np.hstack([a, b * params.weight * lengths[0] / max(lengths[1], 1e-12)])
            yield Row((both * all(lengths)).astype("<f2"), first.timestamps_s[row], "joined")

    recipe = {
        "kind": "joined",
        "streams": [first.recipe, second.recipe],
        "trained_on": sorted({*first.trained_on, *second.trained_on}),
        **params.model_dump(include={"weight", "descriptor"}),
    }
    write_features(out, recipe, clips_in(first), enumerate(rows()))
