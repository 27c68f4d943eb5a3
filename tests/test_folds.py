import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lowshot import LowshotError
from lowshot.evaluation.intervals import over_groups
from lowshot.splits.episodes import Pool
from lowshot.splits.folds import FoldParams, draw_folds, usable_shots, with_validation


@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.sampled_from("0123456789")), min_size=4, max_size=60
    ),
    st.integers(2, 6),
    st.sampled_from([1, 2, "all"]),
)
def test_each_clip_is_tested_once_and_no_group_is_on_two_sides(clips, count, shots):
    pool = Pool(*zip(*clips, strict=True), "")
    folds = list(draw_folds(pool, FoldParams(count=count)))
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(clips)))
    for fold in folds:
        examples, held_out = with_validation(pool, fold, shots)
        assert all((pool.label[own] == c).all() for c, own in enumerate(examples))
        groups = [set(pool.group[rows]) for rows in (np.concatenate(examples), held_out, fold.test)]
        assert sum(map(len, groups)) == len(set().union(*groups))
        assert shots == "all" or len(held_out) <= shots * len(examples)


def test_folds_are_even_and_shots_are_lowered_with_a_note():
    pool = Pool(list("ab" * 10), [str(n) for n in range(20)], "")
    folds = list(draw_folds(pool, FoldParams()))
    assert [np.bincount(pool.label[fold.test]).tolist() for fold in folds] == [[2, 2]] * 5
    shots, note = usable_shots(pool, folds, ["all", 9, 8])
    assert (shots, note[:35]) == ([8, "all"], "The smallest class has 8 examples i")
    lonely = Pool(list("aabb"), list("0122"), "")
    with pytest.raises(LowshotError, match="the classes b have no examples left"):
        usable_shots(lonely, list(draw_folds(lonely, FoldParams())), [1])


def test_an_official_split_is_followed():
    pool = Pool(list("aabb"), list("0123"), "", [True, False, False, True])
    assert [fold.test.tolist() for fold in draw_folds(pool, FoldParams(seeds=[0, 1]))] == [
        [1, 2]
    ] * 2


def test_the_interval_covers_the_mean_over_new_groups():
    labels, groups, found = np.arange(120) // 20, np.arange(120) // 4, []
    for rng in map(np.random.default_rng, range(400)):
        right = rng.random((1, 120)) < rng.beta(2, 1, 30)[groups]
        found.append(over_groups(right, labels, groups))
    assert 0.92 < np.mean([abs(own.mean - 200 / 3) < own.ci95 for own in found]) < 0.98
