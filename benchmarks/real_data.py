"""The real clips that accuracy is measured on. docs/accuracy.md says what the folder holds."""

import re
from dataclasses import dataclass
from pathlib import Path

import lowshot
from lowshot.datasets.clips import Clip
from lowshot.evaluation.dataset import dataset_in
from lowshot.evaluation.experiments import AllClassesEntry
from lowshot.evaluation.on_all_classes import classify
from lowshot.report.protocols import variant_scores
from lowshot.report.scores import Score
from lowshot.splits.folds import FoldParams, Shots
from lowshot.store.feature_file import Features
from lowshot.store.shards import clips_in

PATTERNS = {"jhmdb": None, "ucf101": None, "ut-interaction": r"^\d+_(\d+)_"}


def is_odd(group: str) -> bool:
    return int(re.findall(r"\d+", group)[-1]) % 2 == 1


@dataclass(frozen=True)
class RealData:
    folder: Path
    work: Path

    def features(self, name: str, encoder: str = "siglip2") -> Features:
        out = self.work / f"{name}-{encoder}.h5"
        if out.exists():
            return lowshot.load_features(out)
        return lowshot.extract(self.folder / name, encoder, out, group_pattern=PATTERNS[name])


def on_all_classes(
    method: str,
    features: Features,
    text: Features,
    folds: FoldParams,
    clips: list[Clip] | None = None,
    **options: object,
) -> dict[Shots, Score]:
    """As the `classify` stage does it."""
    entry = AllClassesEntry(method=method, features="", text="", options=options)
    data = dataset_in("the clips", clips or clips_in(features), features, text)
    return variant_scores(classify(method, entry, folds, data, text))[0]


def interval(mean: float, ci95: float, sign: str = "") -> str:
    return f"{mean:{sign}.1f} ± {ci95:.1f}"
