import csv
import json
import shutil
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import lowshot
from clips import numbered_frames, numbers_in, write_video
from lowshot import LowshotError
from lowshot.datasets.folder import scan_folder
from lowshot.encoders.weights import resolve
from lowshot.labelling.cuts import write_cuts
from lowshot.labelling.excerpts import PREVIEWS, excerpt
from lowshot.labelling.exports import Moment, export
from lowshot.labelling.file_names import safe_names
from lowshot.labelling.peaks import Curve, best_hits, smoothed
from lowshot.labelling.search import sentence_query
from shell import run

COLOURS = {".": (0, 0, 0), "r": (255, 60, 60), "b": (120, 220, 255)}


def coloured(path, seconds):
    """A letter for each second."""
    frames = np.zeros((12 * len(seconds), 48, 64, 3), np.uint8)
    frames[:, 8:40, 8:48] = np.repeat([COLOURS[letter] for letter in seconds], 12, 0)[:, None, None]
    return write_video(path, frames, rate=12, preset="ultrafast")


def spans(hits):
    return [(hit.start_s, hit.end_s) for hit in hits]


def test_search_ranks_across_recordings_and_lists_bad_ones(tmp_path, tiny_clip):
    coloured(tmp_path / "in/a.mp4", "....bbbb....rrrr....")
    coloured(tmp_path / "in/b.mkv", "..rrrr..........")
    (tmp_path / "in/bad.mp4").write_text("no video")
    coloured(tmp_path / "red.mp4", "rr")
    command = "lowshot", "search", "in", "--like", "red.mp4", "--encoder", tiny_clip, "--top", 2
    said = run(*command, "--out", "out/hits.csv", "--cut", "cuts", cwd=tmp_path).stderr
    assert "bad.mp4: the file is not a video" in said
    header, *rows = csv.reader((tmp_path / "out/hits.csv").read_text().splitlines())
    assert header == ["recording", "start_s", "end_s", "score"]
    assert [row[0] for row in sorted(rows)] == ["../in/a.mp4", "../in/b.mkv"]
    found = np.array([row[1:] for row in sorted(rows)], float)
    np.testing.assert_allclose(found[:, :2], [[12, 16], [2, 6]], atol=1)
    assert found[:, 2].min() > 0.99
    assert [clip.label for clip in scan_folder(tmp_path / "cuts")] == ["match"] * 2


