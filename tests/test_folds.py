import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lowshot import LowshotError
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
    for draw in {fold.draw for fold in folds}:
        tests = [fold.test for fold in folds if fold.draw == draw]
        assert sorted(np.concatenate(tests)) == list(range(len(clips)))
    for fold in folds:
        examples, held_out = with_validation(pool, fold, shots)
        assert all((pool.label[rows] == c).all() for c, rows in enumerate(examples))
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
    assert {tuple(fold.test) for fold in draw_folds(pool, FoldParams(seeds=[0, 1]))} == {(1, 2)}


@pytest.mark.parametrize(
    ("count", "official", "seeds", "draws"),
    [(5, False, 1, 1), (2, False, 1, 3), (2, False, 3, 1), (5, True, 1, 5), (5, True, 2, 3)],
)
def test_examples_are_drawn_again_only_where_the_folds_are_too_few(count, official, seeds, draws):
    sides = [n < 60 for n in range(100)] if official else []
    pool = Pool(list("ab" * 50), [str(n) for n in range(100)], "", sides)
    folds = list(draw_folds(pool, FoldParams(count=count, seeds=list(range(seeds)))))
    assert {fold.draw for fold in folds} == set(range(draws))
    assert len({tuple(fold.examples[0][:5]) for fold in folds}) == len(folds)
