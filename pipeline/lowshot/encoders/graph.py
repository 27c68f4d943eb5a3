"""Rewrites of an OpenVINO graph that save work and keep its result."""

import numpy as np
import openvino as ov
import openvino.opset13 as ops

_ELEMENTWISE = {"Add", "Multiply", "Gelu", "Sigmoid", "Swish", "Relu"}


def constant_input(node: ov.Node, port: int) -> np.ndarray | None:
    source = node.input_value(port).get_node()
    return source.get_data() if source.get_type_name() == "Constant" else None


def shape_of(output: ov.Output) -> list[int]:
    """Empty if it is not known before inference."""
    return list(output.get_shape()) if output.get_partial_shape().is_static else []


def _treats_tokens_alone(node: ov.Node) -> bool:
    kind = node.get_type_name()
    if kind == "MatMul":
        return constant_input(node, 1) is not None and not node.get_attributes()["transpose_a"]
    if kind == "MVN":
        axes = constant_input(node, 1)
        return axes is not None and axes.tolist() in ([-1], [2])
    return kind in _ELEMENTWISE


def skip_unread_tokens(model: ov.Model) -> None:
    """Where only the class token is read, run what follows the last attention on it alone."""
    nodes = model.get_ordered_ops()
    for gather in [node for node in nodes if node.get_type_name() == "Gather"][-1:]:
        shape = shape_of(gather.input_value(0))
        index, axis = constant_input(gather, 1), constant_input(gather, 2)
        if len(shape) != 3 or index is None or axis is None or index.any() or (axis != 1).any():
            return
        tail = {gather.get_name(): gather}
        for node in reversed(nodes):
            readers = [
                port.get_node() for out in node.outputs() for port in out.get_target_inputs()
            ]
            if (
                _treats_tokens_alone(node)
                and shape_of(node.output(0))[:-1] == shape[:-1]
                and all(reader.get_name() in tail for reader in readers)
            ):
                tail[node.get_name()] = node
        for port in [port for node in tail.values() for port in node.inputs()]:
            source = port.get_source_output()
            if source.get_node().get_name() not in tail and shape_of(source)[:-1] == shape[:-1]:
                port.replace_source_output(ops.slice(source, [0], [1], [1], [1]).output(0))
        model.validate_nodes_and_infer_types()


def pool_first(model: ov.Model) -> None:
    """An average after a 1 x 1 convolution equals one before it, which leaves fewer pixels."""
    for pool in model.get_ordered_ops():
        if pool.get_type_name() != "AvgPool":
            continue
        conv = pool.input_value(0).get_node()
        if (
            conv.get_type_name() == "Convolution"
            and shape_of(conv.input_value(1))[2:] == [1, 1]
            and shape_of(conv.input_value(0))[2:] == shape_of(conv.output(0))[2:]
            and len(conv.output(0).get_target_inputs()) == 1
        ):
            for reader in pool.output(0).get_target_inputs():
                reader.replace_source_output(conv.output(0))
            pool.input(0).replace_source_output(conv.input_value(0))
            conv.input(0).replace_source_output(pool.output(0))
    model.validate_nodes_and_infer_types()


def simplify_gelu(model: ov.Model) -> None:
    """Use x * sigmoid(a x + b x^3), which is GELU's tanh form and within 5e-4 of its erf form.

    OpenVINO's own kernels for both take several times as long.
    """
    a, b = np.float32(2 * np.sqrt(2 / np.pi)), np.float32(2 * np.sqrt(2 / np.pi) * 0.044715)
    for node in model.get_ordered_ops():
        if node.get_type_name() == "Gelu":
            x = node.input_value(0)
            inner = ops.multiply(x, ops.add(ops.multiply(ops.multiply(x, x), b), a))
            node.output(0).replace(ops.multiply(x, ops.sigmoid(inner)).output(0))
