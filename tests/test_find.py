import csv
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lowshot
from clips import write_video
from lowshot import LowshotError
from lowshot.extraction import archive
from lowshot.extraction.scanning import CHANGED, NEW, STATE
from lowshot.labelling.events import Finder
from lowshot.labelling.finding import with_checked
from lowshot.labelling.gate import Gate
from lowshot.labelling.judge import Verdicts
from lowshot.labelling.results import Event
from lowshot.labelling.selection import Windows, against_background
from lowshot.labelling.stretches import Stretch, stretches_of
from lowshot.labelling.truth import Span, compare
from lowshot.labelling.windows import resampled
from lowshot.video.changes import SIDE, ChangeDetector
from shell import run

FPS = 12
ROOM = np.random.default_rng(0).integers(60, 140, (6, 8, 3)).repeat(8, 0).repeat(8, 1)

PLACES = {
    "fall": lambda done: (2 + 30 * done, 24),
    "walk": lambda done: (18, 4 + 44 * done),
    "stand": lambda _: (2, 24),
    "lie": lambda _: (32, 24),
    "rise": lambda done: (32 - 30 * done, 24),
    "pace": lambda done: (2, 24 + 20 * np.sin(2 * np.pi * done)),
}


def scene(parts, seed=0):
    """A fixed, noisy camera. Each part is seconds of idleness, or an action and its seconds."""
    rng, frames = np.random.default_rng(seed), []
    offset = rng.integers(-3, 4)
    for part in parts:
        action, seconds = part if isinstance(part, tuple) else ("", part)
        for done in np.linspace(0, 1, round(seconds * FPS)):
            frame = ROOM + rng.normal(0, 2, ROOM.shape)
            if action:
                top, left = PLACES[action](done)
                frame[int(top) : int(top) + 14, int(left) + offset :][:, :10] = (255, 230, 200)
            frames.append(frame.clip(0, 255).astype(np.uint8))
    return frames


def film(path, parts, seed=0, **options):
    return write_video(path, scene(parts, seed), rate=FPS, preset="ultrafast", g="24", **options)


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    for name in ("fall", "walk"):
        for seed in range(1, 6):
            film(folder / name / f"{seed}.mp4", [(name, 1.5)], seed)
    return folder


@pytest.fixture(scope="module")
def labeller(examples, tiny_clip):
    return lowshot.label(examples, examples=examples, encoder=tiny_clip).labeller


def assert_events(found, expected, within_s=0.35):
    assert [event.label for event in found] == [name for name, _, _ in expected]
    times_s = [(event.start_s, event.end_s) for event in found]
    np.testing.assert_allclose(times_s, [times for _, *times in expected], atol=within_s)


def frames_encoded(capsys):
    said = capsys.readouterr().err.rpartition("Encoded ")[2]
    return int(said.split()[0]) if said[:1].isdigit() else 0


def test_a_folder_with_a_bad_file_truth_scores_and_a_rerun(tmp_path, labeller, capsys):
    film(tmp_path / "in/a.mp4", [3, ("fall", 1.5), 1, ("fall", 1.5), 22, ("walk", 1.5), 2])
    film(tmp_path / "in/day 2/b.mkv", [2, ("fall", 1.25), 2], 7)
    (tmp_path / "in/bad.mp4").write_text("no video")
    (tmp_path / "truth.csv").write_text(
        "path,label,start_s,end_s\nin/a.mp4,fall,3,4.5\nin/a.mp4,fall,20,22\nin/a.mp4,walk,29,30.5\n"
        "in/a.mp4,jump,1,2\n"
    )
    labeller.save(tmp_path / "saved.labeller")
    said = run(
        *("lowshot", "find", "in", "--labeller", "saved.labeller", "--out", "out/events.csv"),
        *("--truth", "truth.csv", "--scores", "scores.csv", "--html", "page.html"),
        cwd=tmp_path,
    ).stderr
    assert "bad.mp4: the file is not a video" in said
    assert said.index("That will take about") < said.index("Encoded")
    assert "fall: precision 33% (1 of 3), recall 50% (1 of 2), 190.7 false alarms an hour" in said
    assert "Not counted: 1 of the true events are of classes that were not taught (jump)" in said
    header, *rows = csv.reader((tmp_path / "out/events.csv").read_text().splitlines())
    assert header[-2:] == ["nearest_example", "recording"]
    assert [row[-1] for row in rows] == ["../in/a.mp4"] * 3 + ["../in/day 2/b.mkv"]
    scores = list(csv.DictReader((tmp_path / "scores.csv").read_text().splitlines()))
    walking = [float(row["time_s"]) for row in scores if float(row["walk"]) > 0.5]
    assert (min(walking), max(walking)) == pytest.approx((29, 30.5), abs=0.4)

    found = lowshot.find(tmp_path / "in", labeller=labeller)
    assert_events(
        found, [("fall", 3, 4.5), ("fall", 5.5, 7), ("walk", 29, 30.5), ("fall", 2, 3.25)]
    )
    assert "all in the cache" in capsys.readouterr().err
    assert "example events would be found" in found.notes[0]


