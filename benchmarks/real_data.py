"""The real clips that accuracy is measured on. docs/accuracy.md says what the folder holds."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import lowshot
from lowshot.datasets.clips import Clip
from lowshot.evaluation.classifiers import classify
from lowshot.evaluation.experiments import Classifier
from lowshot.report.classes_study import Classified, classified
from lowshot.splits.folds import FoldParams
from lowshot.store.cache import clips_in, read_rows
from lowshot.store.feature_file import Features, write_features

PATTERNS = {"ucf101": None, "ut-interaction": r"^\d+_(\d+)_"}


def is_odd(group: str) -> bool:
    return int(re.findall(r"\d+", group)[-1]) % 2 == 1


@dataclass(frozen=True)
class RealData:
    folder: Path
    work: Path

    def features(self, name: str, encoder: str = "siglip2", odd: bool | None = None) -> Features:
        """Of all the source groups, or of the odd- or even-numbered ones."""
        out = self.work / f"{name}-{encoder}-{odd}.h5"
        file = lowshot.extract(self.folder / name, encoder, out, group_pattern=PATTERNS[name])
        if odd is not None:
            rows, clips = (
                np.flatnonzero([is_odd(group) == odd for group in file.group]),
                clips_in(file),
            )
            write_features(
                out,
                file.recipe,
                [clips[row] for row in rows],
                enumerate(read_rows(file, rows.tolist())),
            )
        return lowshot.load_features(out)


def on_all_classes(
    method: str,
    features: Features,
    text: Features,
    folds: FoldParams,
    clips: list[Clip] | None = None,
    **options: object,
) -> list[Classified]:
    """As the `classify` stage does it."""
    entry = Classifier(method=method, features="", text="", options=options)
    results = classify(method, entry, folds, clips or clips_in(features), features, text)
    return [row for row in classified({method: results}) if row.variant >= 0]


def interval(mean: float, ci95: float, sign: str = "") -> str:
    return f"{mean:{sign}.1f} ± {ci95:.1f}"
