"""Artifacts with made-up answers, so that the report's tests know every figure beforehand."""

import numpy as np

from lowshot.base.tables import write_table
from lowshot.datasets.clips import Clip, write_clips
from lowshot.evaluation.results import Results
from lowshot.report.study import Listed, load_study
from lowshot.splits.meta import by_class
from lowshot.splits.plan import EpisodeParams
from lowshot.splits.stored import draw_test_episodes

NASTY = r"=1|<b>$x$ 5%_&#{~^\}"
CLASSES = sorted(["blue", "green", "red", "射箭", "Šíp", NASTY])
CLIPS = [
    Clip(f"{name}/{n}.mp4", f"{number}/{n}.mp4", name, sha256="0" * 64, group=f"{number}-{n}")
    for number, name in enumerate(CLASSES)
    for n in range(20)
]
LABELS = np.arange(len(CLIPS)) // 20
CURVE = [{"epoch": n, "loss": 1 / n, "validation": 50.0 + n} for n in (1, 2, 3)]


def about(method, variants=({},), **more):
    facts = {"method": method, "features": "rgb", "text": "none", "transductive": False}
    facts |= {"variants": list(variants), "options": list(variants), "runs": []}
    return facts | {"recipe": {"kind": "visual", "model": "made-up"}} | more


def episodes_of(clips):
    params = EpisodeParams(ways=[3], shots=[0, 1, 5], queries=2, episodes=60, trials=1)
    return draw_test_episodes(clips, params)


def experiment(stored, method, misses, shots=(1, 5), **more):
    """A variant gets the first `misses[variant][seed]` clips of each class wrong; prototypes 10."""
    arrays = {}
    for task in stored.plan.tasks:
        episodes = stored.of(task)
        truth = stored.pool.answers(episodes)
        for key, seeds in [*enumerate(misses), ("baseline", [10])]:
            if task.shot in (shots if key != "baseline" else (1, 5)):
                wrong = episodes.query % 20 < np.array(seeds)[:, None, None]
                arrays[f"{key}/{task.name}"] = ((truth + wrong) % 3).astype(np.int16)
    facts = {"few_shot_reads_text": False, "reads_support_text": False}
    return Results(about(method, **facts | more), arrays)


def classifier(method, misses, **more):
    """It gets the first `misses[class]` clips wrong, as the next class; prototypes 10 of each."""
    arrays, position = {}, np.arange(len(CLIPS)) % 20
    for shots in (1, "all"):
        for key, counts in (("0", misses), ("baseline", 10)):
            wrong = position < np.broadcast_to(counts, len(CLASSES))[LABELS]
            answers = (LABELS + wrong) % len(CLASSES)
            parts = {"predicted": answers, "rank": wrong, "fold": position % 5}
            arrays |= {f"{key}/{shots}/{k}": v[None].astype(np.int16) for k, v in parts.items()}
            arrays[f"{key}/{shots}/scores"] = np.eye(len(CLASSES), dtype=np.float32)[answers]
    facts = {"clips": [(clip.clip_id, clip.label, clip.group) for clip in CLIPS], "seeds": [0]}
    facts |= {"shots": [1, "all"], "note": "", "official": False, "folds": 5, "explained": []}
    return Results(about(method, **facts | more), arrays)


def study_of(folder, experiments, classifiers, baseline=None, dataset="none"):
    """The videos, if there are any, are in folder/videos."""
    header = {"dataset": dataset, "videos": folder.name, "missing": {}, "distances": {}}
    write_table(folder / "clips.parquet", {"clip_id": ["none"]}, header)
    write_clips(folder / "samples.parquet", CLIPS, skipped=[""] * len(CLIPS))
    by_class(CLIPS, dict.fromkeys(CLASSES, "test"), "").write(folder / "split.parquet")
    episodes_of(CLIPS).write(folder / "episodes.safetensors")
    for suffix, named in (("", experiments), (".classes", classifiers)):
        for name, results in named.items():
            results.write(folder / f"results/{name}{suffix}.safetensors")
    listed = Listed(list(experiments), list(classifiers), [], [], baseline)
    return load_study(folder, listed, folder / "videos")
