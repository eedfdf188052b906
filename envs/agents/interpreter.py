"""Runs a traced network with NumPy alone.

This module and `operations` import nothing else of ours and run on Python 3.7, so that a bot can
carry the two files to a place that has neither Sparring nor torch.

A graph is JSON. `inputs` and `weights` list names, `outputs` maps a role to a name, and each of the
`nodes` has a `name`, an `op`, `args`, `kwargs` and, if it makes one array, a `dtype`. An argument
is plain JSON, or {"ref": name}, {"dtype": name} or {"float": "inf"}.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .operations import OPERATIONS, PROMOTING

DTYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "float32", "float64"),
)


def references(argument: Any) -> Iterator[str]:
    """The names that an argument reads."""
    if isinstance(argument, list):
        for item in argument:
            yield from references(item)
    elif isinstance(argument, dict) and "ref" in argument:
        yield argument["ref"]


class Graph:
    """Raises ValueError, LookupError or TypeError for a graph that is not well formed."""

    def __init__(self, graph: Mapping[str, Any], weights: Mapping[str, np.ndarray]) -> None:
        self.inputs = list(graph["inputs"])
        self._weights = {name: weights[name] for name in graph["weights"]}
        self._outputs = dict(graph["outputs"])
        known = {*self.inputs, *self._weights}
        for node in graph["nodes"]:
            if node["op"] not in OPERATIONS:
                raise ValueError(f"it has the unknown operation {node['op']!r}")
            for name in _reads(node):
                if name not in known:
                    raise ValueError(f"it reads {name!r} before making it")
            known.add(node["name"])
        if not known.issuperset(self._outputs.values()):
            raise ValueError("it never makes its outputs")
        self._plans = {role: _plan(graph["nodes"], name) for role, name in self._outputs.items()}

    def run(self, inputs: Mapping[str, np.ndarray], output: str) -> np.ndarray:
        """Computes only what `output` needs."""
        values = {**self._weights, **inputs}
        with np.errstate(all="ignore"):
            for node, finished_with in self._plans[output]:
                values[node["name"]] = _apply(node, values)
                for name in finished_with:
                    del values[name]
        return values[self._outputs[output]]


def _reads(node: Mapping[str, Any]) -> set[str]:
    return set(references([node["args"], list(node["kwargs"].values())]))


def _plan(nodes: list[dict[str, Any]], output: str) -> list[tuple[dict[str, Any], set[str]]]:
    """The nodes that lead to `output`, each with the values that it is the last to read."""
    needed, plan = {output}, []
    for node in reversed(nodes):
        if node["name"] in needed:
            last_read = _reads(node) - needed
            plan.append((node, last_read))
            needed |= last_read
    return plan[::-1]


def _apply(node: Mapping[str, Any], values: Mapping[str, Any]) -> Any:
    args = _resolve(node["args"], values)
    kwargs = {name: _resolve(value, values) for name, value in node["kwargs"].items()}
    if "dtype" not in node:
        return OPERATIONS[node["op"]](*args, **kwargs)
    dtype = _dtype(node["dtype"])
    # Torch computes in the type of the result, where NumPy would pick a type of its own.
    if node["op"] in PROMOTING:
        args = [arg if arg is None else np.asarray(arg).astype(dtype, copy=False) for arg in args]
    return np.asarray(OPERATIONS[node["op"]](*args, **kwargs)).astype(dtype, copy=False)


def _resolve(argument: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(argument, list):
        return [_resolve(item, values) for item in argument]
    if not isinstance(argument, dict):
        return argument
    if "ref" in argument:
        return values[argument["ref"]]
    return _dtype(argument["dtype"]) if "dtype" in argument else float(argument["float"])


def _dtype(name: str) -> np.dtype:
    if name not in DTYPES:
        raise ValueError(f"it has the unknown type {name!r}")
    return np.dtype(name)
