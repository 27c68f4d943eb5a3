"""Score one experiment on the test episodes."""

from pathlib import Path

from _stage import run

from lowshot.evaluation.dataset import dataset_in
from lowshot.evaluation.experiments import IMPORTED, Experiment
from lowshot.evaluation.on_episodes import score_experiment
from lowshot.evaluation.other_episodes import add_other_episodes
from lowshot.evaluation.results import read_trained
from lowshot.splits.meta import read_split
from lowshot.splits.plan import EpisodeParams
from lowshot.splits.stored import read_episodes
from lowshot.store.feature_file import load_features
from lowshot.workspace.params import Params


def main(
    params: Params,
    name: str,
    model: Path,
    split: Path,
    episodes: Path,
    features: Path,
    text: Path,
    out: Path,
) -> None:
    experiment, stored = params.entry("experiments", name, Experiment), read_episodes(episodes)
    data = dataset_in("the test set", stored.clips, load_features(features), load_features(text))
    if experiment.method == IMPORTED:
        from lowshot.evaluation.rivals import imported_results

        return imported_results(experiment, stored, data).write(out)
    trained = read_trained(model)
    results = score_experiment(name, experiment, trained, stored, data)
    if experiment.test_on:
        meta_sets, sizes = read_split(split), params.section("episodes", EpisodeParams)
        learned = [*meta_sets.members("train"), *meta_sets.members("val")]
        add_other_episodes(name, experiment, trained, stored.plan, data, learned, sizes, results)
    return results.write(out)


if __name__ == "__main__":
    run(main)
