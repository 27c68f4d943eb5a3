"""The manual's blocks of commands and of Python, run as they are printed."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import lowshot
from clips import write_dataset
from lowshot.encoders.catalog import CATALOG
from shell import ROOT, copy_checkout, run

# Each builds on those before it, and the last one leaves the user's own videos.
FIRST, LAST = ["README", "own-data", "python", "labelling"], ["team", "benchmarks"]
PAGES = {page.stem: page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
NOT_RUN = PAGES["limits"].partition("| Command | Needs |")[2].partition("\n\n")[0]
# The environment that runs this test stands in for a new one.
PROLOGUE = 'set -e; make() { command make --old-file .venv/installed "$@"; }\n'


def blocks(page):
    return re.findall(r"^```(bash|python)\n(.*?)^```", PAGES[page], re.M | re.S)


@pytest.mark.skipif(not Path(sys.prefix, "bin/activate").exists(), reason="needs a venv")
def test_the_manuals_commands_run(tmp_path, tiny_clip):
    entry, work = CATALOG["siglip2"], copy_checkout(tmp_path / "work")
    hub = tmp_path / "hub"
    shutil.copytree(
        tiny_clip, hub / f"models--{entry.repo.replace('/', '--')}/snapshots/{entry.revision}"
    )
    (work / ".venv").symlink_to(sys.prefix)
    clips = write_dataset(tmp_path / "clips", classes=5, clips=4)
    for name in ("clips", "examples", "new"):
        (work / name).symlink_to(clips)
    for name in ("clip.mp4", "recording.mp4"):
        shutil.copy(clips / "red/red_0.mp4", work / name)
    run("git", "clone", "--bare", work, origin := tmp_path / "origin.git")
    run("git", "remote", "add", "origin", origin, cwd=work)
    run("git", "config", "push.default", "current", cwd=work)
    env = {"HOME": tmp_path, "HF_HUB_CACHE": hub, "HF_HUB_OFFLINE": 1}
    env["LOWSHOT_CACHE"] = tmp_path / "cache"  # Other tests share the real model's conversion.
    run(
        "lowshot", "preset", "folder", "--videos", clips, cwd=work, **env
    )  # The demo takes minutes.

    excused, skipped = tuple(re.findall("`(.*?)`", NOT_RUN)), []
    for page in [*FIRST, *sorted(PAGES.keys() - {*FIRST, *LAST}), *LAST]:
        for language, text in blocks(page):
            if saved := re.match(r"# (pipeline/\S+)\n", text):
                (work / saved[1]).write_text(text)
                continue
            if language == "python":
                run(sys.executable, "-c", text, cwd=work, **env)
                continue
            skipped += [line for line in text.splitlines() if line.startswith(excused)]
            # With -e, bash goes on after a failure before `&&`.
            script = "\n".join(line for line in text.splitlines() if line not in skipped)
            script = script.replace(" && ", "; ").replace(" URL ", f" {origin} ")
            script = script.replace("s3://bucket/lowshot", str(tmp_path / "remote"))
            run("bash", "-c", PROLOGUE + script, cwd=work, **env)
    assert all(any(line.startswith(own) for line in skipped) for own in excused)
    shared = run("git", "ls-files", cwd=work / "work").stdout.split()
    assert not {"labels.html", "mine.labeller", "clips.h5", "clip.mp4"} & set(shared)
    for made in ("../study/dvc.yaml", "labels.html", "events.csv", "work/reports/index.html"):
        assert (work / made).stat().st_size


def test_the_manuals_heads_learn():
    rng, labels = np.random.default_rng(0), np.arange(30).repeat(12)
    # The classes differ in 6 of 32 values, and the others are noise that training can ignore.
    centres = rng.normal(size=(30, 32)) * (np.arange(32) < 6)
    x = centres[labels] + rng.normal(size=(360, 32)) * np.where(np.arange(32) < 6, 0.3, 0.6)
    heads = {}
    for _, text in blocks("extending"):
        if text.startswith("# pipeline/"):
            exec(text, heads)

    def accuracy(method):
        train = {"epochs": 10, "episodes_per_epoch": 30, "validation_episodes": 30}
        sizes = {"queries": 10, "episodes": 200, "base_classes": range(22), "train": train}
        return lowshot.evaluate(x, method, labels=labels, **sizes).accuracy

    plain = accuracy("prototypes")
    assert accuracy(heads["Nearest"]) == pytest.approx(plain)
    assert accuracy(heads["SoftKMeans"]) > plain + 2
    assert accuracy(heads["Projection"]) > plain + 5