def test_idle_footage_is_skipped_and_gives_no_event_even_with_one_class(
    tmp_path, examples, tiny_clip, capsys
):
    options = {"examples": {"fall": examples / "fall"}, "encoder": tiny_clip}
    assert lowshot.find(film(tmp_path / "idle.mp4", [35]), **options).rows == []
    assert frames_encoded(capsys) == 2  # One for each block.
    video = film(tmp_path / "a.mp4", [4, ("fall", 1.5), 2, ("walk", 1.5), 3])
    found, few = lowshot.find(video, **options), frames_encoded(capsys)
    assert_events(found, [("fall", 4, 5.5)])
    assert_events(lowshot.find(video, all_frames=True, **options), [("fall", 4, 5.5)])
    assert few < frames_encoded(capsys) / 2
    assert len(lowshot.find(video, recall=1, **options)) == 2


def test_untrimmed_examples_find_a_fall_amid_other_movement(tmp_path, tiny_clip):
    for seed in range(4):
        parts = [("stand", 1 + seed), ("fall", 1.5), ("lie", 5 - seed)]
        film(tmp_path / f"examples/fall/{seed}.mp4", parts, seed)
    parts = [("pace", 2), ("pace", 2), ("fall", 1.5), ("rise", 1.5)] * 2
    video = film(tmp_path / "a.mp4", parts, 9)
    found = lowshot.find(video, examples=tmp_path / "examples", encoder=tiny_clip)
    assert_events(found, [("fall", 4, 5.5), ("fall", 11, 12.5)], within_s=0.6)


def test_events_of_half_a_second_stay_apart(tmp_path, tiny_clip):
    examples = {
        name: [np.stack(scene([(name, 0.5)], n)) for n in range(4)] for name in ("fall", "rise")
    }
    video = np.stack(scene([1, ("fall", 0.5), 0.75, ("fall", 0.5), 1], 8))
    found = lowshot.find(video, examples=examples, fps=FPS, encoder=tiny_clip)
    assert_events(found, [("fall", 1, 1.5), ("fall", 2.25, 2.75)], within_s=0.2)


def test_a_class_in_which_nothing_moves_is_found_in_idle_footage(tiny_clip):
    parts = {"lie": ("lie", 1.5), "none": 1.5}
    examples = {
        name: [np.stack(scene([part], n)) for n in range(3)] for name, part in parts.items()
    }
    video = np.stack(scene([3, ("lie", 4), 3], 1))
    found = lowshot.find(video, examples=examples, fps=FPS, encoder=tiny_clip)
    assert_events(found, [("lie", 3, 7)], within_s=0.8)


def test_a_rerun_judges_only_new_recordings(tmp_path, labeller, monkeypatch):
    monkeypatch.setattr("lowshot.labelling.remembering._WORTH_KEEPING", 1)
    video = film(tmp_path / "a.mp4", [1, ("fall", 1.5), 1], 12)
    first = lowshot.find(video, labeller=labeller).rows
    monkeypatch.setattr(Finder, "judged", lambda *_: None)
    assert lowshot.find(video, labeller=labeller).rows == first != []
    assert lowshot.find(video, labeller=labeller, recall=0.9).rows == []


