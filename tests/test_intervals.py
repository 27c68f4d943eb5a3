import numpy as np
import pytest

from lowshot.evaluation.intervals import Estimator
from lowshot.heads.base import Inputs, predict
from lowshot.heads.prototypes import Prototypes
from lowshot.splits.episodes import Pool, draw_episodes


def one_dataset(seed, shot, shared):
    """The same 6 classes, seen through 12 new source groups of 2 clips each."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(range(6), 24)
    groups = np.arange(144) // 2 % (12 if shared else 72)
    centres = np.random.default_rng(0).normal(size=(6, 16)) * np.linspace(0.4, 1, 6)[:, None]
    x = centres[labels] + 0.8 * rng.normal(size=(72, 16))[groups] + 0.4 * rng.normal(size=(144, 16))
    pool = Pool(labels.astype(str), groups.astype(str), "")
    episodes = draw_episodes(pool, 5, shot, 3, 1000, "disjoint", [seed])
    right = predict(Prototypes().scorer(Inputs(x), {}, zero_shot=False), episodes) == pool.answers(
        episodes
    )
    return Estimator(pool, episodes)(right), right


@pytest.mark.parametrize(("shot", "shared"), [(1, False), (5, False), (1, True), (5, True)])
def test_ci95_covers_the_mean_over_new_groups_and_the_usual_interval_does_not(shot, shared):
    estimates = [one_dataset(seed, shot, shared)[0] for seed in range(1, 151)]
    means, wide, narrow = np.array([(e.mean, e.ci95, e.ci95_episodes) for e in estimates]).T
    error = np.abs(means - means.mean())
    assert (error <= wide).mean() >= 0.9
    assert wide.mean() < 2 * 1.96 * means.std()
    assert (error <= narrow).mean() < 0.4


def test_ci95_episodes_is_the_literatures():
    estimate, right = one_dataset(1, 1, False)
    accuracies = 100 * right.mean(1)
    assert estimate.mean == pytest.approx(accuracies.mean())
    assert estimate.ci95_episodes == pytest.approx(1.96 * accuracies.std(ddof=1) / 1000**0.5)
