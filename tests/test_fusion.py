"""The fusion heads: their formulas against plain loops, and what they must withstand."""

import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power
from scipy.special import logsumexp

import lowshot
from lowshot.encoders.catalog import CATALOG
from lowshot.encoders.flow import GRID, still_vector
from lowshot.heads import frame_pairs
from lowshot.heads.base import Inputs, Stream
from lowshot.heads.fusion import head as fusion_head
from lowshot.heads.fusion import process, transductive
from lowshot.heads.fusion.cues import KINDS, describe_cues
from lowshot.heads.fusion.examples import Examples
from lowshot.heads.fusion.regression import Regression
from lowshot.heads.lookup import make_head
from lowshot.splits.episodes import Episodes

DIM = 32


def clips(labels, noise=1.0, frames=4, seed=1):
    """Frames around a centre for each class. The centres are the same for every seed."""
    centres = np.random.default_rng(0).normal(size=(50, DIM))
    rng = np.random.default_rng(seed)
    means = centres[labels] + noise * rng.normal(size=(len(labels), DIM))
    return (means[:, None] + 0.3 * rng.normal(size=(len(labels), frames, DIM))).astype(np.float32)


def flow(directions, seed=1):
    """A patch that moves in each (right, down) direction, at its own place and speed."""
    rng = np.random.default_rng(seed)
    fields = rng.normal(0, 0.02, (len(directions), 4, GRID, GRID, 2))
    for field, direction in zip(fields, directions, strict=True):
        top, left = rng.integers(1, 10, 2)
        field[:, top : top + 5, left : left + 3] += rng.uniform(0.5, 3) * np.array(direction)
    return as_rows(fields)


def as_rows(fields):
    rows = np.tile(still_vector(), (*fields.shape[:2], 1))
    rows[..., :-1] = fields.reshape(*fields.shape[:2], -1)
    return rows


def similarity(cue, values, kind="visual"):
    described = describe_cues(Stream(values, kind))[cue][None]
    return KINDS[cue].compare(described, described)[0]


def accuracy(streams, labels, method="fusion-visual", **more):
    sizes = {"way": len(set(labels)), "shot": 5, "queries": 3, "episodes": 30, **more}
    return lowshot.evaluate(streams, method, labels=labels, **sizes).accuracy


def test_the_change_cue_is_the_cosine_of_covariances_to_a_power():
    frames = np.random.default_rng(0).normal(size=(3, 6, 4)).astype(np.float32)
    unit_frames = frames / np.linalg.norm(frames, axis=2, keepdims=True)
    powers = np.array([fractional_matrix_power(np.cov(x.T), 0.4).ravel() for x in unit_frames])
    powers /= np.linalg.norm(powers, axis=1, keepdims=True)
    np.testing.assert_allclose(similarity("change", frames), powers @ powers.T, atol=0.01)


def test_only_the_time_cue_sees_the_order_of_frames():
    frames = clips([0], frames=8)
    both = np.concatenate([frames, frames[:, ::-1]])
    assert similarity("change", both)[0, 1] == pytest.approx(1, abs=0.01)
    ramp = np.linspace(0, 3, 8, dtype=np.float32)[:, None] * clips([1], frames=1)
    assert (
        similarity("time", np.concatenate([frames + ramp, (frames + ramp)[:, ::-1]]))[0, 1] < -0.5
    )


def test_flow_histograms_ignore_mirroring_place_and_speed_but_not_direction():
    fields = np.zeros((5, 4, GRID, GRID, 2), np.float32)
    fields[0, :, 2:5, 3:6], fields[0, :, 5:8, 4:7] = (1, -1), (0, -1)
    fields[1] = fields[0, :, :, ::-1] * (-1, 1)
    fields[2] = 3 * np.roll(fields[0], (5, 4), (1, 2))
    fields[3] = -fields[0]
    to_first = similarity("histograms", as_rows(fields), "flow")[0]
    assert to_first[:2] == pytest.approx(1, abs=1e-4)
    assert to_first[2] > 0.95
    assert to_first[3:].max() < 0.4  # reversed, and still


