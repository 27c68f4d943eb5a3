from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from lowshot import LowshotError
from lowshot.datasets.clips import Clip
from lowshot.splits.episodes import Pool, draw_episodes
from lowshot.splits.meta import META_SETS, default_sizes
from lowshot.splits.methods import SplitParams, make_split
from lowshot.splits.plan import EpisodeParams, make_plan


def table(classes, groups, clips, split=lambda c, g: ""):
    cells = product(range(classes), range(groups), range(clips))
    return [
        Clip(f"{c}/{g}/{n}", "", f"c{c}", group=f"{c}/{g}", split=split(c, g)) for c, g, n in cells
    ]


def pool_from(groups_by_class):
    rows = [(f"c{c}", str(g)) for c, groups in enumerate(groups_by_class) for g in groups]
    return Pool(*zip(*rows, strict=True), "the pool")


# Groups 0 to 2 are shared among the classes; the others are each class's own.
pools = st.lists(st.lists(st.integers(0, 9), min_size=8, max_size=16), min_size=2, max_size=5).map(
    lambda classes: pool_from(
        [[g if g < 3 else f"{c}/{g}" for g in own] for c, own in enumerate(classes)]
    )
)


@given(
    pools,
    st.integers(0, 2),
    st.integers(1, 3),
    st.sampled_from(["disjoint", "ignore"]),
    st.integers(0, 9),
)
def test_episodes_are_well_formed(pool, shot, queries, rule, seed):
    own = [pool.group[members] for members in pool.members]
    assume(all(len(set(groups)) >= 6 for groups in own))
    episodes = draw_episodes(pool, 2, shot, queries, 40, rule, [seed])
    assert (pool.label[episodes.support] == episodes.classes[..., None]).all()
    assert (pool.answers(episodes) == np.repeat([0, 1], queries)).all()
    for classes, support, query in zip(
        episodes.classes, episodes.support, episodes.query, strict=True
    ):
        assert len(set(classes)) == 2
        assert len({*support.ravel(), *query}) == 2 * (shot + queries)
        assert rule == "ignore" or not set(pool.group[support].ravel()) & set(pool.group[query])
    assert (draw_episodes(pool, 2, shot, queries, 40, rule, [seed]).query == episodes.query).all()


@given(st.lists(st.integers(1, 5), min_size=1, max_size=6), st.integers(1, 6))
def test_most_queries_matches_trying_every_parting_and_can_be_drawn(sizes, shot):
    groups = np.repeat(range(len(sizes)), sizes)
    pool = pool_from([[f"{c}/{g}" for g in groups] for c in range(5)])
    sides = [np.dot(side, sizes) for side in product([0, 1], repeat=len(sizes))]
    most = max((sum(sizes) - side for side in sides if side >= shot), default=0)
    assert pool.most_queries(shot, "disjoint") == [most] * 5
    if most:
        assert draw_episodes(pool, 5, shot, most, 20, "disjoint", [0]).query.shape == (20, 5 * most)


def test_clips_and_classes_are_drawn_evenly():
    episodes = draw_episodes(
        pool_from([np.repeat(range(10), 2)] * 6), 3, 2, 3, 8000, "disjoint", [0]
    )
    for drawn in (episodes.classes[:, 0], episodes.support[:, :, 0], episodes.query):
        counts = np.bincount(drawn.ravel())
        assert np.abs(counts - counts.mean()).max() < 4.5 * counts.mean() ** 0.5


def test_groups_that_cannot_be_parted_are_reported():
    with pytest.raises(LowshotError, match="cannot be parted into 1 support and 1 query"):
        draw_episodes(pool_from(["ab", "bc", "ca"]), 3, 1, 1, 2, "disjoint", [0])


@given(st.integers(2, 120), st.integers(0, 99))
def test_a_random_split_puts_each_class_in_one_set(count, seed):
    split = make_split(table(count, 1, 2), SplitParams(seed=seed), {})
    classes = [split.classes(name) for name in META_SETS]
    assert list(map(len, classes)) == default_sizes(count)
    assert Counter(name for own in classes for name in own) == Counter(
        f"c{c}" for c in range(count)
    )
    assert min(map(len, classes if count >= 6 else classes[2:])) >= 2


def test_default_sizes():
    assert [default_sizes(n) for n in (3, 9, 15, 100)] == [
        [0, 0, 3],
        [4, 2, 3],
        [7, 3, 5],
        [64, 12, 24],
    ]


def test_the_split_column_is_followed_only_if_it_parts_classes():
    split = make_split(table(6, 2, 1, lambda c, g: META_SETS[c // 2]), SplitParams(), {})
    assert split.classes("test") == ["c4", "c5"]
    by_clip = table(6, 2, 1, lambda c, g: ("train", "test")[g])
    assert "parts clips, not classes" in make_split(by_clip, SplitParams(), {}).note
    with pytest.raises(LowshotError, match="in more than one split"):
        make_split(by_clip, SplitParams(method="column"), {})


@pytest.mark.parametrize(
    ("clips", "message"),
    [
        (
            table(3, 13, 2),
            "5-way episodes need 5 classes, but the test set has 3. Lower episodes.ways to 3",
        ),
        (table(5, 8, 2), r"c0 \(16 clips in 8 source groups\).* Lower episodes.queries to 10"),
        (table(5, 4, 1), "Lower episodes.shots"),
        (table(5, 1, 30), "Add clips from other source groups"),
    ],
)
def test_episodes_that_cannot_be_filled_name_the_numbers_and_the_mend(clips, message):
    with pytest.raises(LowshotError, match=message):
        make_plan(clips, EpisodeParams())


def test_fit_lowers_the_sizes_and_says_so():
    plan, notes = make_plan(table(3, 6, 1), EpisodeParams(fit=True))
    assert (plan.ways, plan.shots, plan.queries) == ([3], [0, 1, 3], 3)
    assert len(notes) == 3
    assert make_plan(table(5, 13, 2), EpisodeParams(fit=True))[1] == []
