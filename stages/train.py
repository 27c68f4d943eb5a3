"""Train one experiment's heads on the training classes, and select on the validation classes."""

from pathlib import Path

from _stage import run

from lowshot.evaluation.experiments import Experiment
from lowshot.evaluation.fitting import fit_experiment
from lowshot.splits.meta import read_split
from lowshot.splits.plan import read_plan
from lowshot.store.feature_file import load_features
from lowshot.training.params import TrainParams
from lowshot.workspace.params import Params


def main(
    params: Params, name: str, split: Path, plan: Path, features: Path, text: Path, out: Path
) -> None:
    fit_experiment(
        name,
        params.entry("experiments", name, Experiment),
        params.section("train", TrainParams),
        read_split(split),
        read_plan(plan),
        load_features(features),
        load_features(text),
    ).write(out)


if __name__ == "__main__":
    run(main)
