"""Scoring episodes beside easyfsl's SimpleShot loop, on the same features and episodes."""

import numpy as np
import torch

from lowshot.heads.base import Inputs, predict
from lowshot.heads.prototypes import Prototypes
from lowshot.splits.episodes import Episodes, Pool, draw_episodes
from timing import best_of, print_table


def run() -> None:
    from easyfsl.methods import SimpleShot

    rows = []
    for classes, clips, shot in ((9, 26, 1), (24, 100, 1), (24, 100, 5)):
        rng, labels = np.random.default_rng(0), np.repeat(range(classes), clips)
        x = (
            rng.normal(size=(classes, 768))[labels] + 4 * rng.normal(size=(len(labels), 768))
        ).astype("f4")
        pool = Pool([f"{c:02d}" for c in labels], [str(n) for n in range(len(labels))], "")
        episodes = draw_episodes(pool, 5, shot, 15, 3000, "disjoint", [0])

        @torch.no_grad()
        def theirs(x: np.ndarray = x, episodes: Episodes = episodes) -> np.ndarray:
            model, features, found = SimpleShot(), torch.from_numpy(x), []
            targets = torch.arange(5).repeat_interleave(episodes.support.shape[2])
            for support, query in zip(episodes.support, episodes.query, strict=True):
                model.process_support_set(features[support.ravel()], targets)
                found.append(model(features[query]).argmax(1))
            return torch.stack(found).numpy()

        def ours(x: np.ndarray = x, episodes: Episodes = episodes) -> np.ndarray:
            return predict(Prototypes().scorer(Inputs(x), {}, zero_shot=False), episodes)

        a, b = best_of(2, theirs), best_of(5, ours)
        same = (theirs() == ours()).mean()
        rows.append(
            [
                f"{len(x)} clips, {shot}-shot",
                f"{a:.2f} s",
                f"{b:.3f} s",
                f"{a / b:.0f}x",
                f"{same:.1%}",
            ]
        )
    print_table(["3,000 episodes", "easyfsl", "lowshot", "Ratio", "Same answers"], rows)
