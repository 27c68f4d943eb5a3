"""Train and test one entry of `classifiers` on all classes at once."""

from pathlib import Path

from _stage import run

from lowshot.datasets.clips import read_usable
from lowshot.evaluation.classifiers import classify
from lowshot.evaluation.experiments import Classifier
from lowshot.splits.folds import FoldParams, fold_clips
from lowshot.splits.meta import read_split
from lowshot.store.feature_file import load_features
from lowshot.workspace.params import Params


def main(
    params: Params, name: str, samples: Path, split: Path, features: Path, text: Path, out: Path
) -> None:
    classify(
        name,
        params.entry("classifiers", name, Classifier),
        params.section("folds", FoldParams),
        fold_clips(read_usable(samples), read_split(split)),
        load_features(features),
        load_features(text),
    ).write(out)


if __name__ == "__main__":
    run(main)
