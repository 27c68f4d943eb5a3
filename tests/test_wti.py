"""The second paper's formulas and baselines, against values worked by hand or by plain loops."""

import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax

from lowshot.heads.base import Inputs, Labelled, Lesson, Stream, Wordings, predict
from lowshot.heads.lookup import head_named
from lowshot.heads.similarity import unit
from lowshot.heads.wti.head import Wti
from lowshot.heads.wti.interaction import symmetric_kl, token_wise, weighted
from lowshot.heads.wti.matcher import Matcher
from lowshot.heads.wti.options import WtiOptions
from lowshot.splits.episodes import Episodes
from lowshot.splits.folds import as_episode
from lowshot.training.loop import weights_of
from lowshot.training.params import TrainParams


def test_equation_12_by_hand():
    # The cosines of the words (rows) with the frames are [[1, 0.6, 0], [0, 0.8, -1]].
    frames = torch.tensor([[[2.0, 0], [3, 4], [0, -5]]])
    words = torch.tensor([[[7.0, 0], [0, 0.5]]])
    video = weighted(frames, None, torch.tensor([[1.0, 1, 2]]).log())
    text = weighted(words, None, torch.tensor([[3.0, 1]]).log())
    by_words, by_frames = 0.75 * 1 + 0.25 * 0.8, 0.25 * 1 + 0.25 * 0.8 + 0.5 * 0
    assert token_wise(video, text).item() == pytest.approx((by_words + by_frames) / 2)
    assert token_wise(weighted(frames), weighted(words)).item() == pytest.approx((0.9 + 0.6) / 2)


def test_equations_14_and_15_by_hand():
    # With a temperature of 0.5, these scores give the softmax's terms themselves.
    terms = torch.tensor([[2.0, 1, 1], [4, 3, 1], [1, 1, 6]])
    log = math.log
    by_video = [
        0.5 * log(0.5 / (2 / 4)) + 0.5 * log(0.5 / (1 / 4)),
        0.5 * log(0.5 / (4 / 8)) + 0.5 * log(0.5 / (3 / 8)),
        log(8 / 6),
    ]
    by_text = [
        0.5 * log(0.5 / (2 / 7)) + 0.5 * log(0.5 / (4 / 7)),
        0.5 * log(0.5 / (1 / 5)) + 0.5 * log(0.5 / (3 / 5)),
        log(8 / 6),
    ]
    loss = symmetric_kl(0.5 * terms.log(), torch.tensor([4, 4, 9]), 0.5)
    assert loss.item() == pytest.approx((sum(by_video) + sum(by_text)) / 6)


@given(
    st.integers(0, 1000), st.integers(1, 5), st.sampled_from(["wti", "token-wise", "mean-pooled"])
)
def test_padding_never_changes_a_score(seed, padding, name):
    rng, head = np.random.default_rng(seed), head_named(name)()
    # The text points away from the frames, so that a padding token of zeros would be the nearest.
    frames, tokens = rng.uniform(size=(4, 3, 8)).astype("f2"), -rng.uniform(size=(3, 4, 8))
    mask = np.arange(4) < np.array([[1], [4], [2]])
    inputs = Inputs(frames, wordings=Wordings(tokens, mask, np.arange(3)))
    shapes = weights_of(Matcher(inputs, head.options, head.interaction))
    weights = {key: rng.normal(0, 0.1, own.shape).astype("f4") for key, own in shapes.items()}

    def scores(wordings):
        episode = as_episode([[]] * len(wordings.label), np.arange(4))
        return head.scorer(replace(inputs, wordings=wordings), weights, zero_shot=True)(episode)[0]

    junk = np.hstack([np.where(mask[..., None], tokens, 9), rng.normal(size=(3, padding, 8))])
    together = scores(Wordings(junk, np.pad(mask, ((0, 0), (0, padding))), np.arange(3)))
    for c in range(3):
        alone = Wordings(
            tokens[c, mask[c]][None], np.ones((1, mask[c].sum()), bool), np.zeros(1, int)
        )
        np.testing.assert_allclose(together[:, c], scores(alone)[:, 0], atol=1e-5)


