"""An export's graph as a torch network again, which needs none of the code that built it."""

from __future__ import annotations

import json
import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from envs.agents.exported import DOCUMENT_FILE, SCORES, VALUES, WEIGHTS_FILE, ExportedPolicy
from envs.arrays import read_arrays


def _scatter_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, include_self: bool = True
) -> Tensor:
    """Torch's ONNX exporter turns a mean into a plain assignment, and says nothing."""
    if reduce != "mean":
        return x.scatter_reduce(dim, index, source, reduce, include_self=include_self)
    totals = x.scatter_reduce(dim, index, source, "sum", include_self=include_self)
    counts = torch.full_like(x, int(include_self)).scatter_add(dim, index, torch.ones_like(source))
    return (totals / counts.clamp_min(1)).to(x.dtype)


#: Where torch's operation of the same name will not do. A graph keeps no strides, so a view may
#: need a copy, and it keeps no overloads.
INSTEAD: dict[str, Callable[..., Any]] = {
    "view": torch.reshape,
    "scatter_reduce": _scatter_reduce,
    "sym_size": lambda x, dim: x.shape[dim],
    "sym_numel": lambda x: x.numel(),
    "python.sym_max": torch.sym_max,
    "python.sym_min": torch.sym_min,
    "python.sym_float": torch.sym_float,
    **dict.fromkeys(("alias", "clone", "detach"), lambda x: x),
}
NARROW_INTEGERS = ("int8", "int16", "int32", "uint8", "uint16", "uint32", "uint64")


def read_weights(policy: ExportedPolicy) -> dict[str, np.ndarray]:
    return read_arrays(policy.files[WEIGHTS_FILE])


class Replay(nn.Module):
    """Takes the graph's inputs in order, and returns its scores and values.

    Loading the policy has checked every operation's name against the runtime's table. With `widen`,
    every integer is an int64 inside, since other runtimes have few operations on the narrow ones.
    """

    def __init__(self, policy: ExportedPolicy, *, widen: bool = False) -> None:
        super().__init__()
        self._graph, self._widen = json.loads(policy.files[DOCUMENT_FILE])["graph"], widen
        self.inputs: list[str] = self._graph["inputs"]
        weights = read_weights(policy)
        for at, name in enumerate(self._graph["weights"]):
            self.register_buffer(f"weight_{at}", self._widened(torch.from_numpy(weights[name])))

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        graph = self._graph
        values: dict[str, Any] = dict(zip(self.inputs, map(self._widened, inputs), strict=True))
        values |= {name: getattr(self, f"weight_{at}") for at, name in enumerate(graph["weights"])}
        for node in graph["nodes"]:
            named = {name: self._read(each, values) for name, each in node["kwargs"].items()}
            result = _operation(node["op"])(*self._read(node["args"], values), **named)
            values[node["name"]] = result
        return values[graph["outputs"][SCORES]], values[graph["outputs"][VALUES]]

    def _read(self, argument: Any, values: Mapping[str, Any]) -> Any:
        if isinstance(argument, list):
            return [self._read(item, values) for item in argument]
        if not isinstance(argument, dict):
            return argument
        if "ref" in argument:
            return values[argument["ref"]]
        return self._type(argument["dtype"]) if "dtype" in argument else float(argument["float"])

    def _type(self, name: str) -> torch.dtype:
        return torch.int64 if self._widen and name in NARROW_INTEGERS else getattr(torch, name)

    def _widened(self, tensor: Tensor) -> Tensor:
        return tensor.to(self._type(str(tensor.dtype).removeprefix("torch.")))


def _operation(name: str) -> Callable[..., Any]:
    if name in INSTEAD:
        return INSTEAD[name]
    first, _, second = name.partition(".")
    if first == "python":
        return getattr(operator, second)
    packet = getattr(torch.ops.aten, first)
    return getattr(packet, second) if second else packet
