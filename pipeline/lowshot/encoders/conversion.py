"""Turning a PyTorch encoder into OpenVINO models, fastest first, and checking them against it."""

import contextlib
import io
import warnings
from collections.abc import Iterator

import numpy as np
import openvino as ov
import torch

from lowshot.encoders.catalog import CATALOG, PinnedModel
from lowshot.encoders.graph import pool_first, simplify_gelu, skip_unread_tokens
from lowshot.encoders.int8 import INT8_IS_FAST, quantize_linear_layers
from lowshot.encoders.int8_convolutions import quantize_convolutions
from lowshot.encoders.openvino_runtime import OpenVinoRuntime
from lowshot.encoders.probes import faithful
from lowshot.encoders.visual_model import load_frame_encoder


class Converter:
    def __init__(self, pinned: PinnedModel) -> None:
        self.encoder = load_frame_encoder(pinned)
        # The check below compares features by their cosine, which would miss a shifted box.
        self.quantizes = pinned.family != "detector"
        # Fixed ranges are used only for the weights on which real footage has borne them out.
        self.has_ranges = pinned.revision == CATALOG["densenet201"].revision
        self.gflops = self.encoder.gflops
        self.probes = self.encoder.probes()
        self.exact = self.encoder(torch.from_numpy(self.probes)).numpy()

    def candidates(self) -> Iterator[tuple[str, ov.Model]]:
        example = torch.from_numpy(self.probes[:1])
        try:
            # Both libraries print notes that are of no use to our users.
            with (
                warnings.catch_warnings(action="ignore"),
                contextlib.redirect_stdout(io.StringIO()),
            ):
                program = torch.export.export(self.encoder, (example,))
                model = ov.convert_model(program, input=[*example.shape])
        except Exception:  # Not every architecture can be exported; PyTorch runs those.
            return
        skip_unread_tokens(model)
        pool_first(model)
        if self.quantizes and INT8_IS_FAST:
            quantized = model.clone()
            if (
                quantize_convolutions(quantized, self.encoder, program.graph)
                if self.has_ranges
                else quantize_linear_layers(quantized)
            ):
                simplify_gelu(quantized)
                yield "openvino-int8", quantized
        yield "openvino-fp32", model

    def accepts(self, runtime: OpenVinoRuntime) -> bool:
        return faithful(np.stack(list(runtime.encode(self.probes))), self.exact)
