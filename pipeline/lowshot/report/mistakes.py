"""The clips that the methods got wrong most often, and every clip's scores for programs."""

import io
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from lowshot.datasets.clips import Clip
from lowshot.report.blocks import Cell, Chapter, Picture, Table, number_cell
from lowshot.report.drawing import NO_FRAMES, Painter
from lowshot.report.rendering import Rendered
from lowshot.report.scores import Comparison, Score
from lowshot.video import SAMPLER_REVISION

_LISTED, _SHOWN, _FRAMES = 20, 8, 3  # clips in the table, clips with frames, and frames of each


def _answer_counts(comparison: Comparison, score: Score) -> np.ndarray:
    """(clips, classes + 1): how often each clip got each answer. The last is no answer."""
    width = len(comparison.classes) + 1
    cells = score.clips.astype(int) * width + np.where(score.answers < 0, width - 1, score.answers)
    return np.bincount(cells.ravel(), None, len(comparison.clip_ids) * width).reshape(-1, width)


def _true_classes(comparison: Comparison, score: Score) -> np.ndarray:
    truth = np.zeros(len(comparison.clip_ids), int)
    truth[score.clips] = score.truth
    return truth


def _missed(comparison: Comparison) -> list[tuple[str, str, str, float]]:
    """Clip, true class, usual wrong answer and percent wrong."""
    scores = [method.scores[method.most] for method in comparison.chosen]
    shares = np.zeros((len(comparison.clip_ids), len(comparison.classes) + 1))
    for score in scores:
        counts = _answer_counts(comparison, score)
        shares += counts / counts.sum(1, keepdims=True).clip(1) / len(scores)
    truth, answers = _true_classes(comparison, scores[0]), [*comparison.classes, "no answer"]
    shares[np.arange(len(truth)), truth] = 0
    wrong = shares.sum(1).round(9)
    # Among equally often missed clips, the classes take turns.
    order = np.lexsort((-wrong, truth))
    place = np.empty_like(order)
    place[order] = np.arange(len(order)) - np.searchsorted(truth[order], truth[order])
    return [
        (comparison.clip_ids[n], answers[truth[n]], answers[shares[n].argmax()], 100 * wrong[n])
        for n in np.lexsort((place, -wrong))[:_LISTED]
        if wrong[n]
    ]


def _strip(painter: Painter, clip: Clip) -> Rendered:
    if not (sample := painter.frames(clip, _FRAMES)):
        return Rendered()
    Image.fromarray(np.hstack(list(sample.frames))).save(png := io.BytesIO(), "png")
    return Rendered(png.getvalue(), inches=4)


def mistakes_chapter(painter: Painter) -> Chapter:
    """For the report's first test."""
    comparison = next(iter(painter.study.main), None)
    if not comparison or not (missed := _missed(comparison)):
        return Chapter("Mistakes")
    pictures = []
    for number, (clip_id, label, answer, wrong) in enumerate(missed[:_SHOWN], 1):
        slug, clip = f"mistake-{number}", painter.clips[clip_id]
        made_from = [clip.key, SAMPLER_REVISION, painter.has_video(clip)]
        png, _, inches = painter.renderer.kept(slug, made_from, partial(_strip, painter, clip))
        if png:
            note = f"True class: {label}. Wrong in {wrong:.0f}% of its tests, mostly as: {answer}."
            pictures.append(Picture(slug, clip_id, png, note, inches=inches))
    rows = [[*map(Cell, names), number_cell(wrong, ".0f")] for *names, wrong in missed]
    header = ["Clip", "True class", "Usual wrong answer", "Wrong (%)"]
    how = (
        f"{comparison.title}. These clips were missed most often, on average over the methods, "
        "each with its most examples. A clip that every method misses may have a wrong label. "
        "Each clip's scores are in the Parquet files in reports/tables."
    )
    table = Table("mistakes", "The most-missed clips", header, rows, "", 3, bool(pictures))
    return Chapter("Mistakes", [how] + [NO_FRAMES] * (not pictures), [table], pictures)


def _clip_table(comparison: Comparison, shots: str, score: Score) -> pa.Table:
    counts = _answer_counts(comparison, score)
    rows = np.flatnonzero(counts.any(1))
    counts, truth = counts[rows], _true_classes(comparison, score)[rows]
    names, tests = pa.array([*comparison.classes, None], pa.string()), counts.sum(1)
    scores = np.full((len(rows), len(comparison.classes)), np.nan, np.float32)
    scores = scores if score.clip_scores is None else score.clip_scores[rows].astype(np.float32)
    return pa.table(
        {
            "method": pa.repeat(score.name, len(rows)),
            "shots": pa.repeat(shots, len(rows)),
            "clip_id": pa.array(comparison.clip_ids).take(rows),
            "label": names.take(truth),
            "answer": names.take(counts.argmax(1)),
            "tests": tests,
            "share_right": counts[np.arange(len(rows)), truth] / tests,
        }
        | {f"score:{name}": scores[:, n] for n, name in enumerate(comparison.classes)}
    )


def write_clip_scores(comparison: Comparison, path: Path) -> None:
    """One row for each method, number of examples and tested clip."""
    tables = (_clip_table(comparison, str(k), score) for _, k, score in comparison.each_score())
    first = next(tables)
    with pq.ParquetWriter(path.absolute(), first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
