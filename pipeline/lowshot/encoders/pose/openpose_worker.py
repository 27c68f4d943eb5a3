"""OpenPose 1.7 in the interpreter of its build: each frame's people in BODY_25 order."""

import json
import os
import sys

import numpy as np


def main(request_path: str, result_path: str) -> None:
    with open(request_path, encoding="utf-8") as file:
        request = json.load(file)
    home = request["home"]
    # In place of this script's folder, whose openpose.py would hide the build's package.
    sys.path[0] = os.path.join(home, "build", "python")
    from openpose import pyopenpose

    wrapper = pyopenpose.WrapperPython()
    wrapper.configure(
        {
            "model_folder": os.path.join(home, "models", ""),
            "model_pose": "BODY_25",
            "render_pose": 0,
        }
    )
    wrapper.start()
    found: dict = {}
    for clip, path in enumerate(request["clips"]):
        for frame, picture in enumerate(np.load(path)):
            datum = pyopenpose.Datum()
            # OpenPose only borrows the array's memory, so the array needs a name until it is done.
            bgr = np.ascontiguousarray(picture[..., ::-1])
            datum.cvInputData = bgr
            wrapper.emplaceAndPop(pyopenpose.VectorDatum([datum]))
            people = datum.poseKeypoints  # With nobody, None or a scalar.
            found[f"{clip}/{frame}"] = people if np.ndim(people) == 3 else np.zeros((0, 25, 3))
    np.savez(result_path, **found)


if __name__ == "__main__":
    main(*sys.argv[1:])
