"""Pictures of the all-class protocols: the shots curve, and what a head weighted in a clip."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from lowshot.base.errors import LowshotError
from lowshot.datasets.clips import Clip
from lowshot.pose.body25 import BONES, as_tracks
from lowshot.pose.descriptors import joint_names
from lowshot.report.blocks import Picture
from lowshot.report.classes_study import Classified
from lowshot.report.classes_tables import all_shots
from lowshot.report.figures import MARKERS, picture, short
from lowshot.report.study import Study
from lowshot.store.feature_file import Features
from lowshot.video.sampling import Sample, sample_clip

_THUMBNAILS, _THUMBNAIL_SIDE = 8, 200
_TOKENS = 10
_NO_VIDEOS = " The videos are not on this machine, so there are no frames."


def shots_picture(study: Study) -> Picture:
    shots, figure = all_shots(study.classified), Figure((9, 4.2))
    axes, spread = figure.subplots(), 0.08 * np.linspace(-1, 1, len(study.classified))
    for number, row in enumerate(study.classified):
        x = [shots.index(k) + spread[number] for k in row.scores]
        y, error = np.transpose([(own.top1.mean, own.top1.ci95) for own in row.scores.values()])
        style: dict[str, Any] = {
            "marker": MARKERS[number // 10 % 5],
            "markersize": 4,
            "elinewidth": 0.7,
        }
        axes.errorbar(
            x,
            y,
            error,
            label=row.name,
            linestyle="--" if row.about["method"] == "prototypes" else "-",
            **style,
        )
    axes.axhline(
        100 / len(study.classified[0].classes), color="gray", linestyle=":", label="chance"
    )
    axes.set_xticks(range(len(shots)), list(map(str, shots)))
    axes.set(ylim=(0, 102), ylabel="Top-1 (%)", xlabel="Examples of each class (0: text alone)")
    axes.grid(axis="y", alpha=0.25)
    figure.legend(loc="outside right upper", fontsize=8)
    return picture(
        "all-classes-shots", "Top-1 on all classes by shots", figure, "Bars are 95% intervals."
    )


def _sample(study: Study, clip: Clip, frames: int) -> Sample | None:
    with suppress(LowshotError):
        return sample_clip(
            study.root / clip.path,
            frames,
            _THUMBNAIL_SIDE,
            start_s=clip.start_s,
            end_s=clip.end_s,
            shape="own",
        )
    return None


def _shown(frames: int) -> np.ndarray:
    return np.unique(((np.arange(_THUMBNAILS) + 0.5) * frames / _THUMBNAILS).astype(int))


def _explained(
    study: Study, row: Classified
) -> Iterator[tuple[Clip, str, dict[str, np.ndarray], list[str]]]:
    clips, arrays = {clip.clip_id: clip for clip in study.clips}, row.results.arrays
    for own in row.about["explained"]:
        clip, prefix = clips[row.about["clips"][own["row"]][0]], f"explained/{own['row']}/"
        answer = row.classes[arrays[f"0/{row.most}/predicted"][0, own["row"]]]
        verdict = "right" if answer == clip.label else f"taken for {short(answer)}"
        found = {
            key.removeprefix(prefix): value
            for key, value in arrays.items()
            if key.startswith(prefix)
        }
        yield (
            clip,
            f"{short(clip.clip_id.rpartition('/')[2])}: {short(clip.label)}, {verdict}",
            found,
            own["tokens"],
        )


def _weights_picture(study: Study, row: Classified) -> Picture:
    cases, lacking = list(_explained(study, row)), False
    figure = Figure((11, 2.9 * len(cases)))
    for part, (clip, title, found, tokens) in zip(
        figure.subfigures(len(cases), squeeze=False).flat, cases, strict=True
    ):
        frames, top = (
            len(found["frame_weights"]),
            np.sort(np.argsort(-found["token_weights"], kind="stable")[:_TOKENS]),
        )
        grid = part.subplots(3, 2, width_ratios=(7, 1), height_ratios=(1.1, 0.5, 1.5), sharex="col")
        (strip, bars, cosines), words = grid[:, 0], grid[2, 1]
        for unused in (strip, *grid[:2, 1]):
            unused.set_axis_off()
        lacking |= (sample := _sample(study, clip, frames)) is None
        width = frames / min(frames, 2 * _THUMBNAILS)
        for left in np.arange(0, frames, width) if sample else ():
            assert sample is not None
            strip.imshow(
                sample.frames[int(left + width / 2)],
                extent=(left - 0.5, left + width - 0.5, 0, 1),
                aspect="auto",
            )
        strip.set_title(title, loc="left")
        bars.bar(range(frames), found["frame_weights"])
        bars.set_ylabel("Weight")
        cosines.imshow(found["cosines"][top], cmap="Blues", aspect="auto")
        cosines.set_yticks(
            range(len(top)),
            [tokens[n] if len(tokens[n]) < 42 else "…" + tokens[n][-40:] for n in top],
            size=7,
        )
        cosines.set(xlim=(-0.5, frames - 0.5), xticks=[])
        words.barh(range(len(top)), found["token_weights"][top])
        words.set(ylim=(len(top) - 0.5, -0.5), yticks=[], xlabel="Weight")
    note = (
        "Test clips against their true class. Bars are the weights of frames and of tokens; "
        "darker cells are higher cosines."
    )
    return picture(
        f"weights-{row.entry}",
        f"Which frames and words {row.name} weighted",
        figure,
        note + _NO_VIDEOS * lacking,
    )


def _draw_skeletons(cells: np.ndarray, sample: Sample | None, tracks: np.ndarray) -> None:
    points = np.where(tracks[..., 2:] > 0, tracks[..., :2], np.nan)
    for axes in cells:
        axes.set_axis_off()
    for axes, frame in zip(cells, _shown(len(tracks)), strict=False):
        if sample:
            height, width = np.multiply(sample.frames.shape[1:3], sample.scale)
            axes.imshow(sample.frames[frame], extent=(0, width, height, 0))
        elif np.isfinite(points).any():
            low, high = np.nanmin(points, (0, 1, 2)) - 1, np.nanmax(points, (0, 1, 2)) + 1
            axes.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]), aspect="equal")
        for person, colour in zip(
            points[frame], ("red", "orange", "cyan", "lime") * 4, strict=False
        ):
            axes.plot(
                *person[np.array(BONES)].T, color=colour, linewidth=1.1, scalex=False, scaley=False
            )


def skeleton_picture(study: Study, name: str, pose: Features) -> Picture:
    rows = np.unique(pose.label, return_index=True)[1]
    rows, clips = rows[:: -(-len(rows) // 6)], {clip.clip_id: clip for clip in study.clips}
    figure, lacking = Figure((11, 1.3 * len(rows))), False
    grid = figure.subplots(len(rows), _THUMBNAILS, squeeze=False)
    for cells, row, values in zip(grid, rows, next(pose.blocks(rows)), strict=True):
        lacking |= (sample := _sample(study, clips[pose.clip_id[row]], pose.shape[1])) is None
        _draw_skeletons(cells, sample, as_tracks(values.astype(np.float32)))
        cells[0].set_title(short(pose.label[row]), loc="left", size=8)
    return picture(
        f"skeletons-{name}",
        f"The people that {name} tracked",
        figure,
        "Each keeps one colour." + _NO_VIDEOS * lacking,
    )


def _heat_picture(study: Study, row: Classified) -> Picture:
    cases = list(_explained(study, row))
    figure = Figure((11, 3))
    for axes, (_, title, found, _) in zip(
        figure.subplots(1, len(cases), sharey=True, squeeze=False).flat, cases, strict=True
    ):
        heat = found["heat"].T
        reach = np.abs(heat).max()
        axes.imshow(heat, cmap="RdBu_r", vmin=-reach, vmax=reach, aspect="auto")
        axes.set_yticks(range(len(heat)), joint_names(len(heat)), size=7)
        axes.set_title(title.replace(": ", "\n"), size=8)
        axes.set_xlabel("Frame")
    note = "Class activation maps of a test clip's first person. Red speaks for the true class."
    return picture(
        f"heat-{row.entry}", f"Which joints and frames {row.name} relied on", figure, note
    )


def explanations(study: Study, method: str) -> Iterator[Picture]:
    """For the first entry of this method that has something to show."""
    rows = [
        row
        for row in study.classified
        if (row.about["method"], row.variant) == (method, 0) and row.about["explained"]
    ]
    for row in rows[:1]:
        yield (_weights_picture if method == "wti" else _heat_picture)(study, row)
