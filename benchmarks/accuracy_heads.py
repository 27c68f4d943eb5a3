"""The heads on visual features."""

import numpy as np

import lowshot
from lowshot.base.sheets import write_sheet
from lowshot.encoders.weights import resolve
from lowshot.evaluation.experiments import Experiment
from lowshot.evaluation.fitting import fit_experiment
from lowshot.evaluation.scoring import score_experiment
from lowshot.extraction.params import TextParams
from lowshot.extraction.text import extract_text
from lowshot.splits.folds import FoldParams
from lowshot.splits.meta import by_class, random_classes
from lowshot.splits.plan import EpisodeParams
from lowshot.splits.stored import draw_test_episodes
from lowshot.store.cache import clips_in
from lowshot.store.feature_file import Features
from lowshot.training.params import TrainParams
from lowshot.video.timeline import read_timeline
from real_data import PATTERNS, RealData, interval, on_all_classes
from timing import print_table


def _episodes(features: Features, method: str) -> list[str]:
    found = (lowshot.evaluate(features, method, shot=shot, queries=3) for shot in (1, 5))
    return [interval(own.accuracy, own.ci95) for own in found]


def _text(data: RealData, features: Features, **settings: object) -> Features:
    params, out = TextParams(**settings), data.work / f"text-{len(settings)}.h5"
    extract_text(clips_in(features), resolve(params.model, "text"), params, out)
    return lowshot.load_features(out)


def episodes(data: RealData) -> None:
    files = [data.features(name) for name in PATTERNS]
    methods = [
        "prototypes",
        "bi-mhm",
        "otam",
        "fusion-visual",
        "text",
        "tip-adapter",
        "cross-modal-probe",
        "fusion",
    ]
    rows = [
        [method, *(cell for own in files for cell in _episodes(own, method))] for method in methods
    ]
    print_table(["Method", *(f"{name}, {shot}-shot" for name in PATTERNS for shot in (1, 5))], rows)


def _cropped(data: RealData) -> Features:
    """Each clip loses up to 30% of its length, divided at random between its ends."""
    rng, whole, rows = np.random.default_rng(0), data.features("ut-interaction"), []
    for clip in clips_in(whole):
        length_s = read_timeline(path := data.folder / "ut-interaction" / clip.clip_id).times_s[-1]
        start_s = (cut_s := rng.uniform(0, 0.3) * length_s) * rng.random()
        rows.append(
            [path, clip.label, clip.group, round(start_s, 2), round(start_s + length_s - cut_s, 2)]
        )
    write_sheet(data.work / "cropped.csv", ["path", "label", "group", "start_s", "end_s"], rows)
    return lowshot.extract(data.work / "cropped.csv", "siglip2", data.work / "cropped.h5")


def fusion(data: RealData) -> None:
    files = {
        f"{name}, {'odd' if odd else 'even'}": data.features(name, odd=odd)
        for name in PATTERNS
        for odd in (True, False)
    }
    files["ut-interaction, cropped"] = _cropped(data)
    methods = ["prototypes", "fusion-visual", "fusion"]
    rows = [
        [
            name,
            *(" / ".join(cell.split()[0] for cell in _episodes(own, method)) for method in methods),
        ]
        for name, own in files.items()
    ]
    print_table(["Source groups", *methods], rows)


def wti(data: RealData) -> None:
    folds, rows = FoldParams(shots=[0, 2, "all"], seeds=[0, 1, 2, 3, 4]), []
    for name in PATTERNS:
        features = data.features(name)
        phrases, tokens = (
            _text(data, features, model="siglip2", **more) for more in ({}, {"tokens": 12})
        )
        runs = {
            method: on_all_classes(method, features, phrases, folds)[0]
            for method in ("mean-pooled", "token-wise", "wti")
        }
        runs["wti, with tokens"] = on_all_classes("wti", features, tokens, folds)[0]
        runs["text"] = on_all_classes("text", features, phrases, folds)[0]
        for method, row in runs.items():
            cells = [interval(own.top1.mean, own.top1.ci95) for own in row.scores.values()]
            gain = row.paired(runs["mean-pooled"], row.most) if row.most else None
            rows.append(
                [
                    name,
                    method,
                    *cells,
                    *[""] * (3 - len(cells)),
                    interval(gain.mean, gain.ci95, "+") if gain else "",
                ]
            )
    print_table(["Data", "Method", "0-shot", "2-shot", "All examples", "Beyond mean-pooled"], rows)


def vae(data: RealData) -> None:
    """Means over three random class splits, as one split of so few classes says little."""
    rows, train = [], TrainParams(epochs=30, episodes_per_epoch=10, validation_episodes=200)
    options = {"gamma": [0, 1], "class_variance": ["mean", "moments"]}
    experiment = Experiment(method="ss-cada-vae", features="", text="", options=options)
    for name, sizes in (("ucf101", [4, 2, 3]), ("ut-interaction", [2, 2, 2])):
        features, found = data.features(name, "densenet201"), []
        text, clips = _text(data, features, model="bert"), clips_in(features)
        for seed in range(3):
            split = by_class(clips, random_classes(sorted(set(features.label)), sizes, seed), "")
            stored = draw_test_episodes(
                split.members("test"), EpisodeParams(ways=sizes[2], shots=[1, 5], queries=5)
            )
            trained = fit_experiment(name, experiment, train, split, stored.plan, features, text)
            results = score_experiment(name, experiment, trained, stored, features, text)
            for task in stored.plan.tasks:
                predicted = [
                    results.baseline(task),
                    *(results.predictions(n, task) for n in range(4)),
                ]
                found.append(
                    [
                        100 * (own == stored.pool.answers(stored.of(task))).mean()
                        for own in predicted
                    ]
                )
        means = np.reshape(found, (3, 2, -1)).mean(0).T
        rows.append(
            [f"{name}, {sizes[2]}-way", *(f"{one:.1f} / {five:.1f}" for one, five in means)]
        )
    print_table(["Data", "prototypes", *(str(own.swept) for own in experiment.variants(""))], rows)
