"""OpenPose, through the pyopenpose of the user's own build."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lowshot.base.errors import LowshotError
from lowshot.base.workers import run_worker

_HOME, _PYTHON = "LOWSHOT_OPENPOSE", "LOWSHOT_OPENPOSE_PYTHON"
_ALTERNATIVE = (
    "Without a build, use `model: blazepose`, or give the folder of OpenPose's JSON files as the "
    "model."
)


class OpenPose:
    def __init__(self) -> None:
        self.home = Path(os.environ.get(_HOME, "")).expanduser().absolute()
        if not (
            os.environ.get(_HOME) and os.environ.get(_PYTHON) and (self.home / "models").is_dir()
        ):
            raise LowshotError(
                f"openpose needs a build of OpenPose with BUILD_PYTHON on. Set {_HOME} to its "
                f"folder, which holds models/ and build/, and {_PYTHON} to the interpreter that "
                f"it was built for. {_ALTERNATIVE}"
            )

    def __call__(self, clips: Sequence[np.ndarray]) -> list[list[np.ndarray]]:
        """For each clip, each frame's (people, 25, 3). OpenPose starts once for all of them."""
        with tempfile.TemporaryDirectory() as folder:
            files = [str(Path(folder, f"{number}.npy")) for number in range(len(clips))]
            for file, frames in zip(files, clips, strict=True):
                np.save(file, frames)
            request = {"home": str(self.home), "clips": files}
            try:
                found = run_worker(Path(__file__).with_name("openpose_worker.py"), request, _PYTHON)
            except LowshotError as error:
                raise LowshotError(f"{error}\nCheck {_HOME} too. {_ALTERNATIVE}") from None
        return [
            [found[f"{clip}/{frame}"] for frame in range(len(frames))]
            for clip, frames in enumerate(clips)
        ]
