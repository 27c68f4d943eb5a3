"""docs/team.md, step by step: A shares features, and B works without the videos."""

import shutil

import pytest

import lowshot
from clips import write_dataset
from shell import Workspace, run

VAE = {"method": "ss-cada-vae", "features": "tiny", "text": "tiny", "options": {"gamma": 1}}
# B has no encoder, so a stage that needed one would fail. These are the signs that one ran.
ENCODING = ("Converting", "encoded", "Downloading", "Drawing")
CREDENTIALS = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_DEFAULT_REGION": "us-east-1",
}


@pytest.fixture(scope="module")
def a(tmp_path_factory, tiny_clip):
    home = tmp_path_factory.mktemp("a")
    write_dataset(home / "work/videos", classes=6, clips=4)
    run("lowshot", "init", home / "work", "--videos", home / "work/videos")
    space = Workspace(home / "work", home / "cache", **CREDENTIALS)
    space.use_tiny_models(shutil.copytree(tiny_clip, home / "tiny"), home / "tiny")
    space.set(experiments={"vae": VAE})
    space.repro()
    shutil.rmtree(home / "tiny")
    return space


def share(a, home, url, **options):
    a.run("dvc", "remote", "add", "--default", "--force", "team", url)
    for key, value in options.items():
        a.run("dvc", "remote", "modify", "team", key, value)
    for command in (["git", "add", "."], ["git", "commit", "-m", "Features"], ["dvc", "push"]):
        a.run(*command)
    run("git", "clone", a.path, home / "b")
    b = Workspace(home / "b", home / "b-cache", **CREDENTIALS)
    b.run("dvc", "pull")
    return b


def repro_without_encoders(b, *arguments):
    stages, said = b.repro(*arguments)
    assert not [sign for sign in ENCODING if sign in said]
    assert said.count("extracted ") == said.count("extracted 0 clips")
    return stages


def change_a_head(a, b):
    assert not list(b.path.rglob("*.mp4"))
    assert repro_without_encoders(b) == ["ingest", "report"]  # The page is never pushed.
    b.set(experiments={"vae": VAE | {"options": {"gamma": [1, 2]}}})
    assert repro_without_encoders(b) == ["ingest", "check", "train@vae", "evaluate@vae", "report"]
    assert b.metrics["results"]["vae (gamma=1)"] == a.metrics["results"]["vae"]

    b.set(experiments={"vae": None}, ingest={"group_pattern": r"_(\d)\."})
    b.append("pipeline/lowshot/encoders/visual_model.py", "# edited\n")
    b.append("pipeline/lowshot/datasets/download.py", "# edited\n")
    assert {"download", "sample", "features@tiny", "text@tiny", "report"} < set(
        repro_without_encoders(b)
    )
    ours, theirs = (lowshot.load_features(s.path / "artifacts/features/tiny.h5") for s in (b, a))
    assert (ours.features == theirs.features).all()
    assert set(ours.group) == set("0123")


def test_with_an_s3_remote(a, tmp_path):
    import boto3
    from moto.server import ThreadedMotoServer

    (server := ThreadedMotoServer("127.0.0.1", 0, verbose=False)).start()
    try:
        endpoint = "http://{}:{}".format(*server.get_host_and_port())
        keys = {
            "aws_access_key_id": "test",
            "aws_secret_access_key": "test",
            "region_name": "us-east-1",
        }
        boto3.client("s3", endpoint_url=endpoint, **keys).create_bucket(Bucket="team")
        change_a_head(a, share(a, tmp_path, "s3://team/lowshot", endpointurl=endpoint))
    finally:
        server.stop()


def test_with_a_local_remote(a, tmp_path, tiny_clip):
    b = share(a, tmp_path, tmp_path / "remote")
    shared = {path.read_bytes() for path in (tmp_path / "remote").rglob("*") if path.is_file()}
    assert not shared & {path.read_bytes() for path in a.path.rglob("*.mp4")}
    change_a_head(a, b)

    # No ordinary command costs B the features.
    features = b.path / "artifacts/features/tiny.h5"
    before, entry = features.read_bytes(), b.params["features"]["tiny"]
    shutil.rmtree(tmp_path / "b-cache")
    repro_without_encoders(b, "--force", "features@tiny")
    b.set(features={"tiny": entry | {"frames": 2}})
    assert "needs 24 videos that are not in videos" in b.repro(ok=False)[1]
    b.set(features={"tiny": entry}, ingest={"videos": "elsewhere"})
    assert "was made for another dataset (videos)" in b.repro(ok=False)[1]
    b.set(ingest={"videos": "videos"})
    b.run("dvc", "exp", "run", "-S", "episodes.shots=[1]")
    assert list(b.metrics["results"]["protos"]) == ["2way-1shot"]
    assert features.read_bytes() == before

    # With the videos and 10 more, in a place of B's own, and the encoder.
    videos = write_dataset(shutil.copytree(a.path / "videos", tmp_path / "disk"), 5, 2, first=4)
    b.run("lowshot", "videos", videos)
    b.set(features={"tiny": entry | {"model": str(tiny_clip)}})
    assert "extracted 10 clips, 24 from the cache" in b.repro("features@tiny")[1]
