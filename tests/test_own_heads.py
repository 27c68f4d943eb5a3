"""Heads of one's own: in a notebook, in the checker, and in scikit-learn."""

from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, cross_val_score

import lowshot
from lowshot import LowshotError
from lowshot.evaluation.dataset import dataset_in
from lowshot.heads.base import Fitted, Head
from lowshot.heads.lookup import make_head
from lowshot.heads.prototypes import Prototypes
from lowshot.heads.registry import HEADS
from lowshot.store.shards import clips_in

SMALL = {"way": 3, "queries": 4, "episodes": 100}
TRAIN = {"epochs": 2, "episodes_per_epoch": 2, "validation_episodes": 5}


@pytest.fixture
def clips():
    rng, y = np.random.default_rng(0), np.arange(12).repeat(10)
    centres = rng.normal(size=(12, 24))
    x = centres[y, None] + 1.2 * rng.normal(size=(120, 1, 24)) + rng.normal(size=(120, 4, 24))
    return x, y, np.arange(120) // 2, dict(enumerate(centres))


class ByPosition(Head):
    def scorer(self, inputs, weights, *, zero_shot):
        def score(episodes):
            count, queries = episodes.query.shape
            answers = np.eye(episodes.way).repeat(queries // episodes.way, 0)
            return np.tile(answers, (count, 1, 1))

        return score


class Dropout(Prototypes):
    def fit(self, lesson):
        noise = sum(torch.nn.functional.dropout(torch.ones(50)) for _ in range(200))
        return {"noise": noise.numpy() + np.random.rand(), "rows": lesson.base.examples()[0]}


def test_a_querys_position_says_nothing_of_its_class(clips):
    assert lowshot.evaluate(clips[0], ByPosition, labels=clips[1], **SMALL).accuracy < 38


def test_training_is_repeatable_sees_all_base_clips_and_leaves_the_generators_alone(clips):
    def weights():
        train = TRAIN | {"seeds": [0, 1, 2]}
        settings = {"labels": clips[1], "base_classes": range(8), "train": train, **SMALL}
        result = lowshot.evaluate(clips[0], Dropout(), **settings)
        assert set(result.per_class) == {"8", "9", "10", "11"}
        assert len(result.fitted[0].weights["rows"]) == 60
        return [fitted.weights["noise"].tolist() for fitted in result.fitted]

    state, first = torch.get_rng_state(), weights()
    assert first == weights()
    assert first[0] != first[1]
    assert torch.equal(state, torch.get_rng_state())


def test_arrays_options_and_text(clips):
    x, y, groups, text = clips
    plain = lowshot.evaluate(x, labels=y, groups=groups, **SMALL)
    assert plain.accuracy == pytest.approx(100 * (plain.scores.argmax(3) == plain.answers).mean())
    pooled = lowshot.evaluate(x.mean(1), Prototypes, labels=y, groups=groups, **SMALL)
    assert pooled.accuracy == plain.accuracy
    settings = {"labels": y, "groups": groups, "class_text": text, **SMALL}
    names = lowshot.evaluate(x, "text", **settings)
    assert names.accuracy > plain.accuracy
    no_cache = lowshot.evaluate(x, "tip-adapter", options={"alpha": 0}, **settings)
    assert no_cache.accuracy == names.accuracy


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": None}, "arrays need `labels`"),
        ({"labels": [1, 2]}, r"labels has the shape \(2,\), but there are 120 clips"),
        ({"features": np.zeros(120)}, r"must be \(clips, frames, dim\)"),
        ({"features": np.full((120, 3), np.inf)}, "clip 0 of `features` holds NaN or infinity"),
        ({"method": "text", "shot": 0}, "text needs text"),
        ({"method": "text", "class_text": {c: np.ones(5) for c in range(12)}}, "share no space"),
        ({"method": "wti", "shot": 0}, "trains on base classes"),
        ({"method": "pose-kernel"}, "cannot take episodes"),
        ({"method": "json:JSONDecoder"}, "not the name of a subclass"),
        ({"method": "nowhere:Head"}, "No module named 'nowhere'"),
        ({"options": {"gama": 1}}, "unknown key 'gama'"),
        ({"base_classes": ["cat"]}, "unknown class 'cat'"),
    ],
)
def test_bad_input_is_named(clips, change, message):
    with pytest.raises(LowshotError, match=message):
        lowshot.evaluate(**{"features": clips[0], "labels": clips[1], **SMALL, **change})


def test_the_classifier_equals_nearest_centroids_under_cross_validation(clips):
    x, y, groups, _ = clips
    unit = x.mean(1) / np.linalg.norm(x.mean(1), axis=1, keepdims=True)
    expected = []
    for train, test in GroupKFold(5).split(x, y, groups):
        centres = np.stack([unit[train][y[train] == c].mean(0) for c in range(12)])
        cosines = unit[test] @ centres.T / np.linalg.norm(centres, axis=1)
        expected.append((cosines.argmax(1) == y[test]).mean())
    model = clone(lowshot.Classifier("prototypes"))
    for given in (x, lowshot.Streams(a=x, b=x), [{"a": clip} for clip in x]):
        found = cross_val_score(
            model, given, y, groups=groups, cv=GroupKFold(5), error_score="raise"
        )
        assert found.tolist() == expected


