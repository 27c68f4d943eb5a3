"""A network as a plain list of PyTorch operations, which runs without the package that made it.

Importing transformers or timm takes longer than a GPU needs for a hundred clips. PyTorch's own
stored forms are pickles, so the list is kept as JSON, and nothing but tensor operations is run.
"""

import json
import operator
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch.fx import Node

from lowshot.encoders.network import Network

# An operation's name, its arguments and its keyword arguments. Its result gets the next number,
# after those of the tensors and of the pixels.
Step = tuple[str, list[Any], dict[str, Any]]

_ON_SIZES = ("getitem", "add", "sub", "mul", "floordiv", "truediv", "mod")
_CONSTANTS = (torch.dtype, torch.layout, torch.memory_format)
# Memory is laid out differently on a GPU, where a view may not be possible.
_REPLACED = {"view.default": "reshape.default"}


@cache
def _operation(name: str) -> Callable[..., Any]:
    if name in _ON_SIZES:
        return getattr(operator, name)
    found = operator.attrgetter(name)(torch.ops.aten)
    if any(argument.name == "filename" for argument in found._schema.arguments):
        raise ValueError(f"{name} is no tensor operation")
    return found


def _inputs(value: Any) -> list[int]:
    if isinstance(value, dict):
        return [value["result"]] if "result" in value else []
    return [number for item in value for number in _inputs(item)] if isinstance(value, list) else []


class Recorded(torch.nn.Module):
    def __init__(self, tensors: list[torch.Tensor], steps: list[Step]) -> None:
        super().__init__()
        self.tensors = torch.nn.ParameterList(torch.nn.Parameter(t, False) for t in tensors)
        self.steps = steps
        last_use = {
            number: at
            for at, (_, arguments, keywords) in enumerate(steps)
            for number in _inputs([*arguments, *keywords.values()])
        }
        self._finished: list[list[int]] = [[] for _ in steps]
        for number, at in last_use.items():
            self._finished[at].append(number)
        for name, _, _ in steps:
            _operation(name)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        results: list[Any] = [*self.tensors, pixels]

        def filled(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(filled, value))
            if not isinstance(value, dict):
                return value
            if "result" in value:
                return results[value["result"]]
            return getattr(torch, value["constant"]) if "constant" in value else pixels.device

        for (name, arguments, keywords), finished in zip(self.steps, self._finished, strict=True):
            named = {key: filled(value) for key, value in keywords.items()}
            results.append(_operation(name)(*filled(arguments), **named))
            for number in finished:
                results[number] = None
        return results[-1]


class _Embedding(torch.nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.backbone, self.embed = network.backbone, network.embed

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.embed(self.backbone, pixels).clone()  # So the last step is the output.


def record(network: Network, pixels: torch.Tensor) -> Recorded:
    """For any number of frames. It raises whatever `torch.export` does where that fails."""
    with warnings.catch_warnings(action="ignore"):
        any_count = [{0: torch.export.Dim.DYNAMIC}]
        exported = torch.export.export(_Embedding(network), (pixels,), dynamic_shapes=any_count)
        nodes = (module := exported.module()).graph.nodes
    stored = [node for node in nodes if node.op == "get_attr" and node.users]
    calls = [
        node for node in nodes if node.op == "call_function" and "_assert" not in str(node.target)
    ]
    given = [node for node in nodes if node.op == "placeholder"]
    numbers = {node: number for number, node in enumerate([*stored, *given, *calls])}

    def plain(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        if isinstance(value, Node):
            return {"result": numbers[value]}
        if isinstance(value, _CONSTANTS):
            return {"constant": str(value).removeprefix("torch.")}
        return {"device": True} if isinstance(value, torch.device) else value

    def step(node: Any) -> Step:
        name = _REPLACED.get(node.target.__name__, node.target.__name__)
        return name, plain(node.args), {key: plain(value) for key, value in node.kwargs.items()}

    tensors = [operator.attrgetter(node.target)(module).detach() for node in stored]
    return Recorded(tensors, json.loads(json.dumps(list(map(step, calls)))))
