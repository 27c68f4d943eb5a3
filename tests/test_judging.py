"""Confidences, the threshold for none and the printed trust, on made-up features."""

import numpy as np
import pytest

from lowshot.evaluation.classifier import Classifier
from lowshot.labelling.judge import Judge
from lowshot.labelling.labeller import Examples, Labeller
from lowshot.labelling.trust import trust_of, wilson_interval


def made_up(rng, labels, groups, signal):
    """Clips of one source share a scene, which shows in their frames."""
    scenes = 1 + signal * np.eye(8, 24)[labels] + 0.5 * rng.normal(size=(len(labels), 24))[groups]
    frames = scenes[:, None] + 0.1 * rng.normal(size=(len(labels), 4, 24))
    return Examples(frames.astype("f2"), np.zeros((len(labels), 4)), labels, groups)


def in_pairs(rng, count, signal):
    return made_up(rng, np.arange(count) // 2 % 3, np.arange(count) // 2, signal)


def judge_of(examples, false_rejections=0.05):
    classes = list("abcdefgh")[: examples.label.max() + 1]
    return Judge(Labeller({}, classes, examples), false_rejections)


def test_shared_sources_do_not_hide_that_examples_are_at_chance():
    trusts = [judge_of(in_pairs(np.random.default_rng(n), 30, 0)).trust for n in range(12)]
    assert np.mean([trust.near_chance for trust in trusts]) >= 0.8
    assert np.mean([trust.balanced_accuracy for trust in trusts]) < 43


def test_confidences_and_false_rejections_hold_on_new_clips():
    found = []
    for rng in map(np.random.default_rng, range(20)):
        new = in_pairs(rng, 120, 1.5)
        verdicts = judge_of(in_pairs(rng, 48, 1.5), 0.1)(new.footage)
        classes, right = verdicts.shares[:, :-1], verdicts.best == new.label
        found.append(
            [right.mean(), (classes.max(1) / classes.sum(1)).mean(), (verdicts.label < 0).mean()]
        )
    accuracy, confidence, rejected = np.mean(found, 0)
    assert 0.6 < accuracy < 0.95
    assert confidence == pytest.approx(accuracy, abs=0.1)
    assert rejected == pytest.approx(0.1, abs=0.05)


def test_classes_with_one_example_are_never_vouched_for():
    rng, labels = np.random.default_rng(0), np.r_[[0] * 5, 1:5]
    judge = judge_of(made_up(rng, labels, np.arange(9), 4))
    assert (judge.trust.balanced_accuracy, judge.trust.untested) == (None, tuple("bcde"))
    assert judge.trust.interval == pytest.approx((100 * 0.4003 / 5, 100), abs=0.01)
    assert "100% (chance is 20%), because some classes cannot be tested" in judge.notes()[0]
    assert judge(made_up(rng, np.arange(40) % 5, np.arange(40), 4).footage).review.all()


def test_one_untested_class_among_many_flags_only_what_may_be_of_it():
    rng, labels = np.random.default_rng(0), np.r_[np.arange(35) % 7, 7]
    new = made_up(rng, np.arange(80) % 8, np.arange(80), 5)
    verdicts = judge_of(made_up(rng, labels, np.arange(36), 5))(new.footage)
    assert verdicts.review[(new.label == 7) | (verdicts.label < 0)].all()
    assert verdicts.review[new.label < 7].mean() < 0.7


def test_the_interval_is_wilsons_and_counts_sources():
    assert wilson_interval(0.8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    label = np.arange(20) // 10
    trust = trust_of("ab", label, np.arange(20) // 2, np.eye(2)[label], 0.05)
    assert trust.interval == pytest.approx((57.17, 100), abs=0.01)  # n / (n + 1.96²), n = 10 / 1.95


def test_the_interval_covers_the_accuracy_on_new_clips():
    def clips(rng, labels):
        return 1 + 1.8 * np.eye(3, 8)[labels] + rng.normal(size=(len(labels), 8))

    labels, new, covered = np.arange(60) % 3, np.arange(900) % 3, []
    for rng in map(np.random.default_rng, range(150)):
        fitted = Classifier("fusion-visual").fit(clips(rng, labels), labels)
        low, high = trust_of("abc", labels, np.arange(60), fitted.left_out_proba_, 0).interval
        covered.append(low <= 100 * fitted.score(clips(rng, new), new) <= high)
    assert 0.92 <= np.mean(covered) <= 0.98


def acted(rng, labels, scene):
    """One camera's clips: the classes differ only in what changes."""
    wave = np.sin(np.linspace(0, 2 * np.pi, 8, endpoint=False))[:, None]
    frames = 2 * np.eye(32)[scene] + 0.7 * wave * np.eye(32)[labels][:, None]
    frames += 0.04 * rng.normal(size=frames.shape) + 0.03 * rng.normal(size=(len(labels), 1, 32))
    return Examples(frames.astype("f2"), np.zeros((len(labels), 8)), labels, np.arange(len(labels)))


@pytest.mark.parametrize("classes", [1, 2])
def test_another_camera_is_judged_by_what_changes_and_is_flagged(classes):
    rng = np.random.default_rng(0)
    judge = judge_of(acted(rng, np.arange(6 * classes) % classes, scene=30))
    same, other = (acted(rng, np.arange(30) % classes, scene) for scene in (30, 31))
    assert judge(same.footage).unfamiliar.mean() < 0.2
    verdicts = judge(other.footage)
    assert (verdicts.unfamiliar & verdicts.review).all()
    assert (verdicts.label == other.label).mean() > 0.8
    assert (judge(acted(rng, np.full(30, 5), 31).footage).label == -1).all()