def test_a_sentence_is_compared_with_the_frames_that_find_cached(
    tmp_path, tiny_clip, cache, capsys
):
    videos = [coloured(tmp_path / "a.mp4", "...rrr...bbb"), coloured(tmp_path / "b.mp4", "bbb..")]
    clips = [coloured(tmp_path / f"{name}.mov", name) for name in ".rb"]
    for video, rate in zip(videos, (3, 6), strict=True):
        lowshot.find(
            video, examples={"red": clips[1], "blue": clips[2]}, encoder=tiny_clip, rate=rate
        )
    capsys.readouterr()
    hits = lowshot.search(videos, text="a red square", encoder=tiny_clip)
    assert "to encode" not in capsys.readouterr().err

    text = sentence_query("a red square", resolve(str(tiny_clip), "visual")).vector
    looks = [lowshot.extract(c, tiny_clip, c.with_suffix(".h5")).features[0, 0] for c in clips]
    cosines = [v @ text / np.linalg.norm(v) for v in np.array(looks, np.float32)]
    assert hits[0].score == pytest.approx(max(cosines), abs=0.01)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either --text"),
        ({"text": "a", "like": "a.mp4"}, "either --text"),
        ({"text": 3}, "text: should be a valid string"),
        ({"text": " ?"}, "has no words"),
        ({"text": "a", "top": 0}, "top: should be greater"),
        ({"like": "in/a.mp4"}, "--like: in/a.mp4: the file is empty"),
        ({"text": "a"}, "a.mp4: the file is empty"),
        ({"text": "a", "out": "hits.xlsx"}, "cannot write a .xlsx"),
        ({"text": "a", "cut": "in/cuts"}, "would read the clips as its input"),
    ],
)
def test_search_names_the_bad_argument(tmp_path, monkeypatch, tiny_clip, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.mp4").touch()
    with pytest.raises(LowshotError, match=message):
        lowshot.search("in", encoder=tiny_clip, **arguments)


def curve(scores, width=1):
    scores = smoothed(np.array(scores, np.float32), width)
    return Curve("a", np.arange(len(scores) + 1.0), scores, width)


def test_a_peak_is_one_hit_and_a_deep_dip_parts_two():
    scores = [0, 0, 0, 6, 9, 8, 9.5, 6, 4, 4.2, 0, 0, 7, 7, 0, 0]
    assert spans(best_hits([curve(scores)], 5)) == [(3, 8), (12, 14)]
    assert spans(best_hits([curve(scores)], 1)) == [(3, 8)]
    assert spans(best_hits([curve([0] * 6 + [5] * 4 + [0] * 6, 3)], 5)) == [(6, 10)]


@given(st.lists(st.integers(0, 9), min_size=1, max_size=40), st.sampled_from([1, 3, 7]))
def test_hits_are_ranked_and_never_overlap(scores, width):
    hits = best_hits([whole := curve(scores, width)] * 2, 4)  # A list may name a part twice.
    assert hits[0].score == pytest.approx(whole.scores.max(), abs=1e-4)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    borders = np.ravel(sorted(spans(hits)))
    assert (np.diff(borders) >= 0).all()
    assert (np.diff(borders)[::2] > 0).all()


def test_webvtt_keeps_names_as_text_and_has_a_file_for_each_video(tmp_path):
    moments = [
        Moment("a.mp4", "<b>\n\nx --> y&", 3599.9996, 3661.25, 1),
        Moment("a.mp4", "é", 0, 1, 1),
    ]
    export(out := tmp_path / "e.vtt", moments)
    cues = (
        "WEBVTT\n\n1\n00:00:00.000 --> 00:00:01.000\né\n\n"
        "2\n01:00:00.000 --> 01:01:01.250\n&lt;b&gt; x --&gt; y&amp;\n"
    )
    assert out.read_text() == cues
    with av.open(out) as container:
        assert [packet.pts for packet in container.demux() if packet.size] == [0, 3_600_000]
    export(out, moments, ["b.mp4"])
    assert (tmp_path / "e.a.vtt").read_text() == cues
    assert (tmp_path / "e.b.vtt").read_text() == "WEBVTT\n"
    assert "-->" not in out.read_text()


def test_label_studio_gets_frames_from_one_and_a_matching_configuration(tmp_path):
    videos = [
        str(write_video(tmp_path / f"in/{n}.mp4", numbered_frames(60))) for n in ("a &#", "b")
    ]
    export(out := tmp_path / "e.json", [Moment(videos[0], '<"fall">', 1.0, 2.0, 0.9)], videos)
    first, second = json.loads(out.read_text())
    assert parse_qs(urlsplit(first["data"]["video"]).query) == {"d": ["in/a &#.mp4"]}
    assert (first["data"]["fps"], second["predictions"][0]["result"]) == (25, [])
    (region,) = first["predictions"][0]["result"]
    assert region["value"] == {"ranges": [{"start": 26, "end": 50}], "timelinelabels": ['<"fall">']}
    video, control = ElementTree.parse(tmp_path / "e.label-config.xml").getroot()
    assert (video.get("name"), video.get("frameRate")) == (region["to_name"], "$fps")
    assert (control.tag.lower(), control.get("name")) == (region["type"], region["from_name"])
    assert [label.get("value") for label in control] == ['<"fall">']

    export(out, [Moment(videos[1], "walk", None, None, 0.5)])
    (region,) = json.loads(out.read_text())[0]["predictions"][0]["result"]
    assert (region["type"], region["value"]) == ("choices", {"choices": ["walk"]})


def test_cuts_hold_their_frames_and_replace_only_earlier_cuts(tmp_path):
    a, b = (str(write_video(tmp_path / d / "v.avi", numbered_frames(75), "mpeg4")) for d in "ab")
    cuts = tmp_path / "cuts"
    write_cuts(cuts, [Moment(a, "../up", 1, 2, 1), Moment(b, "fall", 2.4, 9, 1)], [a, b])
    up, fall = (cuts / clip.path for clip in scan_folder(cuts))
    assert (up.parent.name, fall.parent.name) == ("_._up", "fall")
    assert numbers_in(lowshot.sample_frames(up, 25)) == list(range(25, 50))
    assert numbers_in(lowshot.sample_frames(fall, 15)) == list(range(60, 75))
    mine = shutil.copy(fall, cuts / "fall/v_00000.00-00001.00.mp4")
    write_cuts(cuts, [Moment(a, "fall", 0, 1, 1)], [a])
    assert sorted(cuts.glob("[!.]*")) == [cuts / "fall"]
    assert mine.read_bytes() == fall.read_bytes()
    assert len(scan_folder(cuts)) == 3


@given(st.lists(st.text() | st.sampled_from(["a/b", "a:b", "A_b", "..", "NUL", "é" * 300])))
def test_any_texts_give_distinct_folders(texts):
    names = safe_names({text: text for text in texts}).values()
    assert len({name.casefold() for name in names}) == len(set(texts))
    for name in names:
        assert 0 < len(name.encode()) < 120
        assert not set(name) & set("/\\:\0\n")
        assert name[0] != "."
        assert name != "NUL"


@pytest.mark.parametrize("form", PREVIEWS)
def test_a_folder_of_odd_sized_pictures_can_be_played(tmp_path, form):
    (folder := tmp_path / "clip").mkdir()
    for number, frame in enumerate(numbered_frames(10)):
        Image.fromarray(frame[:47]).save(folder / f"{number}.png")
    (played := tmp_path / f"a.{form}").write_bytes(excerpt(folder, 0.2, 9, PREVIEWS[form]))
    assert numbers_in(lowshot.sample_frames(played, 5)) == [5, 6, 7, 8, 9]
