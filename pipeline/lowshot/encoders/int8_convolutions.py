"""Int8 convolutions for DenseNet201, with ranges read from the model, not from calibration data.

Each convolution follows a batch normalisation and a ReLU, so the mean and spread of every channel
of its input are known from training. A channel's 8 bits span far more than that spread, since
some pictures exceed it many times.
"""

import re

import numpy as np
import openvino as ov
import openvino.opset13 as ops
import torch

from lowshot.encoders.graph import constant_input
from lowshot.encoders.int8 import int8_kernel

# A range in standard deviations. The last block's channels each answer to one kind of object, and
# so are far larger where that fills the frame.
_DEVIATIONS, _LAST_DEVIATIONS = 18, 48
# In earlier layers, the signal of dark or foggy footage is smaller than one step of that range.
_LAYERS = re.compile(r"denseblock[34]|denseblock2.*norm2")


def _ranges(encoder: torch.nn.Module) -> dict[str, np.ndarray]:
    """The largest value of each channel, by the name of its ReLU's module."""
    ranges = {}
    for name, norm in encoder.named_modules():
        if isinstance(norm, torch.nn.BatchNorm2d) and _LAYERS.search(name):
            variance = np.asarray(norm.running_var)
            deviation = np.abs(norm.weight.numpy()) * np.sqrt(variance / (variance + norm.eps))
            spread = deviation * (_LAST_DEVIATIONS if "denseblock4" in name else _DEVIATIONS)
            high = np.maximum(norm.bias.numpy() + spread, spread / 4 + 1e-12)
            ranges[f"{name}.act"] = high.astype(np.float32)[None, :, None, None]
    return ranges


def quantize_convolutions(model: ov.Model, encoder: torch.nn.Module, graph: torch.fx.Graph) -> bool:
    """Rewrite them in place. False if the model has none of this kind.

    `graph` is the exported encoder, after whose nodes the model's are named.
    """
    by_module, found = _ranges(encoder), False
    ranges = {
        node.name: by_module[module]
        for node in graph.nodes
        for module, _ in node.meta.get("nn_module_stack", {}).values()
        if module in by_module
    }
    low, top = np.float32(0), np.float32(255)
    for node in model.get_ordered_ops():
        if node.get_type_name() != "Convolution":
            continue
        relu, weights = node.input_value(0).get_node(), constant_input(node, 1)
        high = ranges.get(relu.get_friendly_name().split("/")[0])
        if high is None or weights is None or relu.get_type_name() != "Relu":
            continue
        levels = ops.fake_quantize(relu, np.zeros_like(high), high, low, top, 256)
        node.input(0).replace_source_output(levels.output(0))
        node.input(1).replace_source_output(int8_kernel(weights * high / 255)[0].output(0))
        found = True
    model.validate_nodes_and_infer_types()
    return found
