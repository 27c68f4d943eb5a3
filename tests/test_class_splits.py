import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lowshot import LowshotError
from lowshot.datasets.clips import Clip
from lowshot.datasets.params import DownloadParams
from lowshot.datasets.public.classes import standard_splits
from lowshot.splits.episodes import draw_episodes
from lowshot.splits.hvu_ld import build_hvu_ld
from lowshot.splits.lists import apply_lists
from lowshot.splits.meta import META_SETS
from lowshot.splits.methods import SplitParams, make_split
from lowshot.splits.plan import pool_of
from lowshot.splits.semantic import distances, semantic_classes

CLIPS = [
    Clip(f"{c}/{c} {n}.avi", f"{c}/{c} {n}.avi", c, group=f"{c}{n}")
    for c in ("a", "b", "Café")
    for n in range(4)
]


def from_lists(folder, **texts):
    for split, text in texts.items():
        (folder / f"{split}list.txt").write_bytes(text.encode())
    return make_split(CLIPS, SplitParams(lists=str(folder)), {})


def published(real_data, name):
    lines = [
        line
        for path in (real_data / "splits" / name).iterdir()
        for line in path.read_text().splitlines()
    ]
    return [Clip(f"{line}.avi", f"{line}.avi", line.split("/")[0]) for line in lines]


def test_the_standard_splits_have_their_published_sizes():
    sizes = {
        name: [len(sets[own]) for own in META_SETS] for name, sets in standard_splits().items()
    }
    assert sizes == {"hmdb51": [31, 10, 10], "ucf101": [70, 10, 21], "kinetics100": [64, 12, 24]}


@pytest.mark.parametrize("name", ["hmdb_ARN", "ucf_ARN", "kinetics_CMN"])
def test_the_published_lists_give_the_standard_split(real_data, name):
    clips = published(real_data, name)
    listed = make_split(clips, SplitParams(lists=str(real_data / "splits" / name)), {})
    assert listed.standard
    assert listed.meta_set == make_split(clips, SplitParams(method="standard"), {}).meta_set


def test_ucfs_official_lists_keep_examples_and_queries_on_their_sides(real_data):
    folder, clips = real_data / "splits/ucfTrainTestlist", published(real_data, "ucf_ARN")
    with pytest.raises(LowshotError, match="several train lists"):
        make_split(clips, SplitParams(lists=str(folder)), {})
    split = make_split(
        clips, SplitParams(lists={s: f"{folder}/{s}list01.txt" for s in ("train", "test")}), {}
    )
    sides = np.array([clip.split for clip in split.clips])
    assert ((sides == "train").sum(), (sides == "test").sum()) == (9537, 3783)
    episodes = draw_episodes(pool_of(split.clips, "test"), 101, 5, 3, 4, "ignore", [0])
    assert (set(sides[episodes.support].ravel()), set(sides[episodes.query].ravel())) == (
        {"train"},
        {"test"},
    )


@pytest.mark.parametrize(
    "text",
    [
        "Café/Café 1.avi\nCafé/Café 2",
        '\ufeff"cafe\u0301\\café 1.AVI"\r\n\r\n./Café/Café 2.mp4 7\r\n',
        "My test list\nCafé 1;\nCafé 2,",
        "Café 1\nCafé 2\nCafé 7",
        "D:\\data\\Café\\Café 1.avi\n/mnt/data/Café/Café 2.avi",
        "path,label\nCafé/Café 1.avi,Café\nCafé/Café 2.avi,Café\nCafé/gone.avi,Café",
        '"Class";"File";"Length"\n"Café";"Café 1.avi";1,5\n;;\n"Café";"Café 2.avi";2,5',
    ],
)
def test_split_lists_as_people_write_them(tmp_path, text):
    split = from_lists(tmp_path, train="a\n", val="b/b 0.avi 2\n", test=text)
    assert [len(split.members(name)) for name in META_SETS] == [4, 1, 2]
    assert [clip.clip_id for clip in split.members("test")] == [
        "Café/Café 1.avi",
        "Café/Café 2.avi",
    ]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"train": "a", "test": "b\na/a 1"}, "line 2: a/a 1.avi is in the train list too"),
        ({"train": "a", "test": "zebra"}, "names no clip or class of this dataset: zebra"),
        (
            {"train": "a", "test": "b\nCaffé"},
            "line 2: there is no class 'Caffé'. Did you mean 'Café'",
        ),
        ({"train": "a", "test": "gone.avi,b"}, "names no clip or class of this dataset"),
        ({"train": "a", "test": "gone,b\nlost,b"}, "names no clip or class"),
        ({"train": "a"}, "no file whose name starts with `test`"),
        ({"train": "a 0\nb 0", "test": "a 1"}, "the classes b lack training clips or test clips"),
    ],
)
def test_bad_split_lists_name_the_cause(tmp_path, texts, message):
    with pytest.raises(LowshotError, match=message):
        from_lists(tmp_path, **texts)


@given(st.lists(st.sampled_from([*',;"\n\r\t /\\#|1\0', "Café", "b 0", ".avi"]), max_size=12))
def test_any_split_list_is_read_or_refused(tmp_path, parts):
    (path := tmp_path / "test.txt").write_text(text := "".join(parts), encoding="utf-8")
    clips = [Clip(name, name, name.split("/")[0]) for name in ("Café/Café 1.avi", "b/b 0.avi")]
    try:
        listed = apply_lists(clips, {"test": path})
    except LowshotError as error:
        assert "test.txt" in str(error)  # noqa: PT017
    else:
        assert listed
        assert all(clip.label in text for clip in listed)


def test_table_2_by_hand():
    meanings = {"a": np.array([0, 0]), "b": np.array([3, 0]), "c": np.array([0, 4])}
    assert distances(meanings, {"a": "train", "b": "train", "c": "test"}) == pytest.approx(
        [3, 4.5, 2 / 3]
    )


def test_algorithm_1_gives_the_largest_cluster_to_the_largest_set():
    rng = np.random.default_rng(0)
    meanings = {
        f"{k}-{n}": np.eye(3)[k] + rng.normal(0, 0.05, 3)
        for k, size in enumerate((5, 12, 3))
        for n in range(size)
    }
    set_of = semantic_classes(meanings, [8, 2, 4], 0)
    assert (
        sorted((own, name[0]) for name, own in set_of.items())
        == [("test", "0")] * 4 + [("train", "1")] * 8 + [("val", "2")] * 2
    )
    with pytest.raises(
        LowshotError, match=r"clusters of \[12, 3, 5\], which cannot fill meta-sets of \[8, 2, 6\]"
    ):
        semantic_classes(meanings, [8, 2, 6], 0)


def test_hvu_ld_from_the_real_annotations(real_data):
    def embed(clips):
        rng = np.random.default_rng(0)
        return {label: rng.normal(size=3) for label in sorted({clip.label for clip in clips})}

    built = build_hvu_ld(
        DownloadParams(annotations=str(real_data / "hvu"), clips_per_class=20), embed
    )
    sets = list({clip.label: clip.split for clip in built.clips}.values())
    assert [sets.count(name) for name in META_SETS] == [64, 12, 24]
    assert len({clip.listed_group for clip in built.clips}) == len(built.clips)
    assert all(clip.label in clip.text.split("|") for clip in built.clips)
    assert len(built.annotate(built.clips)) == 2000
    with pytest.raises(LowshotError, match=r"only \d+ actions have 100 clips"):
        build_hvu_ld(DownloadParams(annotations=str(real_data / "hvu")), embed)
