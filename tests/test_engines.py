"""Ray, several devices, several encoders on one decoding, and decoders that crash or hang."""

import os
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import psutil
import pytest

import lowshot
from clips import write_dataset
from lowshot.base.isolation import CrashError, isolated
from lowshot.datasets.sources import read_source
from lowshot.encoders.torch_runtime import Replicas, TorchRuntime
from lowshot.encoders.visual_model import load_frame_encoder
from lowshot.encoders.weights import resolve
from lowshot.extraction import reading, visual
from lowshot.extraction.params import VisualParams
from lowshot.extraction.ray_engine import PRIVATE_CLUSTER
from shell import environment, run

TWO_NODES = """
import sys
from ray.cluster_utils import Cluster
node = {"num_cpus": 1, "object_store_memory": 100 << 20}
cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
cluster.add_node(**node)
print(cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""
# Extraction as it is, but with a shard for each clip, so that its progress can be seen.
EXTRACT = """
import sys, lowshot
from lowshot.store import cache
cache._FLUSH_S = 0
lowshot.extract(*sys.argv[1:], engine="ray", frames=200)
"""


def test_two_ray_nodes_give_the_local_features_although_a_worker_is_killed(
    tmp_path, tiny_clip, cache
):
    videos = write_dataset(tmp_path / "videos", classes=4, clips=10)
    (videos / "red/empty.mp4").touch()
    lowshot.extract(videos, tiny_clip, tmp_path / "local.h5", frames=200)
    shutil.rmtree(cache / "features")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", TWO_NODES], env=environment(**PRIVATE_CLUSTER), **pipes
    ) as cluster:
        env = environment(LOWSHOT_RAY_ADDRESS=cluster.stdout.readline().strip(), **PRIVATE_CLUSTER)
        with subprocess.Popen(
            [sys.executable, "-c", EXTRACT, videos, tiny_clip, tmp_path / "ray.h5"], env=env
        ) as driver:
            while not list(cache.glob("features/*/*.h5")) and driver.poll() is None:
                time.sleep(0.02)
            children = psutil.Process(cluster.pid).children(recursive=True)
            workers = [
                own
                for own in children
                if own.status() != "zombie" and "MapWorker" in "".join(own.cmdline()[:1])
            ]
            assert len(workers) == 2
            workers[0].kill()
            assert len(list(cache.glob("features/*/*.h5"))) < 30
        assert driver.returncode == 0
    assert (tmp_path / "ray.h5").read_bytes() == (tmp_path / "local.h5").read_bytes()


def test_ray_starts_its_own_cluster_and_passes_on_a_workers_message(
    videos, tiny_clip, tmp_path, cache
):
    (
        broken := shutil.copytree(tiny_clip, tmp_path / "broken") / "preprocessor_config.json"
    ).unlink()
    command = ["lowshot", "extract", videos, "--encoder", broken.parent, "--out", tmp_path / "a.h5"]
    assert "it has no preprocessor_config.json" in run(*command, "--engine", "ray", ok=False).stderr


def test_the_cluster_that_we_start_cannot_ask_a_metadata_service(monkeypatch):
    from ray._common.usage.usage_lib import get_cloud_from_metadata_requests

    asked = []
    monkeypatch.setattr("socket.getaddrinfo", lambda *address: asked.append(address) or [])
    for name, value in PRIVATE_CLUSTER.items():
        monkeypatch.setenv(name, value)
    assert (get_cloud_from_metadata_requests(), asked) == ("unknown", [])


def test_several_devices_keep_the_frames_order(tiny_clip):
    pinned = resolve(str(tiny_clip), "visual")
    frames = np.random.default_rng(0).integers(0, 255, (23, 64, 64, 3), np.uint8)
    one, *others = (TorchRuntime(load_frame_encoder(pinned), "cpu", half=False) for _ in range(3))
    assert (
        np.stack(list(Replicas(others).encode(frames))) == np.stack(list(one.encode(frames)))
    ).all()


@pytest.mark.parametrize(("starved", "left"), [(0, 2), (1, 12)])
def test_where_decoding_is_slow_other_encoders_share_its_frames(
    videos, tiny_clip, tmp_path, cache, monkeypatch, starved, left
):
    monkeypatch.setattr(visual, "STARVED", starved)
    monkeypatch.setattr(visual, "_FIRST_CLIPS", 2)
    monkeypatch.setenv("LOWSHOT_WORKERS", "1")
    clips = read_source(videos, None)
    params = VisualParams(model="tiny", precision="exact", frames=3)
    (
        second := shutil.copytree(tiny_clip, tmp_path / "second") / "preprocessor_config.json"
    ).write_text('{"size": 64}')
    own, other = (resolve(str(folder), "visual") for folder in (tiny_clip, second.parent))
    visual.extract_features(
        clips, videos, own, params, tmp_path / "a.h5", None, [visual.Encoder(other, params)]
    )
    assert visual.extract_features(clips, videos, other, params, tmp_path / "b.h5").clips == left
    shutil.rmtree(cache / "features")
    visual.extract_features(clips, videos, other, params, tmp_path / "c.h5")
    assert (tmp_path / "b.h5").read_bytes() == (tmp_path / "c.h5").read_bytes()


def test_a_crash_or_a_hang_costs_only_its_call():
    os.kill(isolated(os.getpid, 30), signal.SIGKILL)
    assert isolated(partial(divmod, 7, 2), 30) == (3, 1)
    for call, limit_s, hung in (
        (partial(os._exit, 139), 30, False),
        (partial(time.sleep, 60), 0.3, True),
    ):
        with pytest.raises(CrashError) as caught:
            isolated(call, limit_s)
        assert caught.value.hung == hung
    with pytest.raises(ZeroDivisionError):
        isolated(partial(divmod, 7, 0), 30)


def test_a_clip_on_which_the_decoder_crashes_is_listed(
    videos, tiny_clip, tmp_path, cache, monkeypatch, capsys
):
    def crashing(call, limit_s):
        return isolated(
            partial(os._exit, 139) if call.args[0].name == "red_1.mp4" else call, limit_s
        )

    monkeypatch.setattr(reading, "isolated", crashing)
    assert len(lowshot.extract(videos, tiny_clip, tmp_path / "a.h5", max_skipped=0.1)) == 11
    assert "red/red_1.mp4: the decoder crashed" in capsys.readouterr().err
