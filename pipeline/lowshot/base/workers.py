"""Running a script in another interpreter, for packages that cannot share this environment.

A worker is called as `python SCRIPT REQUEST.json RESULT.npz`. Its dependencies stand in its inline
script metadata, from which uv builds its environment once.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from lowshot.base.errors import LowshotError

_SHOWN_LINES = 6


def run_worker(script: Path, request: dict[str, Any], setting: str) -> dict[str, np.ndarray]:
    """The environment variable `setting` may name an interpreter that has the packages already."""
    if interpreter := os.environ.get(setting):
        command = [interpreter]
    else:
        from uv import find_uv_bin

        command = [find_uv_bin(), "run", "--quiet", "--no-project", "--script"]
    # Our own packages must not leak into the worker's interpreter.
    env = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV")}
    with tempfile.TemporaryDirectory() as folder:
        asked, result = Path(folder, "request.json"), Path(folder, "result.npz")
        asked.write_text(json.dumps(request), encoding="utf-8")
        done = subprocess.run(
            [*command, script, asked, result],
            env=env,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode or not result.exists():
            lines = done.stderr.strip().splitlines()
            crashed = any(line.startswith("Traceback") for line in lines)
            cause = "\n".join(lines[-1 if crashed else -_SHOWN_LINES :])
            raise LowshotError(
                f"{script.name} failed: {cause or f'exit status {done.returncode}'}\n"
                f"To use an interpreter of your own for it, set {setting}."
            )
        with np.load(result, allow_pickle=False) as arrays:
            return dict(arrays)
