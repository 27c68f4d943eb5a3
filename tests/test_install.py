"""The wheel, built as `pip install git+URL` builds it: from the files that git has."""

import shutil
import sys

from shell import Workspace, copy_checkout, run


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