@pytest.mark.parametrize("episodes", [1, 2])
def test_left_out_predictions_equal_those_of_a_refit_without_the_group(episodes):
    rng, groups = np.random.default_rng(0), np.array([0, 0, 1, 2, 0, 3, 3, 4, 1, 5, 6, 7])
    points = rng.normal(size=(12, 5))
    kernel = (points @ points.T / 5).astype(np.float32)
    examples = Examples.of(np.tile(np.arange(12).reshape(3, 4), (episodes, 1, 1)), groups)
    solution = Regression(examples, 1.0, None).solve(
        np.tile(kernel, (episodes, 1, 1)), np.full(episodes, 0.29)
    )
    covariance, targets = kernel + 1 + 0.3 * np.eye(12), np.eye(3).repeat(4, 0)
    expected = np.empty((12, 3))
    for group in set(groups):
        out, kept = groups == group, groups != group
        solved = np.linalg.solve(covariance[kept][:, kept], targets[kept])
        expected[out] = covariance[out][:, kept] @ solved
    coefficients = np.linalg.solve(covariance, targets)
    scale = solution.coefficients[0, 0, 0] / coefficients[0, 0]
    np.testing.assert_allclose(solution.coefficients[-1] / scale, coefficients, atol=1e-3)
    np.testing.assert_allclose(solution.by_examples[-1] / scale, expected, atol=1e-3)


def test_copies_in_one_source_group_do_not_vouch_for_each_other():
    copies = np.arange(24).repeat(2)
    frames, labels = clips(np.arange(24))[copies], copies % 2

    def right(groups):
        model = lowshot.Classifier().fit(frames, labels, groups)
        return (model.left_out_proba_.argmax(1) == labels).mean()

    assert right(None) > 0.95
    assert right(copies) < 0.7


@pytest.mark.parametrize("directions", [[(0, 1), (0, -1)], [(1, 0), (-1, 0)]])
def test_flow_decides_where_appearance_says_nothing(directions):
    labels = np.arange(2).repeat(15)
    streams = {"frames": clips(0 * labels), "flow": flow(np.array(directions)[labels])}
    assert accuracy(streams, labels) > 90
    assert accuracy(streams, labels, options={"flow": 0}) < 70
    assert accuracy(streams, labels, options={"motion": 0}) < 70


def test_weighing_finds_the_stream_that_tells_the_classes_apart(monkeypatch):
    labels = np.arange(4).repeat(15)
    streams = {f"noise {n}": clips(0 * labels, 3, seed=n + 2) for n in range(4)}
    streams["useful"] = clips(labels, 0.3) + 3
    weighed = accuracy(streams, labels)
    monkeypatch.setattr("lowshot.heads.fusion.weighing._ROUNDS", 0)
    assert weighed > accuracy(streams, labels) + 10


def test_text_counts_only_as_far_as_the_examples_bear_it_out():
    labels = np.arange(5).repeat(12)
    frames, centres = clips(labels, 1.6), clips(np.arange(5), 0, 50).mean(1)
    without = accuracy(frames, labels)
    assert accuracy(frames, labels, "fusion", class_text=dict(enumerate(centres))) > without + 3
    wrong = dict(enumerate(np.roll(centres, 1, 0)))
    assert accuracy(frames, labels, "fusion", class_text=wrong) > without - 2
    assert accuracy(frames, labels, "fusion", class_text=wrong, shot=0) < 20


@pytest.mark.parametrize("noise", [1.3, 2.5])
def test_scores_are_log_probabilities_that_come_true(noise):
    labels = np.arange(10).repeat(30)
    found = lowshot.evaluate(
        clips(labels, noise), "fusion-visual", labels=labels, shot=5, queries=3, episodes=100
    )
    np.testing.assert_allclose(logsumexp(found.scores, -1), 0, atol=1e-4)
    assert 100 * np.exp(found.scores.max(-1)).mean() == pytest.approx(found.accuracy, abs=8)


