"""Train one experiment's heads on the training classes, and select on the validation classes."""

from pathlib import Path

from _stage import run

from lowshot.evaluation.base_training import fit_experiment
from lowshot.evaluation.dataset import dataset_in
from lowshot.evaluation.experiments import IMPORTED, Experiment
from lowshot.evaluation.results import Trained
from lowshot.splits.meta import read_split
from lowshot.splits.plan import read_plan
from lowshot.store.feature_file import load_features
from lowshot.training.params import TrainParams
from lowshot.workspace.params import Params


def main(
    params: Params, name: str, split: Path, plan: Path, features: Path, text: Path, out: Path
) -> None:
    experiment, meta_sets = params.entry("experiments", name, Experiment), read_split(split)
    if experiment.method == IMPORTED:
        return Trained([], {}).write(out)
    files = load_features(features), load_features(text)
    return fit_experiment(
        name,
        experiment,
        params.section("train", TrainParams),
        read_plan(plan),
        dataset_in("the training set", meta_sets.members("train"), *files),
        dataset_in("the validation set", meta_sets.members("val"), *files),
    ).write(out)


if __name__ == "__main__":
    run(main)
