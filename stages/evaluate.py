"""Score one experiment on the test episodes."""

from pathlib import Path

from _stage import run

from lowshot.evaluation.experiments import Experiment
from lowshot.evaluation.fitting import read_trained
from lowshot.evaluation.scoring import score_experiment
from lowshot.splits.stored import read_episodes
from lowshot.store.feature_file import load_features
from lowshot.workspace.params import Params


def main(
    params: Params, name: str, model: Path, episodes: Path, features: Path, text: Path, out: Path
) -> None:
    score_experiment(
        name,
        params.entry("experiments", name, Experiment),
        read_trained(model),
        read_episodes(episodes),
        load_features(features),
        load_features(text),
    ).write(out)


if __name__ == "__main__":
    run(main)