@pytest.mark.parametrize("frames", [1, 4])
def test_a_class_with_many_examples_does_not_swamp_the_others(frames):
    labels, tested = np.repeat([0, 1, 2], [80, 2, 1]), np.arange(3).repeat(30)
    model = lowshot.Classifier().fit(clips(labels, 1.0, frames), labels)
    right = model.predict(clips(tested, 1.0, frames, seed=2)) == tested
    assert right.reshape(3, -1).mean(1).min() > 0.6


def test_a_clip_that_lacks_a_stream_is_scored_by_the_others():
    labels = np.arange(3).repeat(8)
    first, second = clips(labels, 0.5), clips(labels + 5, 0.5, seed=2)
    first[::4], second[1::4] = np.nan, np.nan
    model = lowshot.Classifier().fit({"a": first, "b": second}, labels)
    new = clips(labels, 0.5, seed=3), clips(labels + 5, 0.5, seed=4)
    for streams in ({"a": new[0], "b": np.nan * second}, {"a": np.nan * first, "b": new[1]}):
        assert (model.predict(streams) == labels).all()


@pytest.mark.parametrize("method", ["fusion-visual", "fusion-visual-transductive"])
@pytest.mark.parametrize("labels", [[0], [0, 0, 0], [0, 1], [0, 0, 1]])
def test_still_identical_clips_and_single_examples_give_finite_scores(method, labels):
    streams = {
        "frames": np.ones((len(labels), 4, DIM)),
        "flow": np.tile(still_vector(), (len(labels), 4, 1)),
    }
    shares = lowshot.Classifier(method).fit(streams, labels).predict_proba(streams)
    np.testing.assert_allclose(shares.sum(1), 1)


def test_scoring_again_does_not_fit_again(monkeypatch):
    labels = np.arange(30).repeat(3)
    model = lowshot.Classifier().fit(clips(labels, 0.5), labels)
    monkeypatch.delattr(process.Process, "fit")
    monkeypatch.setattr(process, "_PAIRS_AT_ONCE", 1000)
    assert (model.predict(clips(labels, 0.5, seed=2)) == labels).mean() > 0.95
    assert (model.left_out_proba_.argmax(1) == labels).mean() > 0.95


def test_beyond_the_limit_the_largest_classes_are_cut_with_a_message(monkeypatch, capsys):
    monkeypatch.setattr(fusion_head, "MAX_EXAMPLES", 12)
    labels = np.repeat([0, 1, 2], [20, 20, 2])
    model = lowshot.Classifier().fit(clips(labels, 0.5), labels)
    assert "the first 5 " in capsys.readouterr().err
    assert np.isfinite(model.left_out_proba_).all(1).sum() == 12
    assert (model.predict(clips(labels, 0.5, seed=2)) == labels).all()


def test_the_vocabulary_is_used_for_its_own_encoder_only():
    frames = np.random.default_rng(0).normal(size=(2, 3, 768)).astype(np.float32)
    assert "actions" in describe_cues(Stream(frames, text_space=CATALOG["siglip2"].revision))
    assert "actions" not in describe_cues(Stream(frames, text_space=CATALOG["vit"].revision))


def test_weights_of_version_1_are_factors_on_the_options():
    head, labels = make_head("fusion-learned"), np.arange(2).repeat(3)
    inputs = Inputs(head.describe(clips(labels, 2)), clips([0, 1], 3).mean(1))
    episode = Episodes(np.array([[0, 1]]), np.array([[[0, 1], [3, 4]]]), np.array([[2, 5]]))
    factors = {"appearance": 2.0, "motion": 0.25, "text": 0.5}
    old = {name: np.array([factor, 0.4], np.float32) for name, factor in factors.items()}
    got, expected, default = (
        scoring.scorer(inputs, weights, zero_shot=False)(episode)
        for scoring, weights in ((head, old), (make_head("fusion", factors), {}), (head, {}))
    )
    np.testing.assert_allclose(got, expected)
    assert not np.allclose(got, default, atol=1e-3)


