"""benchmarks/coverage.py has the full simulation. These are a few of its rows, and exact cases."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest, t

from lowshot.evaluation.intervals import Estimator, FoldEstimator
from lowshot.splits.episodes import Pool, draw_episodes

SIMULATION = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/coverage.py"))
KINDS = dict(SIMULATION["kinds"]())


@pytest.mark.parametrize(
    ("kind", "clips"),
    [
        ("Episodes, 1-shot", 20),
        ("Cross-validation, 5-shot", 200),
        ("Cross-validation, all examples", 20),
        ("Official split, 1-shot", 20),
        ("Official split, 1-shot", 200),
        ("Another dataset, 3 seeds", 20),
    ],
)
def test_an_accuracy_and_a_paired_difference_are_covered_92_to_98_times_in_100(kind, clips):
    covered = SIMULATION["coverage"](KINDS[kind](SIMULATION["WORLDS"][1], clips), 500)
    assert ((covered >= 92) & (covered <= 98)).all(), covered


def zero_shot(right, baseline=None):
    clips = np.arange(len(right))
    estimator = FoldEstimator(clips * 0, clips, np.zeros((1, len(right)), int), 0)
    return estimator(right[None], None if baseline is None else baseline[None])


def test_9_of_9_gets_wilsons_interval():
    estimate, wilson = zero_shot(np.ones(9, bool)), binomtest(9, 9).proportion_ci(method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx((100 * wilson.low, 100), abs=0.01)
    assert estimate.ci95 == pytest.approx(29.9, abs=0.05)
    assert zero_shot(np.arange(9) > 0).low < estimate.low
    assert zero_shot(np.zeros(9, bool)).high == pytest.approx(100 - estimate.low)


def test_two_perfect_methods_are_not_known_to_be_equal():
    estimate = zero_shot(np.ones(9, bool), np.ones(9, bool))
    assert (estimate.mean, round(estimate.ci95), estimate.excludes_zero) == (0, 30, False)


def test_independent_clips_of_one_class_get_students_interval():
    right = np.arange(100) < 60
    half = 100 * t.ppf(0.975, 99) * right.std(ddof=1) / 10
    assert (zero_shot(right).low, zero_shot(right).high) == pytest.approx((60 - half, 60 + half))


@pytest.fixture(scope="module")
def estimator():
    pool = Pool(list("abcde" * 200), [str(n) for n in range(1000)], "")
    return Estimator(pool, draw_episodes(pool, 5, 1, 3, 1000, "disjoint", [0]))


def test_a_paired_difference_covers_training_seeds(estimator):
    chance = np.random.default_rng(0).random((3, 1000, 15))
    seeds, baseline = chance < np.array([0.6, 0.7, 0.8])[:, None, None], chance[0] < 0.65
    assert estimator(seeds.mean(0), baseline).excludes_zero
    paired = estimator(seeds, baseline)
    assert paired.mean == pytest.approx(100 * (seeds.mean() - baseline.mean()))
    assert paired.ci95 == pytest.approx(t.ppf(0.975, 2) * 10 / 3**0.5, rel=0.05)
    assert estimator(seeds, np.stack([baseline] * 2)).ci95 == pytest.approx(paired.ci95, rel=0.01)


def test_ci95_episodes_is_the_literatures(estimator):
    right = np.random.default_rng(0).random((1000, 15)) < 0.7
    accuracies, estimate = 100 * right.mean(1), estimator(right)
    assert estimate.mean == pytest.approx(accuracies.mean())
    assert estimate.ci95_episodes == pytest.approx(1.96 * accuracies.std(ddof=1) / 1000**0.5)
