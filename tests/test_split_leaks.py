"""Splits that share footage between their sides, and lists that name only some of the clips."""

from dataclasses import replace
from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lowshot import LowshotError
from lowshot.datasets.clips import Clip
from lowshot.datasets.groups import assign_groups
from lowshot.splits.meta import META_SETS
from lowshot.splits.methods import SplitParams, make_split


def clip(path, split="", group="", sha256="", span=(None, None)):
    clip_id = path + ("@{}-{}".format(*span) if span[1] else "")
    label = path.partition("/")[0]
    return Clip(clip_id, path, label, *span, sha256 or path, listed_group=group, split=split)


def split_by(route, clips, folder):
    clips = assign_groups(clips, None)
    if route != "lists":
        return make_split(clips, SplitParams(method=route), {})
    for side in ("train", "test"):
        (folder / f"{side}.txt").write_text("\n".join(c.path for c in clips if c.split == side))
    return make_split([replace(c, split="") for c in clips], SplitParams(lists=str(folder)), {})


SOUND = [clip(f"{c}/{side}.mp4", side) for c in "ab" for side in ("train", "test")]
ROUTES = ["auto", "random", "none", "official", "lists"]


@pytest.mark.parametrize("route", ROUTES)
def test_every_route_to_an_official_split_refuses_a_leak(tmp_path, route):
    assert split_by(route, SOUND, tmp_path).clips
    group = [clip("a/1.mp4", "train", "ann"), clip("b/2.mp4", "test", "ann")]
    with pytest.raises(LowshotError, match=r"same source group .* ann \(a/1.mp4 and b/2.mp4\)"):
        split_by(route, SOUND + group, tmp_path)
    copy = [clip("a/1.mp4", "train", "ann", "same"), clip("a/2.mp4", "test", "bo", "same")]
    with pytest.raises(LowshotError, match=r"same bytes.* a/1.mp4 and a/2.mp4"):
        split_by(route, SOUND + copy, tmp_path)


def test_the_note_says_whether_the_all_class_tests_follow_the_column(tmp_path):
    note = split_by("auto", [*SOUND, clip("a/1.mp4", "val")], tmp_path).note
    assert "follow the split column, and leave out 1 clips" in note
    note = split_by("auto", [*SOUND, clip("c/1.mp4", "train")], tmp_path).note
    assert "do not follow the split column, since the classes c lack" in note


def test_spans_of_one_file_need_groups_and_must_not_overlap(tmp_path):
    def spans(first_group, second_group, second_start_s):
        first = clip("a/x.mp4", "train", first_group, span=(None, 5))
        return [*SOUND, first, clip("a/x.mp4", "test", second_group, span=(second_start_s, 9))]

    with pytest.raises(LowshotError, match="different values in a `group` column"):
        split_by("official", spans("", "", 5), tmp_path)
    assert len(split_by("official", spans("ann", "bo", 5), tmp_path).clips) == 6
    with pytest.raises(LowshotError, match="same bytes"):
        split_by("official", spans("ann", "bo", 4), tmp_path)


@given(
    st.lists(st.tuples(st.sampled_from("uv"), st.integers(0, 12), st.integers(1, 4)), max_size=7)
)
def test_listed_groups_are_merged_just_where_they_share_frames(rows):
    clips = [clip("a/x", "", f"g{n}", h, (s, s + d)) for n, (h, s, d) in enumerate(rows)]
    linked = [{n} for n in range(len(rows))]
    for (i, a), (j, b) in combinations(enumerate(clips), 2):
        if a.sha256 == b.sha256 and a.start_s < b.end_s and b.start_s < a.end_s:
            for n in (both := linked[i] | linked[j]):
                linked[n] = both
    groups = [c.group for c in assign_groups(clips, None)]
    assert [{n for n, g in enumerate(groups) if g == group} for group in groups] == linked


def test_ucfs_published_split_is_kept_and_another_split_of_its_clips_is_not(tmp_path):
    def ucf(side):
        cells = product("ab", (1, 8), (1, 2))
        return [
            clip(f"{c}/v_{c}_g0{g}_c0{n}.avi", side(g, n), sha256=f"{c}{n}") for c, g, n in cells
        ]

    published = ucf(lambda group, number: "test" if group == 1 else "train")
    assert "although 4 of its 4 test clips share" in split_by("official", published, tmp_path).note
    with pytest.raises(LowshotError, match="same source group"):
        split_by("official", ucf(lambda group, number: META_SETS[2 * number - 2]), tmp_path)


def test_hmdbs_published_split_may_have_one_film_in_two_classes(tmp_path):
    def hmdb(classes, film):
        return [
            clip(f"c{c}/film{film(c, n)}_c{c}_u_nm_np1_fr_goo_{n}.avi", side)
            for c in range(classes)
            for n, side in enumerate(("train", "test"))
        ]

    note = split_by("official", hmdb(51, lambda c, n: c + n), tmp_path).note
    assert "published split is kept as it is, although 50 of its 51 test clips" in note
    for clips in (hmdb(51, lambda c, n: c), hmdb(3, lambda c, n: c + n)):
        with pytest.raises(LowshotError, match="same source group"):
            split_by("official", clips, tmp_path)


def test_groups_shared_between_meta_sets_are_reported(tmp_path):
    clips = [clip(f"{side}/{n}.mp4", side) for side in META_SETS for n in range(2)]
    assert "source groups" not in split_by("auto", clips, tmp_path).note
    clips += [clip("train/x.mp4", "train", "ann"), clip("test/x.mp4", "test", "ann")]
    note = split_by("auto", clips, tmp_path).note
    assert "1 of 7 source groups are shared between meta-sets (ann). They hold 1 of the 3" in note


CLIPS = assign_groups([clip(f"{c}/{n}.mp4") for c in "abcdefgh" for n in range(3)], None)


def listed(folder, **texts):
    for side, text in texts.items():
        (folder / f"{side}.txt").write_text(text)
    return make_split(CLIPS, SplitParams(lists=str(folder)), {})


def test_a_lone_test_list_of_classes_leaves_the_others_for_training(tmp_path):
    split = listed(tmp_path, test="a\nb\n")
    assert [len(split.classes(name)) for name in META_SETS] == [4, 2, 2]
    assert (split.classes("test"), len(split.clips)) == (["a", "b"], 24)
    assert make_split(CLIPS, SplitParams(lists=str(tmp_path / "test.txt")), {}) == split
    column = [replace(c, split="test" if c.label in "ab" else "") for c in CLIPS]
    assert make_split(column, SplitParams(), {}) == split
    assert listed(tmp_path, val="c\nd\ne").classes("train") == ["f", "g", "h"]


def test_a_lone_test_list_of_clips_leaves_the_others_as_examples(tmp_path):
    split = listed(tmp_path, test="\n".join(f"{c}/0.mp4" for c in "abcdefgh"))
    assert [c.split for c in split.clips] == ["test", "train", "train"] * 8


def test_what_is_in_no_list_is_counted_in_the_note(tmp_path):
    note = listed(tmp_path, train="a\nb\nc\nd\ne", test="f\ng/0.mp4").note
    assert "5 clips are in no list, and are left out, and with them the classes h." in note
