"""`dvc exp run` in a temporary copy of the workspace, and sharing the videos with `dvc add`."""

import shutil
from pathlib import Path

import pytest

from clips import write_dataset
from lowshot import LowshotError
from lowshot.datasets.clips import Clip, read_clips
from lowshot.datasets.download import download
from lowshot.datasets.manifest import Manifest
from lowshot.datasets.params import DownloadParams
from lowshot.workspace.downloads import current_videos, download_folder
from lowshot.workspace.local import locate, set_place
from lowshot.workspace.params import Params
from lowshot.workspace.setup import init_workspace
from lowshot.workspace.temporary import link_untracked
from shell import Workspace, run


def test_an_experiment_sees_new_videos_and_a_colleague_pulls_added_ones(tmp_path, tiny_clip):
    videos = write_dataset(tmp_path / "disk/clips", classes=2, clips=2)
    init_workspace(tmp_path / "work", None, videos, update=False)
    space = Workspace(tmp_path / "work", tmp_path / "cache")
    space.use_tiny_models(Path("data/tiny"), Path("data/tiny"))
    shutil.copytree(tiny_clip, space.path / "data/tiny")
    space.repro("ingest")
    space.run("git", "add", ".")
    space.run("git", "commit", "-m", "Four clips")

    write_dataset(videos, classes=2, clips=1, first=2)
    assert "6 clips, 2 classes" in space.run("dvc", "exp", "run", "--temp", "ingest").stderr
    assert len(read_clips(space.path / "artifacts/clips.parquet")) == 4
    assert (space.path / "data/tiny/config.json").exists()

    name = space.params["ingest"]["videos"]
    space.run("dvc", "add", videos, "--out", name)
    space.run("git", "add", ".")
    assert space.run("git", "ls-files", "data").stdout.split() == [f"{name}.dvc"]
    space.run("git", "commit", "-m", "Videos")
    run("git", "clone", space.path, colleague := tmp_path / "colleague")
    run("dvc", "remote", "add", "--default", "team", space.path / ".dvc/cache", cwd=colleague)
    run("dvc", "pull", f"{name}.dvc", cwd=colleague)
    assert len(list(locate(name, colleague).rglob("*.mp4"))) == 6


@pytest.fixture
def real(tmp_path, monkeypatch):
    """The real workspace, as a stage sees it from the copy in which DVC's queue runs it."""
    (copy := tmp_path / ".dvc/tmp/exps/tmpabc").mkdir(parents=True)
    monkeypatch.chdir(copy)
    monkeypatch.setenv("DVC_ROOT", str(tmp_path))
    return tmp_path


def write(*paths, text=""):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def test_the_videos_are_the_real_workspaces_unless_dvc_tracks_them(real, monkeypatch):
    set_place("data/mine", real / "disk", real)
    write("videos/README", "added/a.mp4", "added.dvc", "unpulled.dvc")
    write("data/mine/old.mp4", "data/mine.dvc")
    names = ["data/mine", "data/demo", "../clips", "videos", "unpulled"]
    assert [locate(name) for name in names] == [real / "disk", *(real / n for n in names[1:])]
    assert locate("added") == Path("added")
    monkeypatch.chdir(real / ".dvc")  # Any other folder, such as a workspace inside another.
    assert locate("videos") == Path("videos")


def test_a_list_that_was_edited_after_queueing_is_refused(real):
    write("list.csv", real / "list.csv", text="path,label")
    assert locate("list.csv") == real / "list.csv"
    write(real / "list.csv", text="path,label\na.mp4,run")
    with pytest.raises(LowshotError, match="changed since this experiment was queued"):
        locate("list.csv")


def test_untracked_files_that_params_name_are_linked_and_tracked_ones_stay(real):
    names = ["data/demo/keypoints/a.json", "model/weights", "model/config.json", "sentences.csv"]
    write(*(real / name for name in [*names, "data/demo/a.mp4"]), text="real")
    write(*names[2:], text="queued")
    text = {"a": {"model": "model", "descriptions": "sentences.csv", "templates": ["x" * 300]}}
    pose = {"data": {"model": "data/demo/keypoints"}}
    for _ in range(2):
        link_untracked({"ingest": {"videos": "data/demo"}, "text": text, "pose": pose, "b": "data"})
    assert [Path(name).read_text() for name in names] == ["real", "real", "queued", "queued"]
    assert not Path("data/demo/a.mp4").exists()
    with pytest.raises(LowshotError, match=r"cannot reach model/\.\./sentences\.csv"):
        link_untracked({"text": "model/../sentences.csv"})


@pytest.fixture
def drawings(monkeypatch):
    """The seeds that were drawn, by a quick stand-in whose one video holds its seed."""
    seeds = []

    def draw(folder, clips_per_class, seed):
        seeds.append(seed)
        write(folder / "a/a.mp4", folder / "keypoints/a/a/0.json", text=str(seed))
        return [Clip("a/a.mp4", "a/a.mp4", "a")]

    monkeypatch.setattr("lowshot.datasets.demo.generate.generate_demo", draw)
    return seeds


def demo_params(seed, folder=Path()):
    text = f"download: {{dataset: demo, seed: {seed}}}\ningest: {{videos: data/demo}}\n"
    write(folder / "params.yaml", text=text + "pose: {a: {model: data/demo/keypoints}}")
    return Params(folder / "params.yaml")


def download_stage(params):
    link_untracked(params.raw)
    settings = params.section("download", DownloadParams)
    download(Manifest("demo", "other"), settings, download_folder(params), Path("out", "m.parquet"))
    Path("out/m.parquet").unlink()


def seen(params):
    video = current_videos(params) / "a/a.mp4"
    link_untracked(params.raw)
    return video.read_text() + Path("data/demo/keypoints/a/a/0.json").read_text()


@pytest.mark.parametrize("download_runs", [True, False])
def test_an_experiment_shares_the_demo_or_draws_its_own(real, drawings, download_runs):
    demo_params(0, real)
    for _ in range(2):
        download_stage(demo_params(0))
    assert (seen(Params()), drawings) == ("00", [0])
    params = demo_params(1)
    if download_runs:
        download_stage(params)
    assert (seen(params), drawings) == ("11", [0, 1])
    assert [path.read_text() for path in (real / "data").rglob("[a0].*")] == ["0", "0"]


def test_the_demo_is_redrawn_only_if_it_is_another_or_is_damaged(tmp_path, drawings, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in (0, 0, 1):
        download_stage(demo_params(seed))
    assert drawings == [0, 1]
    assert seen(demo_params(0)) == "00"  # Back on a branch whose dvc.lock is up to date.
    write("data/demo/a/a.mp4", text="damaged")
    download_stage(Params())
    assert (seen(Params()), drawings) == ("00", [0, 1, 0, 0])
