"""The manual's blocks of commands and of Python, run as they are printed."""

import re
import shutil
import sys
from pathlib import Path

import pytest

import lowshot
from clips import write_dataset
from lowshot.encoders.catalog import CATALOG
from lowshot.heads.registry import HEADS
from shell import ROOT, copy_checkout, run

# Each builds on those before it, and the last one leaves the user's own videos.
FIRST, LAST = ["README", "own-data", "labelling"], ["team", "benchmarks"]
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


def test_the_example_head_equals_prototypes_at_one_shot(videos, tmp_path, cache, monkeypatch):
    exec(blocks("extending")[0][1], names := {})
    monkeypatch.setitem(HEADS, "nearest", names["Nearest"])
    file = lowshot.extract(videos, "pixels", tmp_path / "a.h5", frames=1)
    own, known = (lowshot.evaluate(file, m, way=3, queries=2) for m in ("nearest", "prototypes"))
    assert own.accuracy == pytest.approx(known.accuracy)
    assert own.accuracy > 60
