import csv
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
import requests

import lowshot
from clips import write_coloured, write_video
from lowshot import LowshotError
from lowshot.labelling.labeller import load_labeller
from lowshot.labelling.page import clock
from lowshot.labelling.review.order import most_useful_first
from lowshot.labelling.review.server import make_app
from lowshot.labelling.review.serving import open_session
from shell import environment, run
from test_find import FPS, film, scene
from test_search import coloured

ODD = "<img src=x onerror=alert(1)>"


def table(path):
    return list(csv.reader(path.read_text("utf-8-sig").splitlines()))[1:]


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    for name, action in (("fall", "fall"), (ODD, "walk")):
        for seed in range(1, 5):
            film(folder / name / f"{seed}.mp4", [(action, 1.5)], seed)
    return folder


@pytest.fixture
def events(tmp_path, examples, tiny_clip):
    """Two falls in a codec that no browser plays, and a walk in a second recording."""
    parts = [3, ("fall", 1.5), 3, ("fall", 1.5), 3]
    write_video(tmp_path / "in/a #1.avi", scene(parts), "ffv1", FPS)
    film(tmp_path / "in" / f"{ODD}.mp4", [2, ("walk", 1.5), 2], 7)
    out, html = tmp_path / "events.csv", tmp_path / "page/events.html"
    found = lowshot.find(tmp_path / "in", examples=examples, encoder=tiny_clip, out=out, html=html)
    assert [event.label for event in found] == [ODD, "fall", "fall"]
    return out


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    offline = [
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        page, faults = driver.chromium.launch(executable_path=chromium, args=offline).new_page(), []
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: faults.append(error))
        yield page
        assert not faults


@contextmanager
def served(result):
    """Yields the printed address. The server ends as in a crash."""
    command = ["lowshot", "review", str(result)]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def wait_for_playing(page):
    playing = "video => video.videoWidth == 64 && video.played.length && !video.paused"
    for _ in range(600):
        if page.locator("video").evaluate(playing):
            return
        assert page.text_content("#loading") in ("", "Preparing the video…")
        page.wait_for_timeout(100)
    pytest.fail("the video does not play")


def test_a_review_in_the_browser_survives_a_kill(events, examples, tiny_clip, page):
    saved = events.with_name("events.checked.csv")

    def press(key, checked):
        page.keyboard.press(key)
        page.wait_for_selector(f"#checked-count:text-is('{checked}')")

    with served(events) as address:
        page.goto(address)
        first = table(events)[1]
        page.locator("#todo button", has_text=f"{clock(float(first[1]))} to").click()
        wait_for_playing(page)
        for key in ("Shift+ArrowLeft", "ArrowUp", "ArrowUp"):
            page.keyboard.press(key)
        press("y", 1)
        page.locator("#todo button", has_text=".mp4").click()
        press("n", 2)
        press("u", 1)
        assert ODD in page.text_content("#name")
        press("2", 2)
        page.locator("#todo button", has_text=".avi").click()
        press("n", 3)
        assert not page.locator("img").count()

        root, token = address.split("?")
        with requests.Session() as client:
            client.trust_env = False  # no proxy
            assert client.get(f"{root}videos/0").status_code == 403
            assert client.get(f"{root}videos/2?{token}").status_code == 404
            assert client.get(f"{root}videos/..%2Fevents.csv?{token}").status_code == 404
        assert "already being reviewed" in run("lowshot", "review", events, ok=False).stderr
    page.wait_for_selector("#error:has-text('The server has stopped')")

    rows = table(saved)
    assert [row[1] for row in rows] == ["fall", "fall", "none"]
    assert [row[0] for row in rows] == ["in/a #1.avi", f"in/{ODD}.mp4", "in/a #1.avi"]
    assert np.float64(rows[0][2:]) - np.float64(first[1:3]) == pytest.approx([-1, 0.2])
    with served(events) as address:
        page.add_init_script("HTMLMediaElement.prototype.canPlayType = () => ''")  # no H.264
        page.goto(address)
        page.wait_for_selector("#learning:text-is('Learnt from 3 decisions.')")
        assert page.locator("#checked b").all_text_contents() == ["none", "fall", "fall"]
        page.locator("#checked button").first.click()
        wait_for_playing(page)
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert table(saved) == rows

    decided = sorted((label, float(start_s)) for _, label, start_s, _ in rows[:2])
    options = {"video": events.with_name("in"), "encoder": tiny_clip}
    taught = lowshot.find(examples=[examples, saved], **options)
    assert "none" in taught.labeller.classes
    for found in (taught, lowshot.find(examples=examples, out=events, **options)):
        assert sorted((event.label, event.start_s) for event in found) == decided