def test_wti_learns_which_frames_matter_from_augmented_views_and_joined_streams():
    rng, labels = np.random.default_rng(0), np.arange(160) % 4
    texts = np.eye(4, 12, dtype="f4")
    # One frame shows the class. Three show another, and are marked by channel 5.
    frames = texts[rng.integers(4, size=160)][:, None].repeat(4, 1) + np.eye(12)[5] * 0.5
    frames[np.arange(160), rng.integers(4, size=160)] = texts[labels]
    frames = frames.astype("f2")
    inputs = Inputs(
        {"frames": Stream(frames), "motion": Stream(np.ones((160, 2, 3), "f2"), text_space="3d")},
        texts,
        None,
        Wordings(texts[:, None], np.ones((4, 1), bool), np.arange(4)),
        [frames[:, ::-1]],
    )
    examples = [np.flatnonzero(labels[:100] == c) for c in range(4)]
    base, held_out, test = (
        Labelled(inputs, as_episode(examples, rows), labels[rows][None], labels[:100])
        for rows in (np.arange(0), np.arange(100, 120), np.arange(120, 160))
    )
    head = Wti(WtiOptions(adapter=0, learning_rate=0.01, epochs=10))
    fitted = head.fit(Lesson(base, held_out, False, TrainParams(), 0, lambda _: None))
    before, after = (
        test.accuracy(head.scorer(inputs, own, zero_shot=True)) for own in ({}, fitted.weights)
    )
    assert before < 50 < 95 < after
    assert (
        head.explain(inputs, fitted.weights, 130, 2)["frame_weights"].argmax()
        == frames[130, :, 5].argmin()
    )


@pytest.fixture
def small():
    rng = np.random.default_rng(0)
    frames = rng.normal(1, 1, (14, 4, 16)).astype("f4")
    texts = rng.normal(size=(3, 16)).astype("f4")
    episode = Episodes(np.array([[2, 0]]), np.arange(10).reshape(1, 2, 5), np.array([[11, 12, 13]]))

    def scores(name):
        head = head_named(name)()
        return head.scorer(Inputs(head.describe(frames), texts), {}, zero_shot=False)(episode)[0]

    return frames, unit(texts[[2, 0]]), scores


def test_the_probe_reaches_the_optimum_that_scipy_finds(small):
    frames, texts, scores = small
    clips = unit(frames.mean(1)).astype(float)
    x, y = np.vstack([clips[:10], texts]), [0] * 5 + [1] * 5 + [0, 1]

    def loss(w):
        logits = x @ (20 * texts.T + w.reshape(16, 2))
        return -log_softmax(logits, 1)[range(12), y].sum() + 0.05 * w @ w / 2

    best = minimize(loss, np.zeros(32), tol=1e-10).x.reshape(16, 2)
    np.testing.assert_allclose(
        scores("cross-modal-probe"), clips[11:] @ (20 * texts.T + best), atol=0.02
    )


def test_tip_adapter_matches_its_formula(small):
    frames, texts, scores = small
    clips, one_hot = unit(frames.mean(1)), np.eye(2).repeat(5, 0)
    expected = 100 * clips[11:] @ texts.T + np.exp(-5.5 * (1 - clips[11:] @ clips[:10].T)) @ one_hot
    np.testing.assert_allclose(scores("tip-adapter"), expected, atol=1e-4)


def every_path(costs):
    paths = (np.cumsum(steps) for steps in product(range(4), *[(0, 1)] * 3))
    return -0.1 * np.log(sum(np.exp(-costs[range(4), p].sum() / 0.1) for p in paths if p[-1] < 4))


@pytest.mark.parametrize(
    ("name", "one_way"), [("bi-mhm", lambda c: c.min(1).mean()), ("otam", every_path)]
)
def test_alignment_matches_plain_loops(small, name, one_way):
    frames, _, scores = small
    costs = 1 - np.einsum("qfd,sgd->qsfg", unit(frames[11:]), unit(frames[:10])).astype(float)
    distances = np.array([[one_way(c) + one_way(c.T) for c in row] for row in costs])
    np.testing.assert_allclose(scores(name), -distances.reshape(3, 2, 5).mean(2), atol=2e-3)


def test_predictions_are_positions_in_the_episode(small):
    _, texts, _ = small
    inputs = Inputs(
        texts[:, None].astype("f2"),
        wordings=Wordings(texts[:, None], np.ones((2, 1), bool), np.arange(2)),
    )
    episode = Episodes(np.array([[1, 0]]), np.zeros((1, 2, 0), int), np.array([[0, 1]]))
    assert predict(Wti().scorer(inputs, {}, zero_shot=True), episode).tolist() == [[1, 0]]
