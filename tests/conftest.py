import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import models
from clips import write_dataset
from hosts import Host

# The models are tiny and the test files run side by side, so more threads would only spin.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

settings.register_profile(
    "quick",
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _session_cache(tmp_path_factory):
    """No test touches the user's cache."""
    os.environ["LOWSHOT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """A cache with no features. Converted models are shared, because converting takes seconds."""
    shared = Path(os.environ["LOWSHOT_CACHE"]) / "models"
    shared.mkdir(exist_ok=True)
    (folder := tmp_path / "cache").mkdir()
    (folder / "models").symlink_to(shared)
    monkeypatch.setenv("LOWSHOT_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def tiny_clip(tmp_path_factory):
    return models.save_clip(tmp_path_factory.mktemp("models") / "tiny-clip")


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    return models.save_bert(tmp_path_factory.mktemp("models") / "tiny-bert")


@pytest.fixture
def videos(tmp_path):
    return write_dataset(tmp_path / "videos", classes=3, clips=4)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("LOWSHOT_TEST_DATA"):
        pytest.skip("LOWSHOT_TEST_DATA is not set")
    return Path(os.environ["LOWSHOT_TEST_DATA"])


@pytest.fixture
def host(monkeypatch):
    with Host() as server:
        monkeypatch.setenv("LOWSHOT_MIRROR", server.url)
        monkeypatch.setattr("lowshot.base.web.RETRY_WAITS_S", (0, 0))
        yield server
        server.shutdown()
