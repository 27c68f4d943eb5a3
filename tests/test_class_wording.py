"""Grammatical class names, and matching classes to their descriptions."""

import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lowshot import LowshotError
from lowshot.datasets.descriptions import descriptions_path, read_descriptions
from lowshot.datasets.inflection import ing_forms
from lowshot.datasets.names import readable
from lowshot.datasets.public.classes import class_sizes

VERBS = {
    "catch": "catching",
    "Fall": "falling",
    "fight": "fighting",
    "punch": "punching",
    "sit": "sitting",
    "swing": "swinging",
    "golf": "golfing",
    "loiter": "loitering",
    "brush_hair": "brushing hair",
    "ApplyEyeMakeup": "applying eye makeup",
    "climb_stairs": "climbing stairs",
    "shoot_bow": "shooting bow",
    "shake-hands": "shaking hands",
    "lie down": "lying down",
    "standup": "standing up",
    "water the plants": "watering the plants",
    "sit and stand": "sitting and standing",
    "03_fall": "03 falling",
    "not_fall": "not falling",
}
NOT_VERBS = [
    *("archery", "BaseballPitch", "HammerThrow", "CleanAndJerk", "fire alarm", "smoke_alarm"),
    *("pullup", "pull-up", "PushUps", "hand-shake", "dog", "fire", "none", "background", "empty"),
    *("running", "SkateBoarding", "drop kicking", "playing guitar"),
    *("laufen", "fall ins Wasser", "pour déjeuner", "caída", "跌倒", "--", "7"),
]


def test_verbs_are_inflected_and_other_names_are_left_alone(cache):
    assert ing_forms(VERBS) == VERBS
    assert ing_forms(NOT_VERBS) == {name: readable(name) for name in NOT_VERBS}


@settings(
    derandomize=True,
    max_examples=40,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.sampled_from(["fall", "and", "up", "not", "-", "2", "é"]) | st.text(max_size=4)))
def test_a_name_is_worded_alike_whatever_the_other_classes(cache, words):
    name = " ".join(words)
    assert ing_forms([name])[name] == ing_forms(["catch", name, "laufen"])[name]


def test_a_repeated_run_does_not_load_the_dictionary_and_survives_damage(cache, monkeypatch):
    ing_forms(["catch"])
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "lemminflect", None)
        assert ing_forms(["catch"]) == {"catch": "catching"}
    (memo,) = (cache / "words").iterdir()
    memo.write_text("{")
    assert ing_forms(["catch"]) == {"catch": "catching"}


@pytest.mark.parametrize("dataset", ["hmdb51", "ucf101", "kinetics100"])
def test_shipped_descriptions_cover_their_dataset_and_say_who_wrote_them(dataset):
    described = read_descriptions(dataset, class_sizes(dataset))
    assert {len(sentences) for sentences in described.values()} == {2}
    assert descriptions_path(dataset).read_text().startswith("Model-written")


def test_a_subset_in_other_spellings_matches_without_a_message(cache, capsys):
    names = {"BrushHair": "brush_hair", "Pull-Ups": "pullup", "shaking hands": "shake_hands"}
    theirs = read_descriptions("hmdb51", names.values())
    assert read_descriptions("hmdb51", names) == {a: theirs[b] for a, b in names.items()}
    assert not capsys.readouterr().err
    assert read_descriptions("hmdb51", ["run", "none"], ["none"])["none"] == []
    with pytest.raises(LowshotError, match="'hmdb51' has no description of the classes none"):
        read_descriptions("hmdb51", ["run", "none"])
    with pytest.raises(LowshotError, match=r"'hmdb' are not a file.*hmdb51, ucf101"):
        read_descriptions("hmdb", ["run"])


def test_a_spelling_that_fits_two_classes_fits_neither(cache, tmp_path):
    (path := tmp_path / "about.csv").write_text("label,description\nwave,A hand\n")
    with pytest.raises(LowshotError, match="no description of the classes waves, waving"):
        read_descriptions(str(path), ["waves", "waving"])
    with pytest.raises(LowshotError, match="no description of the classes waves"):
        read_descriptions(str(path), ["wave", "waves"])
