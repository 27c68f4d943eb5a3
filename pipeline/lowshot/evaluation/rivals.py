"""Exporting the test episodes, and taking another codebase's answers to them as an experiment."""

import hashlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lowshot.base.errors import LowshotError, first_line, some
from lowshot.base.files import atomic, check_out
from lowshot.base.sheets import read_sheet
from lowshot.evaluation.dataset import Dataset
from lowshot.evaluation.experiments import Experiment
from lowshot.evaluation.on_episodes import baseline_arrays, clip_scores
from lowshot.evaluation.results import Results
from lowshot.heads.scoring import winners
from lowshot.splits.plan import Task
from lowshot.splits.stored import StoredEpisodes, read_episodes


def _episode_ids(stored: StoredEpisodes, task: Task) -> list[str]:
    """A hash of each episode's clips and classes, so that no other episode can pass for it."""
    episodes = stored.of(task).with_shot(task.shot)
    names = (f"{clip.clip_id}\0{clip.label}".encode() for clip in stored.clips)
    digests = np.array([hashlib.sha256(name).digest()[:8] for name in names], "S8")
    clips = np.hstack([episodes.support.reshape(len(episodes), -1), episodes.query])
    return [
        f"{task.name}/{number}/{hashlib.sha256(row.tobytes()).hexdigest()[:10]}"
        for number, row in enumerate(digests[clips])
    ]


def _table(stored: StoredEpisodes, task: Task) -> pa.Table:
    episodes, pool = stored.of(task).with_shot(task.shot), stored.pool
    count, support = len(episodes), task.way * task.shot
    queries = np.random.default_rng(0).permuted(episodes.query, axis=1)
    clips = np.hstack([episodes.support.reshape(count, -1), queries])
    episode, rows = np.arange(count).repeat(clips.shape[1]), clips.ravel()
    classes = pa.array(pool.classes).take(episodes.classes.ravel())
    return pa.table(
        {
            "task": pa.repeat(task.name, len(rows)),
            "episode": pa.array(_episode_ids(stored, task)).take(episode),
            "role": np.tile(
                np.where(np.arange(clips.shape[1]) < support, "support", "query"), count
            ),
            "clip_id": pa.array([clip.clip_id for clip in stored.clips]).take(rows),
            "label": pa.array(pool.classes).take(pool.label[rows]),
            "classes": pa.FixedSizeListArray.from_arrays(classes, task.way)
            .cast(pa.list_(pa.string()))
            .take(episode),
        }
    )


def export_episodes(path: Path, out: Path) -> int:
    if not path.is_file():
        raise LowshotError(f"there is no {path} here. In a workspace, run `dvc repro episodes`.")
    if out.suffix.lower() != ".parquet":
        raise LowshotError(f"{out} must end in .parquet.")
    check_out(out, (".parquet",))
    stored = read_episodes(path)
    first, *others = stored.plan.tasks
    with atomic(out) as partial:
        table = _table(stored, first)
        with pq.ParquetWriter(partial, table.schema) as writer:
            writer.write_table(table)
            for task in others:
                writer.write_table(_table(stored, task))
    return sum(len(stored.of(task)) for task in stored.plan.tasks)


def _read(path: Path) -> pa.Table:
    try:
        if path.suffix.lower() == ".parquet":
            table = pq.read_table(path)
        else:
            rows = read_sheet(path, ["episode", "clip_id", "predicted"], ["seed", "role"])
            table = pa.Table.from_pylist([row.cells for row in rows])
    except pa.ArrowException as error:
        raise LowshotError(f"{path} cannot be read: {first_line(error)}") from None
    names = set(table.column_names)
    if not (len(table) and {"episode", "clip_id"} <= names and names & {"predicted", "scores"}):
        raise LowshotError(
            f"{path} needs rows with the columns episode, clip_id, and predicted or scores, but "
            f"has {len(table)} rows with {some(table.column_names, 10)}."
        )
    return table.filter(pc.field("role") != "support") if "role" in names else table


