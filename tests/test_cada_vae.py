"""CADA-VAE and SS-CADA-VAE, with the balanced settings and with the paper's."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.linalg import fractional_matrix_power, sqrtm
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize
from torch.distributions import Independent, Normal, kl_divergence

from lowshot.heads.base import Inputs, Labelled, Lesson, predict
from lowshot.heads.cada_vae import gaussians
from lowshot.heads.cada_vae.fitting import CadaModel
from lowshot.heads.cada_vae.gaussians import Gaussian
from lowshot.heads.cada_vae.options import SsCadaOptions
from lowshot.heads.cada_vae.scoring import encode
from lowshot.heads.cada_vae.start import linear_start
from lowshot.heads.lookup import make_head
from lowshot.splits.episodes import Episodes, Pool, draw_episodes
from lowshot.training.loop import ramp
from lowshot.training.params import TrainParams


def made_up(classes, seed, shot=1, *, scale=1.0, copies=6, episodes=100):
    """Classes differ in 6 directions, which their text gives. 10 others are loud noise."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(classes, 16)) * (np.arange(16) < 6)
    labels = np.repeat(range(classes), 12)
    noise = np.where(np.arange(16) < 6, 0.2, 2) * rng.normal(size=(len(labels), 16))
    visual, text = (
        scale * np.tile(x, copies).astype("f4") for x in (centres[labels] + noise, centres)
    )
    pool = Pool([f"{c:02d}" for c in labels], [str(n) for n in range(len(labels))], "")
    drawn = draw_episodes(pool, 5, shot, 5, episodes, "disjoint", [seed])
    return Labelled(Inputs(visual, text), drawn, pool.answers(drawn), labels)


def trained(options, epochs=2, **data):
    head = make_head("ss-cada-vae", options)
    params = TrainParams(epochs=epochs, episodes_per_epoch=20)
    base, held_out = made_up(60, 0, episodes=20 * epochs, **data), made_up(10, 1, **data)
    return head, head.fit(Lesson(base, held_out, False, params, 0, lambda _: None))


def accuracy(head, weights, shot=1):
    test = made_up(15, 2, shot)
    scorer = head.scorer(test.inputs, weights, zero_shot=not shot)
    return (predict(scorer, test.episodes) == test.answers).mean()


def random_gaussian(*shape):
    return Gaussian(
        torch.randn(shape, dtype=torch.float64), torch.randn(shape, dtype=torch.float64)
    )


def as_normal(g):
    return Independent(Normal(g.mean, (g.log_var / 2).exp()), 1)


def test_divergences_match_torch_distributions():
    torch.manual_seed(0)
    query, classes = random_gaussian(2, 7, 4), random_gaussian(2, 3, 4)
    expected = kl_divergence(
        as_normal(query.at(np.s_[:, :, None])), as_normal(classes.at(np.s_[:, None]))
    )
    torch.testing.assert_close(gaussians.kl_divergences(query, classes), expected)
    prior = as_normal(Gaussian(torch.zeros(4), torch.zeros(4)))
    torch.testing.assert_close(gaussians.kl_to_prior(query), kl_divergence(as_normal(query), prior))


def test_wasserstein_matches_the_general_formula_and_has_a_gradient_at_zero():
    torch.manual_seed(0)
    p, q = random_gaussian(5), random_gaussian(5)
    a, b = np.diag(p.log_var.exp()), np.diag(q.log_var.exp())
    squared = (p.mean - q.mean).square().sum() + np.trace(
        a + b - 2 * sqrtm(sqrtm(b) @ a @ sqrtm(b))
    )
    assert gaussians.wasserstein(p, q).item() == pytest.approx(squared.item() ** 0.5)
    p.mean.requires_grad_()
    gaussians.wasserstein(p, p).backward()
    assert p.mean.grad.isfinite().all()


