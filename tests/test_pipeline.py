"""Real `dvc repro` runs, on small videos and tiny models. Each test edits a copy of one run."""

import json
import shutil

import pytest

import lowshot
from clips import write_coloured, write_dataset
from shell import Workspace, run

NASTY = "=SUM(A1)|<b>$x$"
VAE = {"method": "ss-cada-vae", "features": "tiny", "text": "tiny", "options": {"gamma": [0, 1]}}


@pytest.fixture(scope="module")
def finished(tmp_path_factory, tiny_clip):
    path = tmp_path_factory.mktemp("pipeline") / "a work space"
    videos = write_dataset(path / "my clips", classes=7, clips=5)
    (videos / "red").rename(videos / NASTY)
    (videos / "blue/broken.mp4").touch()
    run("lowshot", "init", path, "--videos", videos)
    space = Workspace(path, path.parent / "cache")
    space.use_tiny_models(shutil.copytree(tiny_clip, path / "tiny").name, "tiny")
    space.set(
        experiments={"vae": VAE, "names": {"method": "text", "features": "tiny", "text": "tiny"}}
    )
    space.repro()
    return space


@pytest.fixture
def space(finished, tmp_path):
    shutil.copytree(finished.path.parent, tmp_path / "copy")
    return Workspace(tmp_path / "copy" / finished.path.name, tmp_path / "copy/cache")


def test_the_report(finished):
    results, reports = finished.metrics["results"], finished.path / "reports"
    assert list(results) == ["protos", "vae (gamma=0)", "vae (gamma=1)", "names"]
    assert list(results["vae (gamma=1)"]) == ["2way-0shot", "2way-1shot", "2way-2shot"]
    assert results["protos"]["2way-1shot"]["accuracy"] > 75
    vae, protos = (results[name]["2way-1shot"] for name in ("vae (gamma=1)", "protos"))
    assert vae["vs_prototypes"] == pytest.approx(vae["accuracy"] - protos["accuracy"], abs=0.02)

    page = (reports / "index.html").read_text()
    assert "blue/broken.mp4" in page
    assert "the file is empty" in page
    assert "The test set has 2 classes, so the ways are [2], not [5]" in page
    assert page.count("<img") == page.count('src="data:image/png') >= 5
    assert "Demo" not in page
    assert "=SUM(A1)|&lt;b&gt;$x$" in page
    assert r"=SUM(A1)\|\<b\>\$x\$" in (reports / "report.md").read_text()
    assert f"\n'{NASTY}," in (reports / "tables/dataset.csv").read_text()


def test_a_second_run_only_ingests_and_dvc_reads_the_metrics_and_plots(finished):
    assert finished.repro()[0] == ["ingest"]
    assert "accuracy" in finished.run("dvc", "metrics", "show", "--json").stdout
    plots = json.loads(finished.run("dvc", "plots", "show", "--json").stdout)
    assert "errors" not in plots
    assert [bool(plot[0]["content"]["data"]["values"]) for plot in plots["data"].values()] == [
        True
    ] * 3
    for path in [finished.path / "dvc.lock", *finished.path.glob("artifacts/**/*.*")]:
        assert str(finished.path.parent).encode() not in path.read_bytes(), path


def test_a_heads_param_or_code_reruns_no_extraction(space):
    space.set(experiments={"vae": VAE | {"options": {"gamma": 0.5}}})
    assert space.repro()[0] == ["ingest", "check", "train@vae", "evaluate@vae", "report"]

    space.set(experiments={"vae": None})
    space.append(
        "pipeline/lowshot/heads/prototypes.py",
        "Prototypes.describe = lambda _, x: x[:, 0] * 0 + 1\n",
    )
    stages, _ = space.repro()
    assert stages == ["ingest", "check", "train@protos", "evaluate@protos", "report"]
    assert space.metrics["results"]["protos"]["2way-1shot"]["accuracy"] == 50

    # The removed experiment has left the report, although DVC keeps its files.
    assert (space.path / "artifacts/results/vae.safetensors").exists()
    assert list(space.metrics["results"]) == ["protos", "names"]
    assert not list((space.path / "reports").rglob("*vae*"))
    assert "gamma" not in (space.path / "reports/report.md").read_text()


def test_only_changed_clips_and_recipes_are_extracted(space):
    videos = space.path / "my clips"

    def extracted():
        return space.repro("features@tiny")[1].split("extracted ")[1].split()[0]

    write_dataset(videos / "lime", classes=2, clips=5, first=5)
    assert extracted() == "10"
    (videos / "blue/blue_0.mp4").rename(videos / "blue/renamed.mp4")
    assert extracted() == "0"
    assert (
        "blue/renamed.mp4"
        in lowshot.load_features(space.path / "artifacts/features/tiny.h5").clip_id
    )
    write_coloured(videos / "blue/blue_1.mp4", 0.6, 99)
    assert extracted() == "1"
    space.set(features={"tiny": {"model": "tiny", "frames": 3}})
    assert extracted() == "45"
    space.append("tiny/config.json", "\n")
    assert extracted() == "45"


def test_faults_are_reported_together_before_any_extraction(space, tiny_bert):
    space.set(
        features={"tiny": {"model": "tiny", "frames": 3}},
        text={"bert": {"model": str(tiny_bert)}},
        episodes={"fit": False},
        experiments={
            "vae": VAE | {"options": {"gama": 1}},
            "names": {"method": "text", "features": "tiny", "text": "bert"},
            "protos": {"method": "prototypes", "features": "tiny2", "text": "none"},
        },
    )
    stages, said = space.repro(ok=False)
    assert stages == ["ingest", "check"]
    assert "5-way episodes need 5 classes, but the test set has 2. Lower episodes.ways to 2" in said
    assert "experiments.vae.options: unknown key 'gama'. Did you mean 'gamma'?" in said
    assert "share no space" in said
    assert "unknown features entry 'tiny2'. Did you mean 'tiny'?" in said


def test_too_many_unusable_clips_fail_the_sample_stage(space):
    (space.path / "my clips/blue/other.mp4").write_text("not a video")
    stages, said = space.repro(ok=False)
    assert stages == ["ingest", "sample"]
    assert "2 of 37 clips (5.4%) are unusable" in said
    assert len(lowshot.load_features(space.path / "artifacts/features/tiny.h5")) == 35
