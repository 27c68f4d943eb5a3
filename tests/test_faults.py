"""Kills, Ctrl-C, a full disk and two runs at once, and that a run opens no connection."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import lowshot
from clips import write_dataset
from shell import ROOT, Workspace, environment, run

KILLS = int(os.environ.get("LOWSHOT_TEST_KILLS", "2"))
# Every Python of the run notes each address that it looks up or connects to.
WATCH = """
import os, sys
def note(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print(event, arguments, file=open(os.environ["NOTED"], "a"))
sys.addaudithook(note)
"""


def small_workspace(home):
    run("lowshot", "init", home / "work", "--videos", write_dataset(home / "work/videos", 3, 4))
    space = Workspace(home / "work", home / "cache")
    space.replace(
        features={"tiny": {"model": "pixels", "frames": 2}},
        joined={},
        text={"none": {}},
        experiments={"fusion": {"method": "fusion-visual", "features": "tiny", "text": "none"}},
        classifiers={},
    )
    space.set(episodes={"episodes": 20, "trials": 2})
    return space


def test_after_a_kill_at_any_moment_the_next_run_gives_the_same_metrics(tmp_path):
    whole = small_workspace(tmp_path / "whole")
    shutil.copytree(tmp_path / "whole", tmp_path / "unrun")
    start = time.monotonic()
    whole.repro()
    shares = (np.arange(KILLS) + np.random.default_rng(0).random(KILLS)) / KILLS
    for number, moment_s in enumerate(0.95 * (time.monotonic() - start) * shares):
        home = shutil.copytree(tmp_path / "unrun", tmp_path / str(number))
        space = Workspace(home / "work", home / "cache")
        quiet = {
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
            "start_new_session": True,
        }
        with subprocess.Popen(
            ["dvc", "repro"], cwd=space.path, env=environment(**space.env), **quiet
        ) as dvc:
            time.sleep(moment_s)
            os.killpg(dvc.pid, signal.SIGINT if number % 4 == 1 else signal.SIGKILL)
        space.repro()
        assert space.metrics == whole.metrics


@pytest.mark.pretrained
def test_with_cached_models_a_run_opens_no_connection(tmp_path, cache):
    space = small_workspace(tmp_path)
    space.env["LOWSHOT_CACHE"] = cache
    space.replace(features={"tiny": {"model": "resnet18", "frames": 2}})
    lowshot.extract(
        space.path / "videos/red/red_0.mp4",
        "resnet18",
        tmp_path / "a.h5",
        frames=1,
        precision="exact",
    )
    (tmp_path / "sitecustomize.py").write_text(WATCH)
    space.env |= {"PYTHONPATH": tmp_path, "NOTED": tmp_path / "noted.txt"}
    assert "extracted 12 clips" in space.repro()[1]
    assert not (tmp_path / "noted.txt").exists(), (tmp_path / "noted.txt").read_text()
    space.run(sys.executable, "-c", "import socket; socket.getaddrinfo('127.0.0.1', 1)")
    assert (tmp_path / "noted.txt").exists()


def test_without_the_network_a_missing_model_is_named(videos, tmp_path):
    command = ["lowshot", "extract", videos, "--encoder", "vit", "--out", tmp_path / "a.h5"]
    empty = dict.fromkeys(("HF_HUB_CACHE", "LOWSHOT_CACHE"), tmp_path / "empty")
    said = run(*command, ok=False, HF_HUB_OFFLINE=1, **empty).stderr
    assert "error: cannot get the model 'google/vit-base-patch16-224'" in said


@pytest.mark.parametrize("error", ["pass", "raise ImportError"])
def test_ctrl_c_while_a_stage_imports_shows_no_traceback(tmp_path, error):
    """Compiled packages turn it into another error."""
    slow = f"import signal\ntry: signal.raise_signal(signal.SIGINT)\nfinally: {error}"
    (tmp_path / "pyarrow.py").write_text(slow)
    start = "import signal, runpy, sys; signal.signal(2, signal.default_int_handler); "
    start += "sys.path.insert(0, 'stages'); runpy.run_path('stages/sample.py')"
    said = run(sys.executable, "-c", start, cwd=ROOT, ok=False, PYTHONPATH=tmp_path).stderr
    assert said == "Interrupted. Finished work is kept.\n"


def test_two_runs_share_one_cache(videos, tmp_path, cache):
    command = ["lowshot", "extract", videos, "--encoder", "pixels", "--out"]
    both = [
        subprocess.Popen([*command, tmp_path / name], env=environment())
        for name in ("a.h5", "b.h5")
    ]
    assert [own.wait() for own in both] == [0, 0]
    assert (tmp_path / "a.h5").read_bytes() == (tmp_path / "b.h5").read_bytes()


def test_a_write_that_fails_leaves_the_old_file(videos, tmp_path, cache):
    command = ["lowshot", "extract", videos, "--encoder", "pixels", "--out", tmp_path / "a.h5"]
    run(*command, "--frames", 1)
    before = (tmp_path / "a.h5").read_bytes()
    said = run("bash", "-c", 'ulimit -f 2000; "$@"', "-", *command, ok=False).stderr
    assert re.search(r"error: \S+\.h5: File too large", said)
    assert (tmp_path / "a.h5").read_bytes() == before
    assert not list(tmp_path.rglob("*.partial"))


def test_a_conversion_that_cannot_be_written_is_named(videos, tiny_clip, tmp_path):
    command = ["lowshot", "extract", videos, "--encoder", tiny_clip, "--out", tmp_path / "a.h5"]
    env = {"LOWSHOT_CACHE": tmp_path / "cache", "LOWSHOT_DEVICE": "cpu"}
    said = run("bash", "-c", 'ulimit -f 20; "$@"', "-", *command, ok=False, **env).stderr
    assert f"cannot be written to {tmp_path}/cache/models. Free some disk space" in said
