"""The wheel, built as `pip install git+URL` builds it: from the files that git has."""

import re
import shutil
import subprocess
import sys

import pytest

from shell import ROOT, Workspace, copy_checkout, run


def test_an_installed_package_runs_the_demo_outside_the_checkout(tmp_path, tiny_clip):
    source = copy_checkout(tmp_path / "source")
    site = tmp_path / "site"
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--target", site]
    run(sys.executable, "-m", "pip", "install", *options, f"git+{source.as_uri()}")
    shutil.rmtree(source)

    space = Workspace(tmp_path / "work", tmp_path / "cache", PYTHONPATH=site)
    where = run(sys.executable, "-c", "import lowshot; print(lowshot.__file__)", **space.env)
    assert where.stdout.startswith(str(site))
    run(site / "bin/lowshot", "init", space.path, **space.env)
    space.use_tiny_models(tiny_clip, tiny_clip)
    space.set(download={"clips_per_class": 2}, episodes={"fit": True})
    space.repro()
    assert space.metrics["dataset"] == {"name": "demo", "demo": True, "clips": 30, "skipped": 0}
    assert "Demo: these clips are generated" in (space.path / "reports/index.html").read_text()


@pytest.mark.parametrize(("target", "wanted"), [("run", "."), ("test", "'.[dev]'")])
def test_make_installs_only_what_a_target_needs(tmp_path, target, wanted):
    for name in ("Makefile", "pyproject.toml", "constraints.txt", ".python-version"):
        shutil.copy(ROOT / name, tmp_path)
    for setting, with_cuda in (("TORCH=", True), ("TORCH=cpu", False)):
        commands = run("make", "--dry-run", target, setting, cwd=tmp_path).stdout
        assert re.findall(r"--editable (.*)", commands) == [wanted]
        assert ("--torch-backend cpu" not in commands) == with_cuda


def test_make_names_the_python_that_it_needs(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt", ".python-version"):
        shutil.copy(ROOT / name, tmp_path)
    done = subprocess.run(
        ["make", "install", "PYTHON=false"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode
    assert "lowshot needs Python 3.14" in done.stderr
    assert not (tmp_path / ".venv").exists()