def _numbers(path: Path, table: pa.Table, name: str, known: list[str], what: str) -> np.ndarray:
    found = pc.index_in(table[name].cast(pa.string()), pa.array(known))
    if found.null_count:
        odd = table[name].filter(found.is_null()).unique().to_pylist()
        raise LowshotError(f"{path}: `{name}` holds {some(odd, 3)}, {what}")
    return found.to_numpy()


def _scores(path: Path, table: pa.Table, classes: np.ndarray, names: list[str]) -> np.ndarray:
    """(rows, way), for rows whose episodes have these `classes`."""
    if "scores" not in table.column_names:
        predicted = _numbers(path, table, "predicted", names, "which is no name of a test class.")
        if not (scores := classes == predicted[:, None]).any(1).all():
            episode = table["episode"][int(scores.any(1).argmin())]
            raise LowshotError(f"{path}: `predicted` names a class that is not in {episode}.")
        return scores
    try:
        lists = table["scores"].combine_chunks().cast(pa.list_(pa.float64(), classes.shape[1]))
        scores = lists.flatten().to_numpy(zero_copy_only=False).reshape(classes.shape)
        if not np.isnan(scores).any():
            return scores
    except pa.ArrowException, ValueError:
        pass
    raise LowshotError(
        f"{path}: `scores` must hold {classes.shape[1]} numbers for each query and no NaN, in the "
        "order of `classes`."
    )


def read_answers(path: Path, stored: StoredEpisodes) -> dict[Task, np.ndarray]:
    """(seeds, episodes, queries, way) scores for each task that the file answers, and in full."""
    table, tasks, clip_ids = _read(path), stored.plan.tasks, [c.clip_id for c in stored.clips]
    episode_ids = [name for task in tasks for name in _episode_ids(stored, task)]
    stale = "which is none of the test episodes. Export them again with `lowshot episodes`."
    numbers = _numbers(path, table, "episode", episode_ids, stale)
    of_task, episode = np.divmod(numbers, len(episode_ids) // len(tasks))
    clip = _numbers(path, table, "clip_id", clip_ids, "which is no test clip.")
    seed = table["seed"].to_numpy() if "seed" in table.column_names else np.zeros(len(table))
    found = {}
    for task in (tasks[number] for number in np.unique(of_task)):
        rows, episodes = np.flatnonzero(of_task == tasks.index(task)), stored.of(task)
        slots = episodes.query[episode[rows]] == clip[rows, None]
        if not slots.any(1).all():
            row = rows[slots.any(1).argmin()]
            raise LowshotError(
                f"{path}: {clip_ids[clip[row]]} is no query of {episode_ids[numbers[row]]}."
            )
        run = np.unique(seed[rows], return_inverse=True)[1]
        at = (run, episode[rows], slots.argmax(1))
        times = np.zeros((run.max() + 1, *episodes.query.shape))
        np.add.at(times, at, 1)
        if (times != 1).any():
            raise LowshotError(
                f"{path} must answer each query of {task.name} once, but lacks "
                f"{(times == 0).sum()} and repeats {(times > 1).sum()} of {times.size}."
            )
        found[task] = np.empty((*times.shape, task.way))
        classes = episodes.classes[episode[rows]]
        found[task][at] = _scores(path, table.take(rows), classes, stored.pool.classes)
    return found


def imported_results(experiment: Experiment, stored: StoredEpisodes, data: Dataset) -> Results:
    """The entry's `features` give its baseline, and its `text` says whether it read class text."""
    assert experiment.predictions is not None
    arrays = baseline_arrays(stored, data)
    for task, scores in read_answers(Path(experiment.predictions).expanduser(), stored).items():
        arrays[f"0/{task.name}"] = winners(scores)
        arrays[f"0/{task.name}/clip_scores"] = clip_scores(
            stored.of(task), scores.mean(0), len(data.clips), len(data.classes)
        )
    about = {"runs": [], "few_shot_reads_text": data.texts is not None, "reads_support_text": False}
    return Results(experiment.about([], data) | about, arrays)
