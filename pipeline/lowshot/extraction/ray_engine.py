"""The same loop on the machines of a Ray cluster. Rows come back, and the driver caches them."""

import json
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, redirect_stdout
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from lowshot.base.errors import LowshotError, first_line
from lowshot.datasets.clips import Clip
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.runtime import Runtime, open_runtime
from lowshot.encoders.weights import local_path, remember_place
from lowshot.extraction.loop import Loop, Outcome
from lowshot.extraction.reading import require_videos
from lowshot.store.feature_file import FeatureRow

_CLIPS_A_BLOCK = {"CPU": 4, "GPU": 64}  # What a killed worker loses.
_CORES_A_WORKER = 8
# For a cluster that we start. Ray's head asks three cloud metadata services what it runs on, even
# with usage statistics off. With a proxy that is no address, those requests fail before they
# connect. The last setting keeps Ray's ports on the loopback interface.
PRIVATE_CLUSTER = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "http_proxy": "off://",
    "no_proxy": "127.0.0.1,localhost",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


class _Worker:
    def __init__(self, loop: Loop, pinned: PinnedModel, place: Path | None, cores: int) -> None:
        os.environ["LOWSHOT_WORKERS"] = str(cores)
        self.loop, self.pinned, self.place = loop, pinned, place
        self.runtime: Runtime | None = None

    def _outcomes(self, clips: list[Clip]) -> Iterator[Outcome]:
        try:
            require_videos(self.loop.root, clips, "A Ray worker")
        except LowshotError:
            raise LowshotError(
                f"a Ray worker does not see the videos. Every node needs them at {self.loop.root}."
            ) from None
        if self.place:
            remember_place(self.pinned, self.place)
        params = self.loop.params
        self.runtime = self.runtime or open_runtime(self.pinned, params.precision, params.frames)
        return self.loop(clips, [self.runtime])

    def __call__(self, batch: dict[str, np.ndarray]) -> dict[str, list[Any]]:
        """A fault travels as data, so that the user gets its message and not Ray's traceback."""
        about, values = [], []
        try:
            for clip, rows in self._outcomes([Clip(**json.loads(text)) for text in batch["clip"]]):
                if isinstance(rows, str):
                    outcome: dict[str, Any] = {"cause": rows}
                else:
                    outcome = {
                        "times": rows[0].timestamps_s.tolist(),
                        "runtime": rows[0].runtime,
                    }
                about.append(json.dumps({"clip": asdict(clip), **outcome}))
                values.append(b"" if isinstance(rows, str) else rows[0].features.tobytes())
        except (LowshotError, OSError) as error:
            about.append(json.dumps({"fault": str(error)}))
            values.append(b"")
        return {"about": about, "values": np.array(values, object)}  # type: ignore[dict-item]


@contextmanager
def cluster() -> Iterator[Any]:
    if not (find_spec("ray") and find_spec("pandas")):
        raise LowshotError("the ray engine needs the extra `ray`: pip install 'ray[data]'")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    address = os.environ.get("LOWSHOT_RAY_ADDRESS")
    with patch.dict(os.environ, {} if address else PRIVATE_CLUSTER):
        import ray

        if is_ours := not ray.is_initialized():
            # The workers get this very code, which in a workspace may have been edited.
            code = {
                "py_modules": [str(Path(__file__).resolve().parents[1])],
                "excludes": ["__pycache__"],
            }
            try:
                ray.init(
                    address or "local",
                    runtime_env=code,
                    include_dashboard=False,
                    logging_level="ERROR",
                    log_to_driver=False,
                )
            except (ConnectionError, ValueError, RuntimeError) as error:
                raise LowshotError(
                    f"cannot reach Ray at {address or 'this machine'} (LOWSHOT_RAY_ADDRESS): "
                    f"{first_line(error)}"
                ) from None
    try:
        with redirect_stdout(sys.stderr):  # Ray prints its workers' troubles.
            yield ray
    finally:
        if is_ours:
            ray.shutdown()


def workers_of(ray: Any) -> tuple[int, int, int]:
    """How many, and the cores and GPUs of each: one for each GPU, or else for a few cores."""
    nodes = [
        node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")
    ]
    if not nodes:
        raise LowshotError("the Ray cluster has no node with CPUs.")
    if with_gpu := [node for node in nodes if node.get("GPU")]:
        cores = max(min(int(node["CPU"] / node["GPU"]) for node in with_gpu), 1)
        return int(sum(node["GPU"] for node in with_gpu)), cores, 1
    cores = max(int(min(_CORES_A_WORKER, *(node["CPU"] for node in nodes))), 1)
    return sum(int(node["CPU"] // cores) for node in nodes), cores, 0


def _outcome(row: dict[str, Any], frames: int) -> Outcome:
    about = json.loads(row["about"])
    if "fault" in about:
        raise LowshotError(about["fault"])
    if "cause" in about:
        return Clip(**about["clip"]), about["cause"]
    features = np.frombuffer(row["values"], "<f2").reshape(frames, -1)
    return Clip(**about["clip"]), [FeatureRow(features, np.array(about["times"]), about["runtime"])]


def on_ray(loop: Loop, clips: Sequence[Clip], pinned: PinnedModel) -> Iterator[Outcome]:
    loop = replace(loop, root=loop.root.absolute())
    with cluster() as ray:
        import ray.data as data

        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        data.DataContext.get_current().enable_progress_bars = False
        count, cores, gpus = workers_of(ray)
        blocks = -(-len(clips) // _CLIPS_A_BLOCK["GPU" if gpus else "CPU"])
        work = data.from_items(
            [{"clip": json.dumps(asdict(clip))} for clip in clips], override_num_blocks=blocks
        )
        done = work.map_batches(
            _Worker,
            fn_constructor_args=(
                loop,
                pinned,
                local_path(pinned) if pinned.is_local else None,
                cores,
            ),
            compute=data.ActorPoolStrategy(
                min_size=1, initial_size=min(count, blocks), max_size=count
            ),
            batch_size=None,
            num_cpus=cores,
            num_gpus=gpus,
        )
        try:
            # If Ray is shut down while rows are still on their way, it ends this process.
            with closing(iter(done.iter_rows())) as rows:
                yield from (_outcome(row, loop.params.frames) for row in rows)
        except ray.exceptions.RayError as error:
            raise LowshotError(
                f"Ray failed: {first_line(error)}\nFinished work stays cached."
            ) from None
