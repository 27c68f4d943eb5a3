"""Put the streams of two feature files into one."""

from pathlib import Path

from _stage import run

from lowshot.store.feature_file import load_features
from lowshot.store.joined_file import JoinParams, join_streams
from lowshot.workspace.params import Params


def main(params: Params, name: str, first: Path, second: Path, out: Path) -> None:
    entry = params.entry("joined", name, JoinParams)
    join_streams(load_features(first), load_features(second), entry, out)


if __name__ == "__main__":
    run(main)
