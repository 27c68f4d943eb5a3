import csv
import shutil
import sys

import av
import numpy as np
import pytest

import lowshot
from clips import write_coloured
from lowshot import LowshotError
from lowshot.extraction import kept
from lowshot.labelling.results import load_record
from lowshot.labelling.sources import open_sources
from lowshot.labelling.teaching import class_names, opened
from shell import run

HUES = {"=SUM(A1)": 0.0, "<b>é": 0.33, "other": 0.66}


@pytest.fixture
def footage(tmp_path, cache):
    for number, (name, hue) in enumerate(HUES.items()):
        for clip in range(5 * (name != "other")):
            write_coloured(tmp_path / f"examples/{name}/{clip}.mp4", hue, [number, clip])
        write_coloured(tmp_path / f"new/{number}.mp4", hue, [number, 7])
    return tmp_path


def test_label_writes_text_as_text_and_its_labeller_can_be_reused(footage, tiny_clip):
    (footage / "new/3.mp4").touch()
    common = ["lowshot", "label", "new", "--out", "labels.csv", "--max-skipped", "0.3"]
    said = run(
        *common,
        "--examples",
        "examples",
        "--encoder",
        tiny_clip,
        "--html",
        "page.html",
        "--save",
        "saved.labeller",
        cwd=footage,
    ).stderr
    assert "balanced accuracy on the 10 examples: 100% (chance is 50%)" in said
    assert "interval is 57% to 100%" in said
    assert "About 5% of footage" in said
    header, *rows = csv.reader(
        (written := (footage / "labels.csv").read_text("utf-8-sig")).splitlines()
    )
    assert header[:4] == ["clip", "label", "confidence", "review"]
    assert [row[1] for row in rows] == ["'=SUM(A1)", "<b>é", "none", ""]
    assert [row[3] for row in rows] == ["yes" if float(row[2]) < 0.8 else "no" for row in rows]
    assert rows[3][-2:] == ["the file is empty", "new/3.mp4"]
    page = (footage / "page.html").read_text()
    assert "<b>" not in page
    assert page.index(">3.mp4<") < page.index("Confident") < page.index(">0.mp4<")

    shutil.rmtree(footage / "examples")
    run(*common, "--labeller", "saved.labeller", cwd=footage)
    assert (footage / "labels.csv").read_text("utf-8-sig") == written
    with pytest.raises(LowshotError, match="unusable"):
        lowshot.label(
            footage / "new", labeller=footage / "saved.labeller", out=footage / "labels.csv"
        )
    assert (footage / "labels.csv").read_text("utf-8-sig") == written


def test_bad_input_is_named(footage, tiny_clip):
    def label(**options):
        return lowshot.label(footage / "new", encoder=tiny_clip, **options)

    examples = footage / "examples"
    for options, message in [
        ({}, "give --examples, --classes or both"),
        ({"classes": " , "}, "names no class"),
        ({"classes": "kick ball,KickBall"}, "one class twice"),
        ({"examples": footage / "new"}, "have no class"),
        ({"labeller": footage / "new/0.mp4"}, "is damaged"),
        ({"examples": examples, "out": footage / "new/0.mp4"}, r"is no \.csv file"),
        ({"examples": examples, "out": footage / "x.xlsx"}, r"cannot write a \.xlsx file"),
        ({"examples": examples, "html": footage / "x.csv"}, r"cannot write a \.csv file"),
        ({"examples": examples, "save": footage / "x.json"}, r"cannot write a \.json file"),
        ({"examples": examples, "options": {"nothing": 1}}, "unknown key 'nothing'"),
        ({"examples": 5}, "`examples` must be a path, an array of frames"),
        ({"examples": {"a": [np.zeros((4, 8, 8, 3))]}}, "must be uint8 RGB"),
        ({"examples": examples, "out": 5}, "`out` must be a path"),
        ({"examples": examples, "method": 5}, "the method must be"),
        ({"classes": 5}, "classes"),
        ({"classes": ["a", None]}, "classes"),
        ({"labeller": 5}, "`labeller` must be a path"),
    ]:
        with pytest.raises(LowshotError, match=message):
            label(**options)
    (examples / "empty").mkdir()
    with pytest.raises(LowshotError, match="class folders empty hold no video"):
        label(examples=examples)


def test_one_class_one_example_or_names_alone(footage, tiny_clip):
    def label(**options):
        return lowshot.label(footage / "new", encoder=tiny_clip, **options)

    for result in (label(classes="a, b"), label(classes=["a"])):
        assert all(row.review for row in result)
        assert "class names alone" in result.notes[1]
    both = label(examples=footage / "examples", classes="<b>é, more")
    assert (both.labeller.classes, both[1].label) == (["<b>é", "=SUM(A1)", "more"], "<b>é")

    (footage / "examples/<b>é").rename(footage / "examples/None")
    assert [row.label for row in label(examples=footage / "examples")] == [
        "=SUM(A1)",
        "none",
        "none",
    ]
    (footage / "examples/None").rename(footage / "green")
    alone = label(examples=footage / "examples")
    assert alone[0].label == "=SUM(A1)"
    assert [(row.review, row.note) for row in alone][1:] == [(True, "unlike every example")] * 2

    (footage / "green").rename(footage / "examples/green")
    for path in footage.glob("examples/*/[1-4].mp4"):
        path.unlink()
    result = label(examples=footage / "examples")
    assert [(row.label, row.review) for row in result][:2] == [("=SUM(A1)", True), ("green", True)]
    assert "one example a class" in result.notes[0]
    assert result[2].label == "none"
    assert label(examples=footage / "examples", false_rejections=0)[2].label != "none"


