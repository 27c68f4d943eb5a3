"""Int8 linear layers that need no calibration data, so that no footage can be out of range.

Three things keep a transformer's features close to fp32:

- Each token is scaled by its own largest value, at run time. Nothing is ever clipped.
- A few channels of a transformer are far larger than the rest and would use up the 8 bits. Each
  block of channels is mixed by a Hadamard rotation first, and the weights by the same one, which
  leaves the product unchanged (the idea of QuaRot, Ashkboos et al. 2024).
- Without VNNI, x86 adds two neighbouring products in 16 bits and saturates. Weights are scaled so
  that no neighbouring pair can overflow, which keeps more than the usual 7 bits.
"""

import math
import platform
from collections import defaultdict

import numpy as np
import openvino as ov
import openvino.opset13 as ops

from lowshot.encoders.graph import constant_input, shape_of

INT8_IS_FAST = platform.machine().lower() in {"x86_64", "amd64"}
_BLOCK = 32
# On dark footage, most of the error comes from the first transformer block, which has four inputs.
# Mixing more channels there removes it, and would cost too much everywhere.
_FIRST_INPUTS, _FIRST_BLOCK = 4, 256
_MIN_TOKENS = 16  # Fewer are bound by memory, not arithmetic.
_ZERO_POINT = 128


def _constant(value: np.ndarray | float) -> ov.Node:
    return ops.constant(np.asarray(value, np.float32))


def _rotation(size: int) -> np.ndarray:
    matrix = np.ones((1, 1))
    while len(matrix) < size:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    # Random signs spread an offset that all channels share, as GELU leaves, instead of summing it.
    signs = np.random.default_rng(0).choice([-1, 1], (size, 1))
    return (signs * matrix / np.sqrt(size)).astype(np.float32)


def quantize_weights(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(out, in) floats -> int8 values and an (out,) scale. 255 x any pair's sum fits 16 bits."""
    pairs = np.abs(weights[:, 0::2] + weights[:, 1::2]).max(1)
    scale = np.maximum(np.maximum(pairs, np.abs(weights).max(1)) / 127, 1e-30)
    return np.round(weights / scale[:, None]).astype(np.int8), scale


def int8_kernel(weights: np.ndarray) -> tuple[ov.Node, np.ndarray]:
    """A convolution's (out, in, height, width) weights, and each output's rounded sum."""
    by_position = weights.transpose(0, 2, 3, 1)  # The pairs are neighbouring input channels.
    values, scale = quantize_weights(by_position.reshape(len(weights), -1))
    stored = ops.constant(values.reshape(by_position.shape).transpose(0, 3, 1, 2).copy())
    kernel = ops.multiply(ops.convert(stored, "f32"), _constant(scale[:, None, None, None]))
    return kernel, values.sum(1, dtype=np.int64) * scale


def _quantize_tokens(source: ov.Output, rotation: np.ndarray) -> tuple[ov.Node, ov.Node]:
    """Tokens as a (1, channels, tokens, 1) uint8 image, and each token's (1, tokens, 1) range."""
    channels = shape_of(source)[-1]
    blocks = ops.reshape(source, [-1, len(rotation)], False)
    mixed = ops.matmul(blocks, _constant(rotation), False, False)
    x = ops.reshape(mixed, [1, -1, channels], False)
    largest = ops.maximum(
        ops.maximum(ops.reduce_max(x, [2], True), ops.negative(ops.reduce_min(x, [2], True))),
        _constant(1e-20),
    )
    x = ops.add(ops.multiply(x, ops.divide(_constant(127), largest)), _constant(_ZERO_POINT))
    low, high = _constant(0), _constant(255)
    x = ops.fake_quantize(x, low, high, low, high, 256)
    return ops.transpose(ops.reshape(x, [1, 1, -1, channels], False), [0, 3, 1, 2]), largest


def _linear(image: ov.Node, largest: ov.Node, weights: np.ndarray) -> ov.Node:
    # As a 1 x 1 convolution: on AVX2, OpenVINO's int8 matrix product is no faster than fp32.
    kernel, sums = int8_kernel(weights[:, :, None, None] / 127)
    y = ops.convolution(image, kernel, [1, 1], [0, 0], [0, 0], [1, 1])
    y = ops.add(y, _constant(-_ZERO_POINT * sums[None, :, None, None]))
    y = ops.reshape(ops.transpose(y, [0, 2, 3, 1]), [1, -1, len(weights)], False)
    return ops.multiply(y, largest)


def quantize_linear_layers(model: ov.Model) -> bool:
    """Rewrite, in place, each linear layer that is applied to many tokens. False if none is."""
    layers = defaultdict(list)  # Query, key and value share their input.
    for node in model.get_ordered_ops():
        if node.get_type_name() != "MatMul" or node.get_attributes()["transpose_a"]:
            continue
        weights, shape = constant_input(node, 1), shape_of(node.input_value(0))
        if weights is None or weights.ndim != 2 or not shape:
            continue
        if np.prod(shape[:-1]) >= _MIN_TOKENS and shape[-1] % _BLOCK == 0:
            weights = weights if node.get_attributes()["transpose_b"] else weights.T
            layers[node.input_value(0)].append((node, weights))

    for number, readers in enumerate(layers.values()):
        source = readers[0][0].input_value(0)
        size = _FIRST_BLOCK if number < _FIRST_INPUTS else _BLOCK
        rotation = _rotation(math.gcd(size, shape_of(source)[-1]))
        image, largest = _quantize_tokens(source, rotation)
        for node, weights in readers:
            rotated = (weights.reshape(-1, len(rotation)) @ rotation).reshape(weights.shape)
            y = ops.reshape(_linear(image, largest, rotated), shape_of(node.output(0)), False)
            node.output(0).replace(y.output(0))
    model.validate_nodes_and_infer_types()
    return bool(layers)
