import csv
import shutil

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lowshot
from clips import write_coloured, write_video
from lowshot import LowshotError
from lowshot.extraction import recording
from lowshot.labelling.calibration import ExampleJudge
from lowshot.labelling.events import likeliest_path
from lowshot.labelling.labeller import Examples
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
    assert "About 5% of footage" in said
    header, *rows = csv.reader(
        (written := (footage / "labels.csv").read_text("utf-8-sig")).splitlines()
    )
    assert header[:4] == ["clip", "label", "confidence", "review"]
    assert [row[1] for row in rows] == ["'=SUM(A1)", "<b>é", "none", ""]
    assert [row[3] for row in rows] == ["yes" if float(row[2]) < 0.8 else "no" for row in rows]
    assert rows[3][-1] == "the file is empty"
    page = (footage / "page.html").read_text()
    assert "<b>" not in page
    assert page.index("<td>3.mp4") < page.index("Confident") < page.index("<td>0.mp4")

    shutil.rmtree(footage / "examples")
    run(*common, "--labeller", "saved.labeller", cwd=footage)
    assert (footage / "labels.csv").read_text("utf-8-sig") == written
    assert (
        "unusable" in run(*common[:5], "--labeller", "saved.labeller", cwd=footage, ok=False).stderr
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
        assert "class names alone" in result.notes[0]
    both = label(examples=footage / "examples", classes="<b>é, more")
    assert (both.labeller.classes, both[1].label) == (["<b>é", "=SUM(A1)", "more"], "<b>é")

    (footage / "examples/<b>é").rename(footage / "examples/None")
    assert [row.label for row in label(examples=footage / "examples")] == [
        "=SUM(A1)",
        "none",
        "none",
    ]
    (footage / "examples/None").rename(footage / "green")
    assert [row.label for row in label(examples=footage / "examples")] == [
        "=SUM(A1)",
        "none",
        "none",
    ]

    (footage / "green").rename(footage / "examples/green")
    for path in footage.glob("examples/*/[1-4].mp4"):
        path.unlink()
    result = label(examples=footage / "examples")
    assert [(row.label, row.review) for row in result][:2] == [("=SUM(A1)", True), ("green", True)]
    assert "one example a class" in result.notes[0]


def made_up(rng, count, signal):
    """Three classes. Each pair of clips has one source, which shows in their frames."""
    labels, groups = np.arange(count) // 2 % 3, np.arange(count) // 2
    scenes = 1 + signal * np.eye(3, 24)[labels] + 0.5 * rng.normal(size=(count // 2, 24))[groups]
    frames = scenes[:, None] + 0.1 * rng.normal(size=(count, 8, 24))
    return Examples(frames.astype("f2"), np.zeros((count, 8)), labels, groups)


def test_shared_sources_do_not_hide_that_examples_are_at_chance():
    trusts = [
        ExampleJudge(made_up(np.random.default_rng(n), 30, 0), None, 0.07).trust for n in range(20)
    ]
    assert np.mean([trust.near_chance for trust in trusts]) >= 0.8
    assert abs(np.mean([trust.balanced_accuracy for trust in trusts]) - 33) < 10


def test_confidences_and_false_rejections_hold_on_new_clips():
    found = []
    for rng in map(np.random.default_rng, range(30)):
        new = made_up(rng, 120, 1.3)
        shares, fits = ExampleJudge(made_up(rng, 36, 1.3), None, 0.1)(new.frames)
        found.append(
            [
                (shares.argmax(1) == new.label).mean(),
                shares.max(1).mean(),
                (fits[range(120), new.label] < 0.5).mean(),
            ]
        )
    accuracy, confidence, rejected = np.mean(found, 0)
    assert 0.6 < accuracy < 0.95
    assert confidence == pytest.approx(accuracy, abs=0.07)
    assert rejected == pytest.approx(0.1, abs=0.04)


@given(st.integers(0, 999), st.floats(0, 3))
def test_the_path_is_the_best_of_all(seed, cost):
    scores = np.random.default_rng(seed).normal(size=(5, 3))

    def merit(path):
        return scores[range(5), path].sum() - cost * np.count_nonzero(np.diff(path))

    assert merit(likeliest_path(scores, cost)) == pytest.approx(
        max(map(merit, np.ndindex(*[3] * 5)))
    )


@pytest.mark.parametrize("last", [1, 3])
def test_find_gives_start_and_end_and_encodes_each_frame_once(
    footage, tiny_clip, monkeypatch, last
):
    frames = []
    for number, count in ((2, 2), (0, 3), (2, 2), (1, last)):  # 0.8 s a clip, shown 5x slower
        with av.open(footage / f"new/{number}.mp4") as container:
            frames += [frame.to_ndarray(format="rgb24") for frame in container.decode()] * count
    video, encoded, real = (
        write_video(footage / "long.mp4", frames, rate=5),
        [],
        recording.open_runtime,
    )

    def counting(*arguments):
        runtime = real(*arguments)
        encode = runtime.encode
        runtime.encode = lambda frames: encode(encoded.append(1) or frame for frame in frames)
        return runtime

    monkeypatch.setattr(recording, "open_runtime", counting)
    options = {
        "examples": footage / "examples",
        "encoder": tiny_clip,
        "out": footage / "events.csv",
        "html": footage / "page.html",
    }
    events = lowshot.find(video, **options).rows
    assert [event.label for event in events] == ["=SUM(A1)", "<b>é"]
    np.testing.assert_allclose(
        [(e.start_s, e.end_s) for e in events], [(8, 20), (28, 28 + 4 * last)], atol=1.5
    )
    assert (
        (footage / "events.csv").read_text("utf-8-sig").startswith("label,start_s,end_s,confidence")
    )
    assert (footage / "page.html").read_text().count("<img") == 2
    assert lowshot.find(video, **options).rows == events
    assert len(encoded) == 1.5 * (28 + 4 * last)
