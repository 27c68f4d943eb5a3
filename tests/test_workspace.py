import pytest

from clips import write_dataset
from lowshot import LowshotError
from lowshot.base.schema import parse
from lowshot.datasets.download import download
from lowshot.datasets.manifest import Manifest
from lowshot.datasets.params import DownloadParams, IngestParams
from lowshot.evaluation.experiments import AllClassesEntry, Experiment
from lowshot.extraction.params import PoseParams, VisualParams
from lowshot.finetuning.params import FinetuneParams
from lowshot.heads.lookup import make_head
from lowshot.splits.plan import EpisodeParams
from lowshot.store.joined_file import JoinParams
from lowshot.workspace.local import locate
from lowshot.workspace.params import Params, read_yaml
from lowshot.workspace.pins import text_entries
from lowshot.workspace.presets import PRESETS, apply_preset
from lowshot.workspace.setup import init_workspace
from shell import ROOT, run

SECTIONS = {
    "finetune": FinetuneParams,
    "features": VisualParams,
    "pose": PoseParams,
    "joined": JoinParams,
}


@pytest.fixture
def workspace(tmp_path):
    (folder := tmp_path / "work").mkdir()
    (folder / "params.yaml").write_text((ROOT / "params.yaml").read_text())
    apply_preset(folder, "demo", None)
    return folder


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_keeps_the_comments_and_is_valid(workspace, name, videos):
    before = (path := workspace / "params.yaml").read_text()
    apply_preset(workspace, name, videos if "folder" in PRESETS[name] else None)
    comments = [
        [line for line in text.splitlines() if line.startswith("#")]
        for text in (before, path.read_text())
    ]
    assert comments[0] == comments[1]
    params = Params(path)
    params.section("download", DownloadParams)
    params.section("episodes", EpisodeParams)
    for section, kind in SECTIONS.items():
        params.entries(section, kind)
    assert text_entries(params)
    entries = (
        params.entries("experiments", Experiment),
        params.entries("classifiers", AllClassesEntry),
    )
    for key, experiment in (item for own in entries for item in own.items()):
        assert experiment.variants(key)
        assert any(experiment.features in params.raw[s] for s in ("features", "pose", "joined"))
        assert experiment.text in params.raw["text"]
    apply_preset(workspace, "demo", None)
    assert path.read_text() == before


def test_videos_outside_the_workspace_stay_out_of_params(workspace, tmp_path):
    videos = write_dataset(tmp_path / "my: clips #1", classes=2, clips=1)
    apply_preset(workspace, "folder", videos)
    params = read_yaml(workspace / "params.yaml")
    assert params["ingest"]["videos"].startswith("data/my: clips #1-id")
    assert IngestParams(**params["ingest"]).name == "my: clips #1"
    assert locate(params["ingest"]["videos"], workspace) == videos
    assert locate("data/other", workspace) == workspace / "data/other"
    assert not [e for e in params["experiments"].values() if make_head(e["method"]).trains]


def test_branches_whose_folders_have_one_name_keep_their_own_videos(workspace, tmp_path):
    def preset(folder):
        apply_preset(workspace, "folder", folder)
        return read_yaml(workspace / "params.yaml")["ingest"]["videos"]

    folders = [write_dataset(tmp_path / name / "clips", classes=2, clips=1) for name in "ab"]
    names = [preset(folder) for folder in folders]
    assert [locate(name, workspace) for name in names] == folders
    assert preset(folders[0]) == names[0]
    (workspace / "params.local.yaml").unlink()  # A colleague, whose folder has even the same path.
    assert preset(folders[0]) not in names


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"querys": 3}, "episodes: unknown key 'querys'. Did you mean 'queries'"),
        ({"ways": [5, 1]}, r"episodes.ways.1: should be greater than or equal to 2 \(got 1\)"),
        ({"queries": True}, "episodes.queries: is true, but must be a number"),
        ({"groups": "apart"}, "should be 'disjoint' or 'ignore'"),
        ([5], "must be a mapping"),
    ],
)
def test_a_bad_param_is_named(values, message):
    with pytest.raises(LowshotError, match=message):
        parse(EpisodeParams, values, "episodes")


def test_sweeps_expand_and_yaml_numbers_are_numbers(tmp_path):
    options = "{gamma: [0, 1], beta: [2, 3], learning_rate: 1e-2}"
    text = f"{{method: ss-cada-vae, features: f, text: t, options: {options}}}"
    (tmp_path / "params.yaml").write_text(f"experiments:\n  a: {text}\n")
    variants = Params(tmp_path / "params.yaml").entry("experiments", "a", Experiment).variants("a")
    options = [variant.head.options for variant in variants]
    assert [(o.gamma, o.beta, o.learning_rate) for o in options] == [
        (g, b, 0.01) for g in (0, 1) for b in (2, 3)
    ]


def test_the_demo_is_never_written_among_other_files(videos, tmp_path):
    params, before = DownloadParams(dataset="demo"), sorted(videos.rglob("*"))
    assert (params.serves("data/demo"), params.serves("videos")) == (True, False)
    with pytest.raises(LowshotError, match="holds other files"):
        download(Manifest("demo"), params, videos, tmp_path / "manifest.parquet")
    assert sorted(videos.rglob("*")) == before


def test_git_ignores_a_folder_of_videos_inside_the_workspace(tmp_path):
    videos = write_dataset(tmp_path / "my clips [1]", 2, 1)
    (videos / "red/red_0.mp4").rename(videos / "red/red_0.3gp")
    init_workspace(tmp_path, None, videos, update=False)
    added = run("git", "add", "--dry-run", ".", cwd=tmp_path).stdout
    assert "params.yaml" in added
    assert "red_0" not in added


def test_a_stopped_init_can_be_run_again(tmp_path, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("lowshot.workspace.presets.save_preset", stop)
        with pytest.raises(KeyboardInterrupt):
            init_workspace(tmp_path, None, None, update=False)
    init_workspace(tmp_path, None, None, update=False)
    (tmp_path / "params.yaml").unlink()
    with pytest.raises(LowshotError, match=r"already has dvc\.yaml"):
        init_workspace(tmp_path, None, None, update=False)


def test_init_replaces_nothing_and_update_keeps_the_edits(tmp_path):
    init_workspace(folder := tmp_path / "new", None, None, update=False)
    assert "analytics = false" in (folder / ".dvc/config").read_text()
    for name in ("params.yaml", "stages/train.py"):
        (folder / name).write_text("# mine\n")
    (folder / ".dvcignore").write_text("/mine/\n/data/\n")
    with pytest.raises(LowshotError, match=r"already has params\.yaml"):
        init_workspace(folder, None, None, update=False)
    init_workspace(folder, None, None, update=True)
    assert (folder / "stages/train.py").read_text() == (ROOT / "stages/train.py").read_text()
    assert {"/mine/", "/data/"} & set((folder / ".dvcignore").read_text().split()) == {"/mine/"}
    kept = [folder / "params.yaml", *folder.glob(".lowshot-backup/*/stages/train.py")]
    assert [path.read_text() for path in kept] == ["# mine\n"] * 2
