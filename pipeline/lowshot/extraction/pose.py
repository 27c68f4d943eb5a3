"""Extracting tracked people, into the same file format and cache as other features.

A row is (frames, people x 25 x 3). People are tracked through more frames than are kept, where the
clip is long. A clip with nobody in it is a row of zeros, which no head is given.
"""

import os
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path, PurePosixPath

import numpy as np

from lowshot.base.console import progress, say
from lowshot.base.errors import LowshotError, some
from lowshot.base.threads import batched, ordered_map
from lowshot.datasets.clips import Clip
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.recipe import pose_recipe
from lowshot.encoders.weights import local_path
from lowshot.extraction.fill_cache import Work, fill_and_write
from lowshot.extraction.params import PoseParams
from lowshot.extraction.reading import ClipReader
from lowshot.pose.body25 import as_tracks
from lowshot.pose.descriptors import has_pose
from lowshot.pose.openpose_json import frames_of, in_order, read_frame, sequences_in
from lowshot.pose.tracking import track
from lowshot.store.cache import Cache
from lowshot.store.feature_file import FeatureRow, load_features
from lowshot.video.frame_folders import FRAME_S
from lowshot.video.sampling import Sample, chosen_frames
from lowshot.video.timeline import UnusableVideoError, read_timeline

_LONG_SIDE = 960
_OPENPOSE_CLIPS = 8  # a run of its worker

# Each frame's people and the frames' times, or the cause why the clip is unusable.
Found = tuple[list[np.ndarray], np.ndarray] | str


@lru_cache(64)
def _sequences(folder: Path) -> dict[str, dict[int, str]]:
    return sequences_in(os.listdir(folder)) if folder.is_dir() else {}


def _json_files(keypoints: Path, clip: Clip) -> list[Path | None]:
    """A folder named as the video, or files named after it, with or without the class's folder."""
    path = PurePosixPath(clip.path)
    for parent in (keypoints / path.parent, keypoints):
        for name in (path.stem, path.name):
            if _sequences(parent / name):
                return frames_of(parent / name)
            if name in _sequences(parent):
                return in_order(parent, _sequences(parent)[name])
    raise LowshotError(
        f"{keypoints} has no keypoints for {clip.path}. They are looked for in "
        f"{keypoints / path.with_suffix('')}, or as {path.stem}_000000000000_keypoints.json."
    )


def _frame_times(video: Path, count: int) -> tuple[np.ndarray, float]:
    """When a player shows each of `count` frames, and the usual time between two of them."""
    if video.is_dir():
        return FRAME_S * np.arange(count), FRAME_S
    timeline = read_timeline(video)
    if len(timeline.times_s) == count:
        return timeline.times_s, timeline.frame_s
    return timeline.times_s[0] + timeline.frame_s * np.arange(count), timeline.frame_s


def _from_json(
    clips: Sequence[Clip], root: Path, pinned: PinnedModel, params: PoseParams
) -> Iterator[Found]:
    _sequences.cache_clear()
    keypoints = local_path(pinned) if pinned.is_local else None
    for clip in clips:
        video = root / clip.path
        files = _json_files(keypoints, clip) if keypoints else frames_of(video)
        try:
            times_s, frame_s = _frame_times(video, len(files))
            chosen = chosen_frames(
                video, times_s, frame_s, params.frames, clip.start_s, clip.end_s, params.rate
            )
        except UnusableVideoError as error:
            yield error.cause
        else:
            # All are read, so that whether a broken file is noticed does not depend on `frames`.
            whole = clip.start_s is None and clip.end_s is None
            span = range(len(files)) if whole else range(chosen[0], chosen[-1] + 1)
            wanted, frames = set(chosen.tolist()), ((n, read_frame(files[n])) for n in span)
            kept = {number: people for number, people in frames if number in wanted}
            yield [kept[number] for number in chosen], times_s[chosen]


def _placed(found: list[np.ndarray], sample: Sample) -> Found:
    """In the pixels of the video, not of the frames that the model saw."""
    return [people * (sample.scale, sample.scale, 1) for people in found], sample.timestamps_s


def _from_blazepose(clips: Sequence[Clip], read: ClipReader, people: int) -> Iterator[Found]:
    from lowshot.encoders.pose.blazepose import BlazePose

    model = BlazePose(people)

    def find(clip: Clip) -> Found:
        sample = read(clip)
        return sample if isinstance(sample, str) else _placed(model(sample.frames), sample)

    return ordered_map(find, clips)


def _from_openpose(clips: Sequence[Clip], read: ClipReader) -> Iterator[Found]:
    from lowshot.encoders.pose.openpose import OpenPose

    model = OpenPose()
    for samples in batched(ordered_map(read, clips), _OPENPOSE_CLIPS):
        found = iter(model([sample.frames for sample in samples if not isinstance(sample, str)]))
        for sample in samples:
            yield sample if isinstance(sample, str) else _placed(next(found), sample)


def extract_pose(
    clips: Sequence[Clip],
    root: Path,
    pinned: PinnedModel,
    params: PoseParams,
    out: Path,
    max_skipped: float | None = None,
) -> Work:
    settings = params.model_dump(exclude={"model"})
    if pinned.is_local and any(clip.start_s or clip.end_s for clip in clips):
        settings["clock"] = "player"  # The first release took frames to be evenly spaced.
    cache = Cache(pose_recipe(pinned, settings))
    source = "openpose-json" if pinned.is_local else pinned.model

    def encode(todo: list[Clip], work: Work) -> None:
        read = ClipReader(root, params.frames, _LONG_SIDE, shape="own", min_rate=params.rate)
        if source == "openpose-json":
            outcomes = _from_json(todo, root, pinned, params)
        elif source == "blazepose":
            outcomes = _from_blazepose(todo, read, params.people)
        else:
            outcomes = _from_openpose(todo, read)
        with (
            cache.writer() as add,
            progress(source, len(todo), "clips") as advance,
            work.timed(source),
        ):
            for clip, found in zip(todo, outcomes, strict=True):
                if isinstance(found, str):
                    work.skipped[clip.key] = found
                else:
                    step = len(found[1]) // params.frames
                    tracks = track(*found, params.people, params.max_gap_s)[step // 2 :: step]
                    values = tracks.reshape(params.frames, -1).astype("<f2")
                    add(clip, FeatureRow(values, found[1][step // 2 :: step].astype("<f8"), source))
                advance(1)

    work = fill_and_write(cache, clips, root, params.model, encode, out, max_skipped)
    file = load_features(out)
    blocks = (as_tracks(block.astype(np.float32)) for block in file.blocks(range(len(file))))
    if empty := file.clip_id[~np.concatenate([has_pose(block) for block in blocks])].tolist():
        say(f"Nobody was found in {len(empty)} clips, which pose heads get wrong: {some(empty)}.")
    return work