@pytest.mark.parametrize(
    ("variance", "expected"), [("average", 3), ("mean", (2 + 4) / 4), ("moments", 3 + 1)]
)
def test_class_distribution_by_hand(variance, expected):
    support = Gaussian(torch.tensor([[1.0], [3.0]]), torch.tensor([[2.0], [4.0]]).log())
    result = gaussians.class_distribution(support, variance)
    assert (result.mean.item(), result.log_var.exp().item()) == pytest.approx((2, expected))


def test_the_schedules_are_the_papers():
    o = SsCadaOptions()
    alpha = [
        o.alpha * ramp(epoch / 100, o.alpha_start, o.alpha_end) for epoch in (1, 20, 31, 75, 100)
    ]
    beta = [o.beta * ramp(epoch / 100, o.beta_start, o.beta_end) for epoch in (10, 20, 30, 99)]
    assert alpha == pytest.approx([0, 0, 0.3, 1.5, 1.5])
    assert beta == pytest.approx([0, 1.5, 3, 3])


@pytest.mark.parametrize("zero_shot", [False, True])
@pytest.mark.parametrize("settings", ["paper", "balanced"])
def test_the_loss_matches_equation_11_clip_by_clip(monkeypatch, settings, zero_shot):
    monkeypatch.setattr(Gaussian, "sample", lambda g, _: g.mean + 0.5 * (g.log_var / 2).exp())
    rng, clips = np.random.default_rng(0), torch.arange(8).view(2, 4)
    inputs = Inputs(rng.random((8, 10), "f4"), None, rng.random((8, 6), "f4"))
    options = SsCadaOptions(settings=settings, latent=3, text_hidden=7, gamma=0.5)
    model = CadaModel(Labelled(inputs, None, None, np.repeat([0, 1], 4)), options, 0)
    got = sum(model.losses(clips, clips, 2, zero_shot, 1.0).values())

    paper = settings == "paper"
    reduce, dims, gamma = (torch.sum, 1, 0.5) if paper else (torch.mean, 3, 5)
    v, t = (vae.encode(clips.flatten()) for vae in (model.visual, model.text))
    prior, total = as_normal(Gaussian(torch.zeros(3), torch.zeros(3))), 0
    for i in range(8):
        for codes, others, vae in ((v, t, model.visual), (t, v, model.text)):
            for weight, code in ((1, codes.at(i)), (1.5, others.at(i))):
                total += (
                    weight * reduce((vae.decoder(code.sample(None)) - vae.features[i]) ** 2) / 8
                )
            total += 0.25 * kl_divergence(as_normal(codes.at(i)), prior) / dims / 8
        total += 3 * gaussians.wasserstein(v.at(i), t.at(i)) / dims**0.5 / 8
    s = t if zero_shot else v
    classes = [
        Gaussian(s.mean[c[:2]].mean(0), (s.log_var[c[:2]].exp().sum(0) / (4 if paper else 2)).log())
        for c in clips
    ]
    for answer, i in ((0, 2), (0, 3), (1, 6), (1, 7)):
        logits = torch.stack([-kl_divergence(as_normal(v.at(i)), as_normal(c)) for c in classes])
        total -= gamma * (logits / dims).log_softmax(0)[answer] / 4
    torch.testing.assert_close(got, total)


@pytest.mark.parametrize("dim", [5, 40])  # Fewer and more features than clips.
def test_the_linear_start_is_whitening_and_ridge_regression(dim):
    rng, labels = np.random.default_rng(0), np.repeat(range(4), [3, 4, 5, 8])
    visual, text = rng.normal(size=(20, dim)), rng.normal(size=(4, 7))[labels]
    seen, read = linear_start(visual, text, labels, scaling="none", latent=99, seed=0)
    means = np.stack([visual[labels == label].mean(0) for label in labels])
    within = np.cov((visual - means).T)
    metric = fractional_matrix_power(np.eye(dim) + within * dim / np.trace(within), -1)
    np.testing.assert_allclose(seen["projection"] @ seen["projection"].T, metric, atol=1e-5)
    x, y = (
        normalize((a - w["offset"]) @ w["projection"]) for a, w in ((text, read), (visual, seen))
    )
    ridge = Ridge(1, fit_intercept=False).fit(x, y, sample_weight=1 / np.bincount(labels)[labels])
    np.testing.assert_allclose(read["shortcut"], ridge.coef_.T * (dim / 3) ** 0.5, atol=1e-5)