@pytest.mark.parametrize("method", ["prototypes", "fusion", "text", "wti"])
def test_probabilities_are_calibrated_on_left_out_groups(clips, method):
    x, y, groups, text = clips
    names, taught = np.array(list("lkjihgfedcba"))[y], groups % 5 < 3
    text = {name: text[number] for number, name in enumerate("lkjihgfedcba")}
    options = {"epochs": 1} if method == "wti" else None
    model = lowshot.Classifier(method, options, text).fit(x[taught], names[taught], groups[taught])
    shares, predicted = model.predict_proba(x[~taught]), model.predict(x[~taught])
    assert (model.classes_[shares.argmax(1)] == predicted).all()
    assert shares.sum(1) == pytest.approx(1)
    assert shares.max(1).mean() == pytest.approx((predicted == names[~taught]).mean(), abs=0.2)


def test_an_example_with_no_other_source_of_its_class_is_not_tested(clips):
    x, y, groups, _ = clips
    model = lowshot.Classifier("prototypes").fit(x[:22], y[:22], groups[:22])
    assert np.isnan(model.left_out_proba_).any(1).tolist() == [False] * 20 + [True] * 2


def test_a_clip_that_one_stream_misses_keeps_the_others(clips):
    x, y = clips[:2]
    gappy = np.where(np.arange(120)[:, None, None] % 2, np.nan, x)
    model = lowshot.Classifier("prototypes").fit({"a": x, "b": gappy}, y)
    assert model.score({"a": x[1::2], "b": gappy[1::2]}, y[1::2]) > 0.8
    with pytest.raises(LowshotError, match="missing from every stream"):
        model.predict({"a": gappy, "b": gappy})
    with pytest.raises(LowshotError, match="but the examples' had"):
        model.predict(x)


def faulty(change=None, **members):
    def scorer(self, inputs, weights, *, zero_shot):
        plain = Prototypes().scorer(inputs, {}, zero_shot=False)
        return lambda episodes: change(self, plain, episodes)

    return type("Faulty", (Prototypes,), members | ({"scorer": scorer} if change else {}))


def centred(_, plain, episodes):
    return (scores := plain(episodes)) - scores.mean(1, keepdims=True)


def unpadded(_, plain, episodes):
    return plain(type(episodes)(episodes.classes, episodes.support % 48, episodes.query))


@pytest.mark.parametrize(
    ("head", "message"),
    [
        (faulty(lambda _, plain, e: plain(e).swapaxes(1, 2)), r"must return \(episodes, queries"),
        (faulty(lambda _, plain, e: plain(e) * np.nan), "returned NaN"),
        (faulty(centred), "depend on the other queries"),
        (faulty(unpadded), "the -1 that pads"),
        (ByPosition, "order of the queries"),
        (faulty(fit=lambda *_: {"w": np.random.default_rng().random(3)}), "one seed gave other"),
        (faulty(fit=lambda *_: {"w": torch.ones(3)}), "must be a NumPy array"),
        (faulty(fit=lambda *_: Fitted({}, [{"epoch": 1, "loss": 0}], 1)), "lacks validation"),
        (
            faulty(lambda s, plain, e: s.w * plain(e), fit=lambda s, _: setattr(s, "w", 1) or {}),
            "fit left on the head",
        ),
    ],
)
def test_the_checker_names_the_fault(head, message):
    with pytest.raises(LowshotError, match=message):
        lowshot.check_head(head)


@pytest.mark.parametrize("method", [*HEADS, faulty(centred, transductive=True), Dropout])
def test_sound_heads_pass_the_checker(method):
    quick = {"epochs": 1, "trees": 20}
    options = {k: v for k, v in quick.items() if k in make_head(method).Options.model_fields}
    assert lowshot.check_head(method, options) is None


def test_a_head_that_is_registered_as_version_0_1_described_it_still_works(clips, monkeypatch):
    class Nearest(Head):
        few_shot_reads_text, trains = False, False

        def scorer(self, inputs, weights, *, zero_shot):
            unit = inputs.visual / np.linalg.norm(inputs.visual, axis=1, keepdims=True)

            def score(episodes):
                cosines = np.einsum("eqd,ewsd->eqws", unit[episodes.query], unit[episodes.support])
                return np.where(episodes.support[:, None] < 0, -np.inf, cosines).max(-1)

            return score

    monkeypatch.setitem(HEADS, "nearest", Nearest)
    found = [
        lowshot.evaluate(clips[0], m, labels=clips[1], **SMALL) for m in ("nearest", "prototypes")
    ]
    assert found[0].accuracy == found[1].accuracy


def test_a_joined_file_of_version_1_is_still_compared_with_its_text():
    artifacts = Path(__file__).parent / "stored/1/artifacts"
    text = lowshot.load_features(artifacts / "text/tiny.h5")
    found = []
    for name in ("tiny", "both"):
        file = lowshot.load_features(artifacts / f"features/{name}.h5")
        found.append(dataset_in("", clips_in(file), file, text).inputs(make_head("text")))
    assert len(found[1].streams) == 2
    assert (found[0].aligned.values == found[1].aligned.values).all()
    np.testing.assert_allclose(
        found[1].visual, file.features.astype("f4").mean(1), rtol=0.1, atol=1e-3
    )
