"""How much of DenseNet201 can leave fp32: the time, and the errors on real and on dark frames."""

import re
from pathlib import Path
from unittest.mock import patch

import numpy as np
import openvino as ov
import torch

import lowshot
from footage import some_clips
from lowshot.encoders import int8_convolutions
from lowshot.encoders.conversion import Converter
from lowshot.encoders.probes import cosines
from lowshot.encoders.weights import resolve
from timing import best_of, print_table

USED = int8_convolutions._LAYERS.pattern
# The layers in int8, and the precision of the others.
DESIGNS = {
    "fp32": ("no layer", "f32"),
    "int8 in the later layers (used)": (USED, "f32"),
    "The same, with bfloat16 for the others": (USED, "bf16"),
    "int8 in all dense blocks": ("denseblock", "f32"),
}


def run(videos: Path) -> None:
    converter, rows = Converter(resolve("densenet201", "visual")), []
    real = np.stack([lowshot.sample_frames(path, 1)[0] for path in some_clips(videos, 12)])
    frames = np.vstack([real, real // 10, real // 30])
    exact = converter.encoder(torch.from_numpy(frames)).numpy()
    for name, (layers, precision) in DESIGNS.items():
        with patch.object(int8_convolutions, "_LAYERS", re.compile(layers)):
            _, model = next(converter.candidates())
        config = {"INFERENCE_PRECISION_HINT": precision, "INFERENCE_NUM_THREADS": 1}
        infer = ov.compile_model(model, "CPU", config)
        got = np.vstack([infer(frame[None])[0] for frame in frames])
        seconds = best_of(20, lambda infer=infer: infer(frames[:1]))
        worst = cosines(got, exact).reshape(3, -1).min(1)
        rows.append([name, f"{1000 * seconds:.0f} ms", *(f"{own:.3f}" for own in worst)])
    columns = ["A frame on a core", "Worst frame", "At 1/10 brightness", "At 1/30"]
    print_table(["Designs for DenseNet201", *columns], rows)
