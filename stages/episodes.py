"""Draw the test episodes. Their sizes go to a file of their own, which training depends on."""

from pathlib import Path

from _stage import run

from lowshot.base.console import say
from lowshot.splits.meta import read_split
from lowshot.splits.plan import EpisodeParams
from lowshot.splits.stored import draw_test_episodes
from lowshot.workspace.params import Params


def main(params: Params, split: Path, plan: Path, out: Path) -> None:
    clips = read_split(split).members("test")
    episodes = draw_test_episodes(clips, params.section("episodes", EpisodeParams))
    episodes.plan.write(plan)
    episodes.write(out)
    for note in episodes.notes:
        say(note)


if __name__ == "__main__":
    run(main)
