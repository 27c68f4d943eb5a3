"""Train and test one entry of `classifiers` on all classes at once."""

from pathlib import Path

from _stage import run

from lowshot.datasets.clips import read_usable
from lowshot.evaluation.dataset import dataset_in
from lowshot.evaluation.experiments import AllClassesEntry
from lowshot.evaluation.generalised import classify_generalised, generalised_clips
from lowshot.evaluation.on_all_classes import classify
from lowshot.evaluation.other_classes import add_other_classes
from lowshot.splits.folds import FoldParams, fold_clips
from lowshot.splits.meta import read_split
from lowshot.store.feature_file import load_features
from lowshot.training.params import TrainParams
from lowshot.workspace.params import Params


def main(
    params: Params, name: str, samples: Path, split: Path, features: Path, text: Path, out: Path
) -> None:
    entry, meta_sets = params.entry("classifiers", name, AllClassesEntry), read_split(split)
    folds = params.section("folds", FoldParams)
    files = (load_features(features), load_features(text))
    if entry.generalised:
        data = dataset_in("the dataset", generalised_clips(meta_sets), *files)
        held_out = dataset_in("the validation set", meta_sets.members("val"), *files)
        train, seen = params.section("train", TrainParams), meta_sets.classes("train")
        results = classify_generalised(name, entry, folds, train, seen, data, held_out, files[1])
    else:
        data = dataset_in("the dataset", fold_clips(read_usable(samples), meta_sets), *files)
        results = classify(name, entry, folds, data, files[1])
    if entry.test_on:
        add_other_classes(name, entry, folds.seeds, data, results)
    results.write(out)


if __name__ == "__main__":
    run(main)
