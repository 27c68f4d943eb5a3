"""How much of each clip a pose model found, and what it found."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from lowshot.pose.body25 import BONES, FILLED, MAIN, as_tracks, people_found
from lowshot.pose.descriptors import has_pose
from lowshot.report.blocks import Cell, Chapter, Picture, Table, number_cell
from lowshot.report.drawing import NO_FRAMES, WIDTH, Painter
from lowshot.store.feature_file import Features
from lowshot.video.sampling import Sample

_COLUMNS = ["A person found", "Two found", "Joints found", "Joints filled in"]
_FRAMES, _CLASSES = 5, 6  # in the picture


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


def _coverage_tables(name: str, pose: Features) -> Iterator[Table]:
    shares, usable = _coverage(pose)

    def row(title: str, values: np.ndarray) -> list[Cell]:
        return [Cell(title), *(number_cell(value, ".0f") for value in values)]

    note = "In percent of the frames, and of the tracked people's 15 main joints."
    rows = [row(label, shares[pose.label == label].mean(0)) for label in sorted(set(pose.label))]
    title, slug = f"Coverage of {name} by", f"coverage-{name}"
    yield Table(slug, f"{title} class", ["Class", *_COLUMNS], rows, note, folded=len(rows) > 12)
    rows = [row(pose.clip_id[n], shares[n]) for n in np.argsort(shares[:, 2], kind="stable")]
    title = f"{title} clip, the worst first"
    yield Table(f"{slug}-clips", title, ["Clip", *_COLUMNS], rows, folded=True)
    if rows := [[Cell(pose.clip_id[n]), Cell(pose.label[n])] for n in np.flatnonzero(~usable)]:
        title = f"Clips in which {name} found nobody"
        note = "They count as wrong for a head that has only pose, and are never its examples."
        yield Table(f"nobody-{name}", title, ["Clip", "Class"], rows, note, 2, len(rows) > 20)


def _draw_skeletons(cells: np.ndarray, sample: Sample | None, tracks: np.ndarray) -> None:
    points = np.where(tracks[..., 2:] > 0, tracks[..., :2], np.nan)
    for number, axes in enumerate(cells):
        frame = int((number + 0.5) * len(tracks) / len(cells))
        axes.set_axis_off()
        if sample:
            height, width = np.multiply(sample.frames.shape[1:3], sample.scale)
            axes.imshow(sample.frames[frame], extent=(0, width, height, 0))
        elif np.isfinite(points).any():
            low, high = np.nanmin(points, (0, 1, 2)) - 1, np.nanmax(points, (0, 1, 2)) + 1
            axes.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]), aspect="equal")
        colours = ("red", "orange", "cyan", "lime") * 4
        for person, colour in zip(points[frame], colours, strict=False):
            bones = person[np.array(BONES)].T
            axes.plot(*bones, color=colour, linewidth=1.1, scalex=False, scaley=False)


def _draw_classes(names: list[str], samples: list[Sample | None], poses: np.ndarray) -> Figure:
    figure = Figure((WIDTH, 1.1 * len(names)))
    grid = figure.subplots(len(names), _FRAMES, squeeze=False)
    for cells, name, sample, values in zip(grid, names, samples, poses, strict=True):
        _draw_skeletons(cells, sample, as_tracks(values.astype(np.float32)))
        cells[0].set_title(name, loc="left", size=8)
    return figure


def _skeleton_picture(painter: Painter, name: str, pose: Features) -> Picture:
    rows = np.unique(pose.label, return_index=True)[1]
    rows = rows[:: -(-len(rows) // _CLASSES)]
    samples = [painter.frames(painter.clips[pose.clip_id[row]], pose.shape[1]) for row in rows]
    names = [painter.text(pose.label[row]) for row in rows]
    draw = partial(_draw_classes, names, samples, next(pose.blocks(rows)))
    note = "Each person keeps one colour." + f" {NO_FRAMES}" * (not all(samples))
    return painter.picture(f"skeletons-{name}", f"The people that {name} tracked", draw, note)


def pose_chapter(painter: Painter) -> Chapter:
    poses = painter.study.poses.items()
    tables = [table for name, pose in poses for table in _coverage_tables(name, pose)]
    return Chapter("Pose", [], tables, [_skeleton_picture(painter, *pose) for pose in poses])