def test_an_event_at_another_camera_is_listed_if_it_stands_out():
    margin, count = np.random.default_rng(0).normal(-5, 0.3, 100), 100
    margin[40] = -2
    first, strangeness = np.arange(count), np.full(count, 5.0)

    def events(strangeness):
        verdicts = Verdicts(*[np.zeros(count, int)] * 6, margin, strangeness, np.zeros(count))
        windows = Windows(np.tile([0, 200], (count, 1)), first, first + 4, margin, verdicts)
        return np.flatnonzero(against_background(windows, -2, one_scene=True) >= 0).tolist()

    assert (events(strangeness), events(0 * strangeness)) == ([40], [])


def test_a_lone_movement_at_another_camera_is_listed_for_review(tmp_path, labeller, monkeypatch):
    """As with examples from several scenes, where another scene fits no class."""
    monkeypatch.setattr("lowshot.labelling.judge.of_one_scene", lambda _: False)
    monkeypatch.setattr(Gate, "strangeness", lambda _, cues: np.full(len(cues["mean"]), 1.5))
    monkeypatch.setattr(Gate, "fit", lambda _, cues, *__: np.full(len(cues["mean"]), -9.0))
    quiet = film(tmp_path / "quiet.mp4", [4, ("fall", 1.5), 4], 7)
    found = lowshot.find(quiet, labeller=labeller)
    assert_events(found, [("fall", 4, 5.5)])
    assert (found[0].review, found[0].note) == (True, "unlike every example")
    assert any("quiet.mp4 looks unlike every example" in note for note in found.notes)
    busy = film(tmp_path / "busy.mp4", [("fall", 1.5), 1], 7)
    assert lowshot.find(busy, labeller=labeller).rows == []


