"""Int8 linear layers that need no calibration data, so that no footage can be out of range.

Three things keep a transformer's features close to fp32:

- Each token is scaled by its own largest value, at run time. Nothing is ever clipped.
- A few channels of a transformer are far larger than the rest and would use up the 8 bits. Each
  block of channels is mixed by a Hadamard rotation first, and the weights by the same one, which
  leaves the product unchanged (the idea of QuaRot, Ashkboos et al. 2024).
- Without VNNI, x86 adds two neighbouring products in 16 bits and saturates. Weights are scaled so
  that no neighbouring pair can overflow, which keeps more than the usual 7 bits.
"""

from collections import defaultdict

import numpy as np
import openvino as ov
import openvino.opset13 as ops

from lowshot.encoders.graph import constant_input, shape_of

_BLOCK = 32
_MIN_TOKENS = 16  # Fewer are bound by memory, not arithmetic.
_ZERO_POINT = 128


def _constant(value: np.ndarray | float) -> ov.Node:
    return ops.constant(np.asarray(value, np.float32))


def _rotation() -> np.ndarray:
    matrix = np.ones((1, 1))
    while len(matrix) < _BLOCK:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    # Random signs spread an offset that all channels share, as GELU leaves, instead of summing it.
    signs = np.random.default_rng(0).choice([-1, 1], (_BLOCK, 1))
    return (signs * matrix / np.sqrt(_BLOCK)).astype(np.float32)


def quantize_weights(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(out, in) floats -> int8 values and an (out,) scale. 255 x any pair's sum fits 16 bits."""
    pairs = np.abs(weights[:, 0::2] + weights[:, 1::2]).max(1)
    scale = np.maximum(np.maximum(pairs, np.abs(weights).max(1)) / 127, 1e-30)
    return np.round(weights / scale[:, None]).astype(np.int8), scale


def _quantize_tokens(source: ov.Output, rotation: np.ndarray) -> tuple[ov.Node, ov.Node]:
    """Tokens as a (1, channels, tokens, 1) uint8 image, and each token's (1, tokens, 1) range."""
    channels = shape_of(source)[-1]
    mixed = ops.matmul(ops.reshape(source, [-1, _BLOCK], False), _constant(rotation), False, False)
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
    values, scale = quantize_weights(weights)
    scale = scale / 127
    kernel = ops.multiply(
        ops.convert(ops.constant(values[:, :, None, None]), "f32"),
        _constant(scale[:, None, None, None]),
    )
    y = ops.convolution(image, kernel, [1, 1], [0, 0], [0, 0], [1, 1])
    offset = -_ZERO_POINT * values.sum(1, dtype=np.int64) * scale
    y = ops.add(y, _constant(offset[None, :, None, None]))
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

    rotation = _rotation()
    for readers in layers.values():
        image, largest = _quantize_tokens(readers[0][0].input_value(0), rotation)
        for node, weights in readers:
            rotated = (weights.reshape(-1, _BLOCK) @ rotation).reshape(weights.shape)
            y = ops.reshape(_linear(image, largest, rotated), shape_of(node.output(0)), False)
            node.output(0).replace(y.output(0))
    model.validate_nodes_and_infer_types()
    return bool(layers)
