"""The YouTube download, with yt-dlp and ffmpeg against a loopback host and on a made-up clock."""

import shutil
import ssl
from types import SimpleNamespace

import numpy as np
import pytest
from yt_dlp import YoutubeDL

import lowshot
from clips import numbered_frames, numbers_in, write_video
from hosts import Host
from lowshot import LowshotError
from lowshot.datasets.clips import Clip
from lowshot.datasets.manifest import Manifest
from lowshot.datasets.params import DownloadParams
from lowshot.datasets.public import youtube, youtube_session
from shell import run

WATCH = "https://www.youtube.com/watch?v="
BLOCK = "Video unavailable. This content isn't available."

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")


@pytest.fixture(scope="module")
def ten_seconds(tmp_path_factory):
    path = tmp_path_factory.mktemp("youtube") / "whole.mp4"
    return write_video(path, numbered_frames(250), g="250", movflags="faststart").read_bytes()


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    for module in (youtube, youtube_session):
        monkeypatch.setattr(module, "time", clock)
    return clock


@pytest.fixture
def get(host, clock, ten_seconds, tmp_path, monkeypatch):
    """Downloads `count` of the ranked videos. Returns the saved ones and the gone ones."""
    monkeypatch.setattr(youtube_session.Session, "runs_javascript", lambda _: True)
    # Building the list of all sites takes most of yt-dlp's start.
    monkeypatch.setattr(
        YoutubeDL,
        "add_default_info_extractors",
        lambda self: self.get_info_extractor("Generic"),
    )

    def download(videos, count, late=""):
        host.files |= {WATCH + video: ten_seconds for video in videos}
        clips = [
            Clip("", f"c/{v}.mp4", "c", *((14, 16) if v in late else (4.4, 6.4)), listed_group=v)
            for v in videos
        ]
        youtube.download(Manifest(clips=clips, expected={"c": count}), DownloadParams(), tmp_path)
        saved = "".join(sorted(path.stem for path in tmp_path.glob("c/*.mp4")))
        return saved, "".join((tmp_path / ".gone").read_text().split())

    return download


def test_only_the_section_is_kept_at_300_videos_an_hour(get, host, clock, tmp_path, capsys):
    first_asked = {}
    host.refusal = lambda url: first_asked.setdefault(url, clock.now) and None
    assert get("abc", 3) == ("abc", "")
    assert np.diff(list(first_asked.values())) == pytest.approx([12, 12])
    assert numbers_in(lowshot.sample_frames(tmp_path / "c/a.mp4", 50)) == list(range(110, 160))


@pytest.mark.parametrize(
    "message", [BLOCK, "Video unavailable", "Too Many Requests", "Sign in, you're not a bot"]
)
def test_an_hours_block_is_waited_out_and_loses_no_video(get, host, clock, message, capsys):
    host.refusal = lambda url: 5 < clock.now < 3605 and message
    assert get("abcd", 2) == ("ab", "")
    assert "Waiting 1 min" in capsys.readouterr().err


def test_a_lasting_block_stops_the_run_after_the_time_was_said(get, host, tmp_path, capsys):
    host.refusal = lambda url: BLOCK
    with pytest.raises(LowshotError, match=r"(?s)after 126 minutes.*LOWSHOT_YOUTUBE_COOKIES"):
        get([f"v{n}" for n in range(600)], 600)
    assert "600 clips from YouTube takes at least 2.0 hours" in capsys.readouterr().err
    assert (tmp_path / ".gone").read_text() == ""


def test_only_a_certain_loss_is_recorded(get, host):
    said = {"a": "Private video", "b": "Video unavailable", "c": BLOCK}
    host.refusal = lambda url: said.get(url[-1])
    assert get("dabce", 2) == ("de", "ab")
    said.clear()
    assert get("dabce", 2) == ("cde", "ab")


def test_without_a_javascript_runtime_no_vague_loss_is_recorded(get, host, monkeypatch, capsys):
    monkeypatch.setattr(youtube_session.Session, "runs_javascript", lambda _: False)
    host.refusal = lambda url: url.endswith("a") and "This video is not available"
    assert get("ab", 1) == ("b", "")
    assert "Deno 2.3+ or Node 22+" in capsys.readouterr().err


@pytest.mark.parametrize(("version", "enough"), [("v20.19.0", False), ("v22.1.0", True)])
def test_node_must_be_22_or_newer(tmp_path, monkeypatch, version, enough):
    (tmp_path / "node").write_text(f"#!/bin/sh\necho {version}\n")
    (tmp_path / "node").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(youtube_session, "_JS_RUNTIMES", ("node",))
    assert youtube_session.Session.runs_javascript() == enough


def test_one_odd_video_neither_stops_the_others_nor_is_replaced(get, host, tmp_path):
    host.refusal = lambda url: url.endswith("a") and "Forbidden"
    with pytest.raises(LowshotError, match=r"cannot get the videos a: .*403"):
        get("abc", 2)
    assert [path.name for path in tmp_path.glob("c/*")] == ["b.mp4"]


def test_a_section_past_the_end_leaves_no_file(get, tmp_path):
    (tmp_path / "c").mkdir()
    (tmp_path / "c/a.mp4").write_bytes(bytes(262))  # as an earlier version left it
    assert get("ab", 1, late="a") == ("b", "a")


def test_a_section_that_breaks_off_is_a_failure_and_no_loss(get, monkeypatch, tmp_path):
    """The page says that the video is longer than what arrives."""
    extract = YoutubeDL.extract_info
    monkeypatch.setattr(
        YoutubeDL, "extract_info", lambda *a, **options: extract(*a, **options) | {"duration": 60}
    )
    with pytest.raises(LowshotError, match="broke off"):
        get("a", 1, late="a")
    assert (tmp_path / ".gone").read_text() == ""


def test_cookies_are_sent_and_their_file_is_left_alone(get, host, tmp_path, monkeypatch):
    monkeypatch.setenv("LOWSHOT_YOUTUBE_COOKIES", str(file := tmp_path / "cookies.txt"))
    with pytest.raises(LowshotError, match="neither a file nor the name of a browser"):
        get("a", 1)
    file.write_text('[{"name": "SID"}]')
    with pytest.raises(LowshotError, match=r"cannot read the cookies.*Netscape"):
        get("a", 1)
    text = "# Netscape HTTP Cookie File\r\n127.0.0.1\tFALSE\t/\tFALSE\t4102444800\tSID\tme\r\n"
    file.write_bytes(text.encode("utf-8-sig"))
    assert get("a", 1) == ("a", "")
    assert host.cookies[0] == "SID=me"
    assert file.read_bytes() == text.encode("utf-8-sig")


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_ffmpeg_checks_certificates_against_the_trusted_ones(get, host, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext"
    names = "subjectAltName=IP:127.0.0.1"
    run("openssl", *options.split(), names, "-keyout", key, "-out", certificate)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    with Host(tls) as secure:
        secure.files = host.files
        monkeypatch.setenv("LOWSHOT_MIRROR", secure.url)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert get("a", 1) == ("a", "")

        import certifi

        # Now only the page's certificate is trusted, and ffmpeg must refuse the video's.
        extract, trust = youtube_session.Session._cut, {"_certificates": certifi.where()}
        monkeypatch.setattr(
            youtube_session.Session,
            "_cut",
            lambda self, *arguments: vars(self).update(trust) or extract(self, *arguments),
        )
        with pytest.raises(LowshotError, match="ffmpeg exited"):
            get("b", 1)
        secure.shutdown()