def test_a_growing_file_is_encoded_only_at_its_end(tmp_path, labeller, capsys):
    parts = [2, ("walk", 1.5), ("walk", 1.5), 30, ("fall", 1.5), 8]
    whole = film(tmp_path / "whole.ts", parts, 3).read_bytes()
    (video := tmp_path / "growing.ts").write_bytes(whole[: len(whole) * 3 // 4 // 188 * 188])
    assert {event.label for event in lowshot.find(video, labeller=labeller)} == {"walk"}
    video.write_bytes(whole)
    assert_events(lowshot.find(video, labeller=labeller).rows[-1:], [("fall", 35, 36.5)])
    assert "45 s long: 15 s to encode" in capsys.readouterr().err


@pytest.mark.parametrize("suffix", ["ts", "mkv"])
def test_a_file_that_grows_during_the_run_is_searched(tmp_path, labeller, monkeypatch, suffix):
    whole = film(tmp_path / f"whole.{suffix}", [1, ("fall", 1.5), 5], 13).read_bytes()
    (video := tmp_path / f"a.{suffix}").write_bytes(whole[: len(whole) * 3 // 4])
    job = archive.Job
    monkeypatch.setattr(archive, "Job", lambda *given: video.write_bytes(whole) and job(*given))
    assert_events(lowshot.find(video, labeller=labeller), [("fall", 1, 2.5)])


def test_ray_gives_the_events_of_the_local_engine(tmp_path, labeller, cache):
    pytest.importorskip("ray")
    videos = [film(tmp_path / f"{name}.mp4", [1, (name, 1.5), 1], 14) for name in ("fall", "walk")]
    on_ray = lowshot.find(videos, labeller=labeller, engine="ray").rows
    shutil.rmtree(cache / "features")
    assert lowshot.find(videos, labeller=labeller).rows == on_ray != []


def test_a_file_replaced_during_the_run_leaves_nothing_wrong_in_the_cache(
    tmp_path, labeller, monkeypatch
):
    first = film(tmp_path / "first.mp4", [1, ("fall", 1.5), 1], 11)
    other, video = film(tmp_path / "other.mp4", [1, ("walk", 1.5), 1], 11), tmp_path / "a.mp4"
    shutil.copy(first, video)
    with monkeypatch.context() as patched:
        job = archive.Job
        patched.setattr(archive, "Job", lambda *given: shutil.copy(other, video) and job(*given))
        with pytest.raises(LowshotError, match="changed while it was read"):
            lowshot.find(video, labeller=labeller)
    assert_events(
        lowshot.find([first, video], labeller=labeller), [("fall", 1, 2.5), ("walk", 1, 2.5)]
    )


def test_a_region_and_frames_in_memory(labeller):
    both = np.concatenate([scene([1, ("fall", 1.5), 3]), scene([3, ("walk", 1.5), 1])], 2)
    left, right = (
        lowshot.find(both, fps=FPS, labeller=labeller, region=region)
        for region in ("0,0,0.5,1", (0.5, 0, 1, 1))
    )
    assert_events([*left, *right], [("fall", 1, 2.5), ("walk", 3, 4.5)])
    for options in ({"region": "0,0,320,240"}, {"rate": "fast"}, {"truth": 5}, {"engine": None}):
        with pytest.raises(LowshotError, match=next(iter(options))):
            lowshot.find(both, labeller=labeller, **options)


def test_checked_events_stand_and_rejected_ones_teach_none(tmp_path, examples, tiny_clip):
    video = film(tmp_path / "a.mp4", [1, ("fall", 1.5), 1, ("walk", 1.5), 1, ("fall", 1.5), 1], 5)
    lowshot.find(video, examples=examples, encoder=tiny_clip, out=(out := tmp_path / "events.csv"))
    header, first, second, _ = out.read_text().splitlines()
    out.write_text("\n".join([header, first, second.replace("walk", "none", 1)]))
    found = lowshot.find(video, examples=[examples, out], encoder=tiny_clip)
    assert found.labeller.classes == ["fall", "none", "walk"]
    assert_events(found, [("fall", 1, 2.5), ("fall", 6, 7.5)])
    assert (found[0].confidence, found[0].review) == (1, False)

    long = Event("fall", 0, 10, 0.9, False, "")
    kept = with_checked([long], [Event("none", 4, 6, 1, False, "")])
    assert [(event.start_s, event.end_s) for event in kept] == [(0, 4), (6, 10)]


@pytest.mark.parametrize(("brightness", "noise"), [(1, 1.5), (0.15, 0.5)])
def test_a_small_slow_mover_is_seen_and_noise_is_not(brightness, noise):
    rng = np.random.default_rng(0)
    room = brightness * rng.integers(80, 160, (20, 20)).repeat(8, 0).repeat(8, 1)

    def picture(left):
        grey = room + rng.normal(0, noise, (SIDE, SIDE))
        grey[70:76, left : left + 2] += 40 * brightness
        return grey.round().astype(np.uint8)

    detect = ChangeDetector(picture(50))
    assert not any(detect(picture(50))[0] for _ in range(50))
    assert sum(detect(picture(50 + tick // 5))[0] > 0 for tick in range(50)) >= 4


@given(
    st.lists(st.booleans(), min_size=1, max_size=60), st.sets(st.integers(0, 59)), st.integers(0, 5)
)
def test_stretches_never_overlap_or_cross_a_cut(moving, cuts, margin):
    changes, cuts = np.zeros((len(moving), 3)), np.array(sorted(cuts & {*range(len(moving))}), int)
    changes[:, CHANGED], changes[:, STATE] = moving, NEW
    found = list(stretches_of(changes, cuts, 6, 0.4, (margin / 6, margin / 6), with_idle=True))
    edges = [0, *(edge for stretch in found for edge in (stretch.first, stretch.stop)), len(moving)]
    assert edges == sorted(edges)
    assert not any(stretch.first < cut < stretch.stop for stretch in found for cut in cuts)


def test_a_ticking_clock_is_no_movement():
    changes = np.zeros((120, 3))
    changes[:, STATE], changes[::6, CHANGED], changes[60:70, CHANGED] = NEW, 0.001, 0.01
    assert list(stretches_of(changes, np.zeros(0, int), 6, 1, (0, 0))) == [Stretch(59, 73)]


def test_rows_are_averaged_and_events_match_once():
    assert resampled(np.array([[0], [3], [6]]), 2)[:, 0] == pytest.approx([1, 5])
    found = [Span("a", "Fall", 0, 2), Span("a", "fall", 0.1, 2), Span("b", "fall", 0, 2)]
    fall = compare(found, [Span("a", "fall", 0, 4), Span("b", "fall", 1, 3)], ["fall"], 0.5)["fall"]
    assert (fall.precision, fall.recall, fall.false_alarms_per_hour) == (1 / 3, 0.5, 4)