def test_a_prior_learned_on_base_classes_helps_at_one_shot():
    labels = np.arange(30).repeat(6)
    streams = {"frames": clips(labels, 1.0), "flow": flow(clips(0 * labels)[:, 0, :2])}
    train = {"epochs": 20, "episodes_per_epoch": 8, "validation_episodes": 20}
    sizes = {"way": 5, "shot": 1, "episodes": 100, "base_classes": range(25), "train": train}
    fixed, learned = (accuracy(streams, labels, m, **sizes) for m in ("fusion", "fusion-learned"))
    assert learned > fixed + 3


@pytest.mark.parametrize("large", [False, True])
def test_unlabelled_clips_help_though_classes_are_unequal_and_some_clips_have_none(
    large, monkeypatch
):
    if large:
        monkeypatch.setattr(transductive, "_LANDMARKS", 60)
        monkeypatch.setattr(transductive, "_TOGETHER", 150)
    labels = np.repeat(np.arange(8), [80, 40, 20, 8, 8, 20, 20, 20])
    examples, queries = clips(np.arange(5), 1.4, 1), clips(labels, 1.4, 1, seed=2)
    inductive, together = (
        (lowshot.Classifier(method).fit(examples, range(5)).predict(queries) == labels)[labels < 5]
        for method in ("fusion-visual", "fusion-visual-transductive")
    )
    assert together.mean() > inductive.mean() + 0.1


@pytest.mark.parametrize("episodes", [1, 3, 40])
@pytest.mark.parametrize(("speedup", "at_once"), [(0, 256), (0, 4), (1000, 256)])
def test_every_way_of_comparing_clips_gives_the_same_pairs(monkeypatch, episodes, speedup, at_once):
    for name, value in {"_TABLE_SPEEDUP": speedup, "_CLIPS_AT_ONCE": at_once, "_BLOCK": 2}.items():
        monkeypatch.setattr(frame_pairs, name, value)
    rng = np.random.default_rng(0)
    values = rng.normal(size=(50, 3)).astype(np.float32)
    pairs = frame_pairs.ClipPairs(values, KINDS["mean"].compare)
    rows, others = rng.integers(50, size=(episodes, 19)), rng.integers(50, size=(episodes, 5))
    for columns in (rows, others):
        expected = np.einsum("emd,end->emn", values[rows], values[columns])
        np.testing.assert_allclose(pairs(rows, columns), expected, atol=1e-5)


@pytest.mark.parametrize("count", [100, 8_000, 80_000])
def test_the_pairs_that_are_compared_do_not_grow_with_the_dataset(count):
    compared = []

    def compare(a, b):
        compared.append(len(a) * a.shape[1] * b.shape[1])
        return KINDS["mean"].compare(a, b)

    rows = np.random.default_rng(0).integers(count, size=(300, 25))
    frame_pairs.ClipPairs(np.ones((count, 2)), compare)(rows, rows[:, :15])
    assert sum(compared) <= 2 * 300 * 25 * 15


def test_a_huge_factor_on_many_copies_of_a_clip_still_gives_answers():
    labels = np.arange(2).repeat(150)
    frames = clips([0, 1], frames=1)[labels]
    model = lowshot.Classifier(options={"appearance": 1e7}).fit(frames, labels)
    assert (model.predict(frames) == labels).all()


def test_pose_is_a_stream_like_any_other():
    rng, labels = np.random.default_rng(0), np.arange(2).repeat(10)
    joints = rng.uniform(100, 300, (25, 2)) + rng.normal(0, 2, (20, 8, 25, 2))
    joints[labels == 1, :, 4, 1] += 80 * np.sin(np.arange(8))  # One class waves a hand.
    pose = np.concatenate([joints, np.ones((20, 8, 25, 1))], -1).reshape(20, 8, 75)
    assert accuracy({"frames": clips(0 * labels), "pose": pose}, labels) > 90