def test_the_static_page_links_to_each_moment_and_fits_any_width(events, page):
    page.goto((html := events.parent / "page/events.html").as_uri())
    links = [link.get_attribute("href").split("#t=") for link in page.locator("article a").all()]
    assert sorted(
        (str((html.parent / unquote(video)).resolve()), *map(float, span.split(",")))
        for video, span in links
    ) == [(str(events.parent / row[-1]), float(row[1]), float(row[2])) for row in table(events)]
    assert page.locator(".timeline").count() == 2
    assert not page.locator("img[src=x]").count()
    for media, width in (("screen", 1280), ("screen", 768), ("screen", 390), ("print", 680)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert max(a.bounding_box()["height"] for a in page.locator("article a").all()) < 30


def test_find_exports_by_the_suffix_and_its_cuts_teach(events, examples, tiny_clip):
    video, out, cut = (events.parent / name for name in ("in/a #1.avi", "a.VTT", "cuts"))
    found = lowshot.find(video, examples=examples, encoder=tiny_clip, out=out, cut=cut)
    assert out.read_text().count("\nfall\n") == len(found) == 2
    taught = lowshot.label(cut, examples=cut, encoder=tiny_clip, out=out.with_suffix(".json"))
    assert [row.label for row in taught] == ["fall"] * 2
    assert out.with_suffix(".json").read_text().count('"choices": [') == 2


class Client:
    """The page's requests, without a browser or a socket."""

    def __init__(self, result, **options):
        self.http = make_app(open_session(result, **options), "secret").test_client()

    def decide(self, row, label):
        body = {key: row[key] for key in ("video", "start_s", "end_s")} | {"label": label}
        return self.http.post("/decisions?token=secret", json=body)

    def learnt(self):
        while (state := self.http.get("/state?token=secret").json)["learning"]:
            time.sleep(0.05)
        return state


def labels_in(rows):
    return {Path(row["name"]).stem: row["label"] for row in rows}


def test_the_labeller_learns_a_new_class_and_forgets_it_on_undo(tmp_path, tiny_clip):
    for folder, hue, count in (("ex/red", 0, 3), ("ex/blue", 0.66, 3), ("new/green", 0.33, 4)):
        for n in range(count):
            write_coloured(tmp_path / folder / f"{Path(folder).name}{n}.mp4", hue, [n, count])
    shutil.copy(tmp_path / "new/green/green0.mp4", tmp_path / "new/green/twin.mp4")
    (tmp_path / "new/green/empty.mp4").touch()
    options = {"examples": tmp_path / "ex", "encoder": tiny_clip, "max_skipped": 0.5}
    lowshot.label(tmp_path / "new", out=(out := tmp_path / "labels.csv"), **options)
    written, client = out.read_bytes(), Client(out, save=tmp_path / "a.labeller")
    rows = {Path(row["name"]).stem: row for row in client.learnt()["todo"]}
    assert "the file is empty" in client.decide(rows["empty"], "red").text
    client.decide(rows["twin"], "red")
    client.decide(rows["green0"], "=green")
    changes = client.learnt()["changes"]
    client.decide(rows["green1"], "=GREEN")
    state = client.learnt()
    changes = [
        (row["was"], row["label"]) for row in changes + state["changes"] if "3" in row["name"]
    ]
    assert changes[-1] in [("none", "=green"), ("red", "=green")]  # "red" may have been learnt.
    assert labels_in(state["todo"]) == {"green2": "=green", "green3": "=green", "empty": ""}
    assert [row[:2] for row in table(tmp_path / "labels.checked.csv")] == [
        [f"new/green/green{n}.mp4", "'=green"] for n in (0, 1)
    ]
    assert [row[1] for row in table(tmp_path / "labels.reviewed.csv")] == ["", *["'=green"] * 5]
    assert "=green" in load_labeller(tmp_path / "a.labeller").classes

    for _ in range(3):
        client.http.post("/undo?token=secret")
    state = client.learnt()
    assert labels_in(state["todo"]) == labels_in(rows.values())
    assert (state["checked"], state["notice"], out.read_bytes()) == ([], "", written)

    client.decide(rows["green3"], "blue")
    again = lowshot.label(tmp_path / "new", out=out, **options)
    assert [(row.label, row.review) for row in again if "green3" in row.clip] == [("blue", False)]


def test_decisions_on_hits_teach_a_labeller(tmp_path, tiny_clip):
    video = coloured(tmp_path / "a.mp4", "...rrr...bbb" * 3 + "...")
    like = [coloured(tmp_path / "like.mp4", "rb")]
    lowshot.search(video, like=like, encoder=tiny_clip, out=(out := tmp_path / "hits.csv"))
    out.write_text("recording;start_s;end_s;score\n")  # as a spreadsheet saves it
    with out.open("a") as file:
        file.writelines(f"a.mp4;{at};{at + 3};0,5\n" for at in range(3, 36, 6))
    client = Client(out, classes="red")
    hits = client.learnt()["todo"]
    assert [hit["label"] for hit in hits] == ["red"] * 6
    for hit, label in zip(hits, ["red", "none"] * 2, strict=False):
        client.decide(hit, label)
    state = client.learnt()
    assert [(row["start_s"], row["label"]) for row in state["todo"]] == [(27, "red"), (33, "none")]


def test_strangers_and_bad_decisions_are_refused(tmp_path):
    coloured(tmp_path / "a.mp4", "rrr")
    (result := tmp_path / "events.csv").write_text("label,start_s,end_s,recording\nx,1,2,a.mp4\n")
    client, saved = Client(result), tmp_path / "events.checked.csv"
    (row,) = (state := client.learnt())["todo"]
    assert "nothing is judged again" in state["notice"]
    strangers = [
        ("", {}),
        ("?token=sécret", {}),
        ("?token=secret", {"Host": "elsewhere.example"}),
        ("?token=secret", {"Origin": "http://localhost:81"}),
        ("?token=secret", {"Origin": "null"}),
        ("?token=secret", {"Sec-Fetch-Site": "cross-site"}),
    ]
    for query, headers in strangers:
        for path in ("/", "/state", "/videos/0"):
            assert client.http.get(path + query, headers=headers).status_code == 403
        for path in ("/decisions", "/undo"):
            assert client.http.post(path + query, json=row, headers=headers).status_code == 403
    assert client.decide(row | {"video": 1}, "x").status_code == 404
    for bad in ({"video": -1}, {"start_s": 2.5}, {"end_s": 9}, {"end_s": None}, {"end_s": "nan"}):
        assert client.decide(row | bad, "x").status_code == 400
    assert client.decide(row, " ").status_code == 400
    assert not saved.exists()

    saved.write_text("path,label,start_s,end_s\na.mp4,edited,0,0.5\n")
    client.decide(row, "x")
    assert [row[1] for row in table(saved)] == ["edited", "x"]
    saved.write_text(text := "path,label,comment\na.mp4,x,mine\n")
    assert "which saving a decision would lose" in client.decide(row, "y").text
    assert saved.read_text() == text
    with pytest.raises(LowshotError, match="also reads or writes"):
        open_session(result, out=saved)


def test_a_doubtful_row_that_stands_for_others_comes_before_a_lone_one():
    looks = np.eye(4, dtype=np.float32)[[0, 1, 1, 1, 2, 2, 2, 2]]
    shares = np.array([[0.5, 0.5, 0]] + [[0.6, 0.4, 0]] * 7)
    # The largest group is like an example already.
    assert most_useful_first(shares, looks, looks[[4]]).tolist()[:4] == [1, 2, 3, 0]
