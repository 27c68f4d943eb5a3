import csv
import json
import os
import shutil
import unicodedata

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from lowshot import LowshotError, sample_frames
from lowshot.base.hashes import hash_content, remembered_hash
from lowshot.base.sheets import write_sheet
from lowshot.datasets.clips import Clip
from lowshot.datasets.demo.actions import ACTIONS
from lowshot.datasets.demo.generate import generate_demo
from lowshot.datasets.groups import assign_groups, recognised_group
from lowshot.datasets.names import readable, tags_of, without_name
from lowshot.datasets.sources import list_clips, read_source

CLEAN = "path,label,group,start_s,end_s\na/x.mp4,001,g1,1.5,3\nb/y.mp4,NA,g2,,\n"


def listed(tmp_path, text):
    (path := tmp_path / "clips.csv").write_bytes(text.encode())
    return list_clips(path)


def test_list_by_hand(tmp_path):
    assert listed(tmp_path, CLEAN) == [
        Clip("a/x.mp4@1.5-3", "a/x.mp4", "001", 1.5, 3.0, listed_group="g1"),
        Clip("b/y.mp4", "b/y.mp4", "NA", listed_group="g2"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "My clips,,,,\n\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
        CLEAN.replace("path,label,group,start_s,end_s", '"Path",LABEL, Group ,Start (s),End S'),
        CLEAN.replace("a/x", ".\\a\\x"),
        CLEAN.replace("1.5,3", "0:00:01.5,0:03"),
        CLEAN + CLEAN,
    ],
)
def test_lists_as_people_save_them(tmp_path, text):
    assert listed(tmp_path, text) == listed(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no header row with the columns path. It is empty"),
        ("what,label\na.mp4,x\n", "It starts with: what,label"),
        ("path,lable\na.mp4,x\n", "'lable' looks like 'label'"),
        ("path,label,strat_s\na.mp4,x,1\n", "'strat_s' looks like 'start_s'"),
        ("path,label\na,b.mp4,x\n", "line 2: 3 cells, but the header has 2"),
        ('path,label\na.mp4,"x\nb.mp4,y\n', "unexpected end of data"),
        ("path,start_s\na.mp4,soon\n", "line 2: start_s is 'soon'"),
        ('path,start_s\na.mp4,"1,234"\n', "ambiguous"),
        ("path,start_s,end_s\na.mp4,5,4\n", r"end_s \(4\) must be after start_s \(5\)"),
        ("path,split\na.mp4,tset\n", "Did you mean 'test'"),
        ("path,label\na.mp4,x\na.mp4,y\n", "line 3: a.mp4 is listed before"),
        ("path,label,size\na.mp4,x,4\nTotal,,4\n", "line 3: 'Total' is no video"),
        ("```\npath,label\na.mp4,x\n```\n", "line 4: '```' is no video"),
    ],
)
def test_bad_lists_name_the_cause(tmp_path, text, message):
    with pytest.raises(LowshotError, match=message):
        listed(tmp_path, text)


@given(st.text(alphabet=',;"\n\r\t .:/\\01eé-\0', max_size=40))
def test_any_list_is_read_or_refused(tmp_path, body):
    try:
        clips = listed(tmp_path, "path,label,start_s,end_s\n" + body)
    except LowshotError as error:
        assert "clips.csv" in str(error)  # noqa: PT017
    else:
        assert all(clip.path and (clip.end_s or np.inf) > (clip.start_s or 0) for clip in clips)


@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1), st.sampled_from(",;\t"))
def test_any_label_survives_a_list(tmp_path, label, separator):
    assume(not label.startswith("'"))  # It may protect a formula.
    with (tmp_path / "clips.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([["path", "label"], ["a.mp4", label]])
    assert (
        list_clips(tmp_path / "clips.csv")[0].label == unicodedata.normalize("NFC", label).strip()
    )


def test_listed_paths_are_found_in_any_case_and_unicode_form(tmp_path):
    name = unicodedata.normalize("NFD", "Café.MP4")
    (tmp_path / name).write_bytes(b"1")
    (tmp_path / "b.mp4").write_bytes(b"2")
    clips = listed(tmp_path, f"path,label\ncafé.mp4,x\n{tmp_path}/b.mp4,X\n")
    assert all((tmp_path / clip.path).exists() and "/" not in clip.path for clip in clips)
    assert len({clip.label for clip in clips}) == 1


def test_folders_as_people_have_them(tmp_path):
    names = [
        "a/x.MP4",
        "a/deep/x.mov",
        "b/x.MP4",
        "a/._x.MP4",
        "a/.DS_Store",
        "a/notes.txt",
        "__MACOSX/a/x.mp4",
    ]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "b/loop").symlink_to(tmp_path)
    (tmp_path / "c").symlink_to(tmp_path / "a/deep")
    assert [(clip.clip_id, clip.label) for clip in list_clips(tmp_path)] == [
        ("a/deep/x.mov", "a"),
        ("a/x.MP4", "a"),
        ("b/x.MP4", "b"),
        ("c/x.mov", "c"),
    ]


