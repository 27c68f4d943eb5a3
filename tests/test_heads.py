from dataclasses import replace

import numpy as np
import pytest
import torch

from lowshot.evaluation.suitability import shots_taken
from lowshot.heads import similarity
from lowshot.heads.base import Inputs, Labelled, Lesson, Wordings, predict
from lowshot.heads.lookup import head_named, make_head
from lowshot.heads.registry import HEADS
from lowshot.heads.scoring import scores_of
from lowshot.splits.episodes import Episodes, Pool, draw_episodes
from lowshot.training.loop import train
from lowshot.training.params import TrainParams

FRAMES, DIM = 4, 96
ALL = {name: make_head(name) for name in HEADS}


def made_up(head, classes, seed, shot, count=100, noise=0.3):
    """Classes differ in 6 directions, which their text gives. 10 others are noise."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(classes, 16)) * (np.arange(16) < 6)
    labels = np.repeat(range(classes), 12)
    scale = np.where(np.arange(16) < 6, 0.2, noise)
    frames = (centres[labels] + scale * rng.normal(size=(len(labels), 16)))[:, None]
    frames, centres = np.tile(frames, DIM // 16), np.tile(centres, DIM // 16)
    frames = frames + 0.1 * rng.normal(size=(len(labels), FRAMES, DIM))
    pool = Pool([f"{c:02d}" for c in labels], [str(n) for n in range(len(labels))], "")
    episodes = draw_episodes(pool, 5, shot, 5, count, "disjoint", [seed])
    centres = centres.astype(np.float32)
    wordings = Wordings(centres[:, None], np.ones((classes, 1), bool), np.arange(classes))
    inputs = Inputs(head.describe(frames.astype(np.float32)), centres, None, wordings)
    return Labelled(inputs, episodes, pool.answers(episodes), labels)


def fitted_scorer(head, shot, epochs=20, **data):
    weights = {}
    if head.trains:
        params = TrainParams(epochs=epochs, episodes_per_epoch=20)
        base = made_up(head, 60, 0, shot, 20 * epochs, **data)
        held_out = made_up(head, 10, 1, shot, **data)
        weights = head.fit(Lesson(base, held_out, not shot, params, 0, lambda _: None)).weights
    test = made_up(head, 15, 2, shot, **data)
    return head.scorer(test.inputs, weights, zero_shot=not shot), test


@pytest.mark.parametrize(
    ("name", "shot"),
    [
        (n, s)
        for n, head in ALL.items()
        for s in shots_taken(head, "episodes", (0, 2))
        if "episodes" in head.scope.protocols and not head.transductive
    ],
)
def test_every_head_learns_and_scores_each_query_alone(name, shot):
    scorer, test = fitted_scorer(head_named(name)(), shot)
    episodes = test.episodes
    assert (predict(scorer, episodes) == test.answers).mean() > 0.5
    scores = scorer(episodes)
    # Neither the order of the classes, the other queries nor the batch may matter.
    other = Episodes(
        episodes.classes[:9, ::-1].copy(),
        episodes.support[:9, ::-1].copy(),
        episodes.query[:9, 7:3:-1].copy(),
    )
    np.testing.assert_allclose(scorer(other), scores[:9, 7:3:-1, ::-1], rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize(
    "name", [n for n, h in ALL.items() if h.scope.reads_support and len(h.scope.protocols) == 2]
)
def test_padding_and_the_size_of_the_data_change_no_score(name, large, monkeypatch):
    scorer, test = fitted_scorer(head := head_named(name)(), 3)
    episodes = test.episodes[:6]
    expected = scorer(episodes.with_shot(2))
    if large:
        monkeypatch.setattr(similarity, "_GRAM_UP_TO", 0)
        monkeypatch.setattr("lowshot.heads.frame_pairs._TABLE_SPEEDUP", 0)
        monkeypatch.setattr("lowshot.heads.scoring._AT_ONCE", 200)
    support = np.pad(
        episodes.support[..., :2], ((0, 0), (0, 0), (0, 1 + 20 * large)), constant_values=-1
    )
    got = head.scorer(test.inputs, {}, zero_shot=False)(replace(episodes, support=support))
    np.testing.assert_allclose(
        got, expected, rtol=2e-3, atol=2e-2 if name.startswith(("fusion", "cross")) else 1e-4
    )


def test_a_clip_without_a_pose_is_no_example_and_gets_no_answer():
    scorer = head_named("prototypes")().scorer(
        Inputs(np.eye(6, dtype="f4")[[0, 1, 2, 3, 1, 3]]), {}, zero_shot=False
    )
    episode = Episodes(np.array([[0, 1]]), np.array([[[0, 1], [2, 3]]]), np.array([[4, 5]]))
    assert scores_of(scorer, episode, np.arange(6) == 0)[0, 0].tolist() == [1, 0]
    assert predict(scorer, episode, np.arange(6) == 5).tolist() == [[0, -1]]
    assert predict(scorer, episode, np.arange(6) < 2).tolist() == [[1, 1]]


@pytest.mark.parametrize("gram_up_to", [0, 4096])
def test_prototypes_match_a_plain_loop(monkeypatch, gram_up_to):
    monkeypatch.setattr(similarity, "_GRAM_UP_TO", gram_up_to)
    scorer, test = fitted_scorer(head_named("prototypes")(), 3)
    x = torch.nn.functional.normalize(torch.from_numpy(test.inputs.visual))
    for scores, support, query in zip(
        scorer(test.episodes), test.episodes.support, test.episodes.query, strict=True
    ):
        expected = torch.cosine_similarity(x[query][:, None], x[support].mean(1)[None], dim=-1)
        np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_training_keeps_the_epoch_that_was_best_on_validation():
    seen, scores = [], iter([50, 80, 70])
    fitted = train(
        lambda episode, _: seen.append(episode) or {"loss": episode},
        lambda: next(scores),
        lambda: {"steps": len(seen)},
        3,
        2,
        lambda _: None,
    )
    assert (fitted.best_epoch, fitted.weights) == (2, {"steps": 4})
    assert [point["loss"] for point in fitted.curve] == [0.5, 2.5, 4.5]
