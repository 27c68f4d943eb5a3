"""How much of each clip a pose model found."""

from collections.abc import Iterator

import numpy as np

from lowshot.pose.body25 import FILLED, MAIN, as_tracks, people_found
from lowshot.pose.descriptors import has_pose
from lowshot.report.blocks import Cell, Table
from lowshot.store.feature_file import Features

_COLUMNS = ["A person found", "Two found", "Joints found", "Joints filled in"]


def _coverage(pose: Features) -> tuple[np.ndarray, np.ndarray]:
    """For each clip, the columns in percent, and whether it has a pose at all."""
    shares, usable = [], []
    for block in pose.blocks(range(len(pose))):
        tracks = as_tracks(block.astype(np.float32))
        people, sure = people_found(tracks), tracks[..., :MAIN, 2]
        joints = MAIN * tracks.shape[1] * sure.any((1, 3)).sum(1).clip(1)
        counts = [(sure > FILLED).sum((1, 2, 3)) / joints, (sure == FILLED).sum((1, 2, 3)) / joints]
        shares.append(100 * np.transpose([(people > 0).mean(1), (people > 1).mean(1), *counts]))
        usable.append(has_pose(tracks))
    return np.concatenate(shares), np.concatenate(usable)


def coverage_tables(name: str, pose: Features) -> Iterator[Table]:
    shares, usable = _coverage(pose)

    def row(title: str, values: np.ndarray) -> list[Cell]:
        return [Cell(title), *(Cell(f"{value:.0f}") for value in values)]

    note = "In percent of the frames, and of the tracked people's 15 main joints."
    body = [row(label, shares[pose.label == label].mean(0)) for label in sorted(set(pose.label))]
    yield Table(
        f"coverage-{name}",
        f"Coverage of {name} by class",
        ["Class", *_COLUMNS],
        body,
        note,
        folded=len(body) > 12,
    )
    body = [
        row(pose.clip_id[clip], shares[clip]) for clip in np.argsort(shares[:, 2], kind="stable")
    ]
    yield Table(
        f"coverage-{name}-clips",
        f"Coverage of {name} by clip, the worst first",
        ["Clip", *_COLUMNS],
        body,
        folded=True,
    )
    if not usable.all():
        body = [
            [Cell(pose.clip_id[clip]), Cell(pose.label[clip])] for clip in np.flatnonzero(~usable)
        ]
        note = "They count as wrong for every head on these features, and are never examples."
        yield Table(
            f"nobody-{name}",
            f"Clips in which {name} found nobody",
            ["Clip", "Class"],
            body,
            note,
            2,
            len(body) > 20,
        )