@pytest.mark.parametrize(
    ("path", "group"),
    [
        ("HandstandPushups/v_HandStandPushups_g07_c02.avi", "HandStandPushups_g07"),
        ("brush_hair/April_09_brush_hair_u_nm_np1_ba_goo_0.avi", "April_09"),
        ("kick_ball/April_09_kick_ball_f_cm_np10_le_med_12.avi", "April_09"),
        ("air drumming/-VtLx-mc_ds_000012_000022.mp4", "-VtLx-mc_ds"),
        ("cats/IMG_0001.mp4", ""),
    ],
)
def test_known_names_give_their_source(path, group):
    assert recognised_group(Clip(path, path, path.split("/")[0])) == group


def test_every_published_clip_name_is_recognised(real_data):
    for path in real_data.glob("splits/*_[AC][RM]N/*.txt"):
        for line in path.read_text().splitlines():
            assert recognised_group(Clip(line, f"{line}.avi", line.split("/")[0])), line


def test_pattern_and_identical_bytes_make_groups(videos):
    shutil.copy(videos / "red/red_0.mp4", videos / "red/red_3.mp4")
    groups = {clip.clip_id: clip.group for clip in read_source(videos, r"_(\d)\.")}
    assert groups["red/red_1.mp4"] == groups["orange/orange_1.mp4"] == "1"
    assert groups["orange/orange_3.mp4"] == groups["red/red_0.mp4"] == "0"
    with pytest.raises(LowshotError, match="does not match 8 of 12 file names"):
        read_source(videos, "^(red)")
    with pytest.raises(LowshotError, match="no regular expression"):
        read_source(videos, "(")


@given(
    st.lists(
        st.tuples(st.sampled_from("abcdef"), st.sampled_from("uvwxyz")), min_size=1, max_size=12
    )
)
def test_groups_are_the_connected_components(rows):
    from scipy.sparse.csgraph import connected_components

    clips = [Clip(str(n), str(n), listed_group=g, sha256=h) for n, (g, h) in enumerate(rows)]
    component = connected_components(
        np.array([[a[0] == b[0] or a[1] == b[1] for a in rows] for b in rows])
    )[1]
    groups = np.array([clip.group for clip in assign_groups(clips, None)])
    assert ((groups[:, None] == groups) == (component[:, None] == component)).all()


def test_a_replacement_with_the_same_size_and_time_is_noticed(tmp_path):
    (path := tmp_path / "a.mp4").write_bytes(b"one")
    before, stat = remembered_hash(path), path.stat()
    while path.stat().st_ctime_ns == stat.st_ctime_ns:
        path.write_bytes(b"two")
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert before != remembered_hash(path) == hash_content(path)


def test_names_and_tags_become_words():
    names = ["ApplyEyeMakeup", "kick_ball", "TVShow", "doing push-ups", "ÉtéChaud"]
    assert list(map(readable, names)) == [
        "apply eye makeup",
        "kick ball",
        "tv show",
        "doing push-ups",
        "été chaud",
    ]
    assert without_name(tags_of("kick_ball|ball|a man Kick Ball here"), "KickBall") == [
        "ball",
        "a man here",
    ]


def test_written_sheets_hold_no_formulas(tmp_path):
    write_sheet(tmp_path / "a.csv", ["label", "gain"], [["=SUM(A1)", -1.5]])
    assert (tmp_path / "a.csv").read_text().splitlines()[1] == "'=SUM(A1),-1.5"


def test_demo_is_seeded_and_its_keypoints_lie_on_its_people(tmp_path):
    first, again = (generate_demo(tmp_path / name, 1, seed=0) for name in "ab")
    assert first == again
    assert hash_content(tmp_path / "a") == hash_content(tmp_path / "b")
    abnormal = {
        "fighting",
        "falling",
        "lying down",
        "waving",
        "shaking hands",
        "walking",
        "running",
        "hugging",
    }
    assert abnormal < set(ACTIONS)
    assert len(first) >= 15

    # The runner crosses the picture, so where the neck was at first shows the backdrop in the end.
    frames = sample_frames(tmp_path / "a/running/running_000.mp4", 32, 320).astype(int)
    path = tmp_path / "a/keypoints/running/running_000/running_000_000000000008_keypoints.json"
    joints = np.reshape(json.loads(path.read_text())["people"][0]["pose_keypoints_2d"], (25, 3))
    columns, rows = (joints[[1, 8, 10, 13], :2] * (1, 320 / 240)).astype(int).T
    assert (np.abs(frames[8] - frames[-1])[rows, columns].max(1) > 12).all()