def test_features_and_texts_that_never_vary_give_a_finite_start():
    same = np.ones((4, 3))
    for arrays in linear_start(same, same, np.arange(4), scaling="minmax", latent=2, seed=0):
        assert all(np.isfinite(array).all() for array in arrays.values())


def test_the_balanced_losses_do_not_depend_on_the_scale_of_the_features():
    first, scaled = (trained({}, 1, scale=scale)[1].curve[0] for scale in (1, 1024))
    assert scaled == pytest.approx(first, rel=1e-3)


def test_reconstruction_grows_with_the_feature_size_only_in_the_papers_settings():
    def growth(settings):
        narrow, wide = (trained({"settings": settings}, 1, copies=n)[1].curve[0] for n in (6, 24))
        return wide["cross_alignment"] / narrow["cross_alignment"]

    assert growth("balanced") == pytest.approx(1, abs=0.1)
    assert growth("paper") > 2


@pytest.mark.parametrize("variance", ["average", "mean", "moments"])
def test_a_short_training_beats_prototypes_at_any_shot(variance):
    head, fitted = trained({"class_variance": variance})
    for shot in (1, 5):
        assert accuracy(head, fitted.weights, shot) > accuracy(make_head("prototypes"), {}, shot)
    assert accuracy(head, fitted.weights, 0) > 0.5


def test_clips_learn_their_own_variances_and_texts_share_one():
    weights, inputs = trained({})[1].weights, made_up(5, 2).inputs
    assert encode(inputs.visual, weights, "visual").log_var.std(0).min() > 0
    assert encode(inputs.class_text, weights, "text").log_var.exp().numpy() == pytest.approx(0.1)


def test_supervision_teaches_the_papers_model_to_ignore_noise_and_is_repeatable():
    def result(gamma):
        options = {"settings": "paper", "gamma": gamma, "visual_hidden": 64, "scaling": "none"}
        head, fitted = trained(options, 10)
        return accuracy(head, fitted.weights)

    assert result(30) == result(30) > result(0) + 0.1


@pytest.mark.parametrize("options", [{}, {"class_variance": "moments"}, {"settings": "paper"}])
def test_padding_in_the_support_changes_no_score(options):
    (head, fitted), test = trained(options, 1), made_up(5, 2, 2, episodes=4)
    scorer = head.scorer(test.inputs, fitted.weights, zero_shot=False)
    padded = np.pad(test.episodes.support, ((0, 0), (0, 0), (0, 3)), constant_values=-1)
    expected = scorer(test.episodes)
    np.testing.assert_allclose(scorer(replace(test.episodes, support=padded)), expected, atol=1e-3)
    padded[:, 0] = -1
    assert np.isfinite(scorer(replace(test.episodes, support=padded))).all()


@pytest.mark.parametrize("zero_shot", [False, True])
@pytest.mark.parametrize("variance", [None, "moments"])
def test_a_model_of_version_1_scores_as_it_did(variance, zero_shot):
    """Version 1 wrote the file: a small model, its inputs and its scores."""
    stored = dict(np.load(Path(__file__).with_name("cada_vae_version_1.npz")))
    head = make_head("ss-cada-vae", {"class_variance": variance})
    scorer = head.scorer(Inputs(stored["visual"], stored["text"]), stored, zero_shot=zero_shot)
    got = scorer(Episodes(stored["classes"], stored["support"], stored["query"]))
    np.testing.assert_allclose(got, stored[f"scores/{variance or 'mean'}/{zero_shot:d}"], atol=1e-5)