@pytest.mark.parametrize("between", ["\uff0c", "\u3001", "\uff1b", ";", "\n", " | ", "\u060c "])
def test_class_names_are_parted_as_people_type_them(between):
    assert class_names(f"射箭{between}婴儿爬行{between}") == ["射箭", "婴儿爬行"]
    assert class_names([f"a{between}b"]) == [f"a{between}b"]


def test_a_group_pattern_sees_paths_from_the_examples_folder(footage):
    (listed := footage / "more.csv").write_text("path,label\nnew/2.mp4,<B>É\n")
    with open_sources(25) as sources:
        clips = sources.examples([footage / "examples", listed], r"^[<=][^/]+/(\d)")
    assert len({clip.group for clip in clips}) == 5 + 1
    assert len({clip.label for clip in clips}) == 2


def test_descriptions_are_used_and_the_wording_is_shown(footage, tiny_clip):
    (file := footage / "d.csv").write_text(
        "label,description\ncatch,Hands close.\nrun,Fast legs.\n"
    )
    result = lowshot.label(
        footage / "new", classes="catch, run", descriptions=file, encoder=tiny_clip
    )
    assert "catching" in result.notes[0]
    assert "Fast legs." in result.labeller.wordings["run"]


HEAD = """
import numpy as np
from lowshot.heads.base import Head
from lowshot.heads.similarity import Cosines

batches = []


class Together(Head):
    transductive = True

    def scorer(self, inputs, weights, *, zero_shot):
        def score(episodes):
            batches.append(episodes.query.shape[1])
            return Cosines(inputs.visual).to_prototypes(episodes)

        return score
"""


def test_a_head_of_ones_own_gets_all_clips_and_is_never_imported_unasked(
    footage, tiny_clip, monkeypatch
):
    (footage / "own_head.py").write_text(HEAD)
    monkeypatch.syspath_prepend(footage)
    monkeypatch.setattr("lowshot.labelling.clips.DECODED_AT_ONCE", 2)
    method, saved = "own_head:Together", footage / "own.labeller"
    rows = lowshot.label(
        footage / "new", examples=footage / "examples", encoder=tiny_clip, method=method, save=saved
    ).rows
    assert [row.label for row in rows] == ["=SUM(A1)", "<b>é", "none"]
    assert sys.modules.pop("own_head").batches[-1] == 3

    with pytest.raises(LowshotError, match="give --method own_head:Together too"):
        lowshot.label(footage / "new", labeller=saved)
    assert "own_head" not in sys.modules
    assert lowshot.label(footage / "new", labeller=saved, method=method).rows == rows
    del sys.modules["own_head"]


def test_outputs_are_examples_and_a_checked_row_stands(footage, tiny_clip):
    out, options = footage / "out/labels.csv", {"encoder": tiny_clip}
    first = lowshot.label(footage / "new", examples=footage / "examples", out=out, **options)
    assert opened(load_record(out).labeller_path).classes == first.labeller.classes
    (checked := footage / "checked.csv").write_text("path,label\nnew/0.mp4,<b>é\n")
    again = lowshot.label(footage / "new", examples=[footage / "examples", out, checked], **options)
    assert [(row.label, row.review) for row in again] == [
        ("<b>é", False),
        ("<b>é", False),
        ("none", False),
    ]
    assert again.labeller.classes == ["<b>é", "=SUM(A1)", "none"]


def test_lists_and_frames_in_memory_share_one_loaded_model(footage, tiny_clip, monkeypatch):
    def frames_of(path):
        with av.open(path) as container:
            return np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode()])

    opens, real = [], kept.open_runtime
    monkeypatch.setattr(kept, "_kept", {})
    monkeypatch.setattr(kept, "open_runtime", lambda *given: opens.append(1) or real(*given))
    examples = {
        "red": sorted(footage.glob("examples/=*/*")),
        "green": [frames_of(path) for path in sorted(footage.glob("examples/<*/*"))],
    }
    paths = [footage / "new/1.mp4", str(footage / "new/0.mp4")]
    first = lowshot.label(paths, examples=examples, encoder=tiny_clip)
    assert [row.label for row in first] == ["green", "red"]
    (row,) = lowshot.label(frames_of(paths[1]), labeller=first.labeller)
    assert (row.label, row.path, len(opens)) == ("red", "", 1)


def test_clear_clips_get_few_frames_and_no_frame_is_encoded_twice(footage, tiny_clip, capsys):
    taught = lowshot.label(footage / "examples", examples=footage / "examples", encoder=tiny_clip)

    def label(**options):
        capsys.readouterr()
        rows = lowshot.label(footage / "new", labeller=taught.labeller, **options).rows
        said = capsys.readouterr().err.partition(": encoded ")[2]
        return rows, int(said.split()[0]) if said else 0

    (quick, few), (whole, rest) = label(), label(all_frames=True)
    assert few <= 3 * 8
    assert few + rest == 3 * 16
    assert [row.label for row in quick] == [row.label for row in whole]
    assert label() == (quick, 0)  # The frames that the cache now has change nothing.
