"""SS-CADA-VAE's tables in docs/accuracy.md and docs/ss-cada-vae.md."""

from typing import Any

import numpy as np
from scipy import stats

import lowshot
from lowshot.datasets.public.classes import standard_splits
from lowshot.evaluation.standalone import Evaluation
from real_data import RealData
from timing import print_table

LONG = {"epochs": 40, "episodes_per_epoch": 50}
SHORT = {"epochs": 20, "episodes_per_epoch": 10}  # as in the demo
SHOTS = (0, 1, 5)
PAPER = {"settings": "paper"}
VARIANTS: dict[str, dict[str, Any]] = {
    "`ss-cada-vae`": {},
    "gamma 0": {"gamma": 0},
    "The linear start, untrained": {"learning_rate": 1e-30},
    "`settings: paper`": PAPER,
    "`settings: paper`, gamma 0": PAPER | {"gamma": 0},
}


def _ucf101(data: RealData) -> dict[str, Any]:
    file, split = np.load(data.folder / "ucf101-clip-features.npz"), standard_splits()["ucf101"]
    return {
        "features": file["features"].astype(np.float32),
        "labels": file["label"],
        "groups": file["group"],
        "base_classes": list(split["train"]),
        "validation_classes": list(split["val"]),
    }


def _jhmdb(data: RealData) -> dict[str, Any]:
    """The odd-indexed classes, on which the defaults were checked, train. The others are tested."""
    file = data.features("jhmdb")
    known = sorted(set(file.label))[1::2]
    return {"features": file.path, "base_classes": known[:5], "validation_classes": known[5:]}


def _vae(given: dict[str, Any], options: dict[str, Any], shot: int, train: Any) -> Evaluation:
    settings = {"options": options, "shot": shot, "train": train, "text_encoder": "bert"}
    return lowshot.evaluate(method="ss-cada-vae", queries=3, **settings, **given)


def _lead(ours: Evaluation, other: Evaluation) -> str:
    """The paired difference, with a 95% interval over the test classes."""
    gains = [ours.per_class[name] - other.per_class[name] for name in ours.per_class]
    half_width = stats.t.ppf(0.975, len(gains) - 1) * stats.sem(gains)
    return f"{ours.accuracy - other.accuracy:+.1f} ± {half_width:.1f}"


def on_test_classes(title: str, given: dict[str, Any], train: dict[str, int]) -> None:
    baseline = [lowshot.evaluate(shot=shot, queries=3, **given) for shot in SHOTS[1:]]
    found = {
        name: [_vae(given, options, shot, train) for shot in SHOTS]
        for name, options in VARIANTS.items()
    }
    ours = found["`ss-cada-vae`"]
    rows = [["`prototypes`", "", *(f"{result.accuracy:.1f}" for result in baseline)]]
    rows += [[name, *(f"{result.accuracy:.1f}" for result in found[name])] for name in found]
    rows.append(["Lead over `prototypes`", "", *map(_lead, ours[1:], baseline, strict=True)])
    rows.append(["Lead over gamma 0", *map(_lead, ours, found["gamma 0"], strict=True)])
    print_table([title, *(f"{shot}-shot" for shot in SHOTS)], rows)


def why_the_paper_is_behind(given: dict[str, Any]) -> None:
    """One change at a time, on the validation classes at one shot."""
    changes = [
        {},
        {"kl_weight": 0.01},
        {"alpha": 0, "beta": 0},
        {"scaling": "standard"},
        {"kl_weight": 0.01, "alpha": 0, "beta": 0},
        {"settings": "balanced"},
    ]
    terms, rows = ["vae", "cross_alignment", "distribution_alignment", "ss"], []
    for change in changes:
        (fitted,) = _vae(given, PAPER | change, 1, LONG).fitted
        best, last = fitted.curve[fitted.best_epoch - 1], fitted.curve[-1]
        accuracies = (f"{epoch['validation']:.1f}" for epoch in (best, last))
        rows.append([str(change), *accuracies, *(f"{last[term]:.2f}" for term in terms)])
    print_table(["Change", "Best epoch", "Last epoch", *terms], rows)


def run(data: RealData) -> None:
    ucf101 = _ucf101(data)
    on_test_classes("UCF-101, 2,000 episodes", ucf101, LONG)
    on_test_classes("UCF-101, 200 episodes", ucf101, SHORT)
    on_test_classes("J-HMDB, 200 episodes", _jhmdb(data), SHORT)
    why_the_paper_is_behind(ucf101)
