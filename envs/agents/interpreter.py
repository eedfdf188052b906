"""Runs a traced network with NumPy alone.

This module, `operations` and `costs` import nothing else of ours and run on Python 3.7, so that a
bot can carry them to a place that has neither Sparring nor torch.

A graph is JSON. `inputs` and `weights` list names, `outputs` maps a role to a name, and each of the
`nodes` has a `name`, an `op`, `args`, `kwargs` and, if it makes one array, a `dtype`. An argument
is plain JSON, or {"ref": name}, {"dtype": name} or {"float": "inf"}.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from .costs import Budget, values_in
from .operations import OPERATIONS, PROMOTING

if TYPE_CHECKING:
    #: Gives a value, from the values so far by name.
    Compute = Callable[[Mapping[str, Any]], Any]

DTYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "float32", "float64"),
)
#: An argument's text is a word such as "floor".
MAX_WORD_LENGTH = 16


def _references(argument: Any) -> Iterator[str]:
    """The names that an argument reads."""
    if isinstance(argument, list):
        for item in argument:
            yield from _references(item)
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
            if node["name"] in known:
                raise ValueError(f"it makes {node['name']!r} twice")
            known.add(node["name"])
        if not known.issuperset(self._outputs.values()):
            raise ValueError("it never makes its outputs")
        self._nodes = graph["nodes"]
        self._plans = {role: _plan(self._nodes, name) for role, name in self._outputs.items()}
        #: By output: the most rows on which its cost has been found to be within the limits.
        self._proven_rows = dict.fromkeys(self._outputs, 0)

    def run(self, inputs: Mapping[str, np.ndarray], output: str) -> np.ndarray:
        """Computes only what `output` needs.

        Counting the cost adds up to half, so it is done only for a batch larger than any before.
        """
        values, plan = {**self._weights, **inputs}, self._plans[output]
        rows = len(next(iter(inputs.values()))) or 1
        if rows > self._proven_rows[output]:
            budget = Budget(rows, values_in(list(self._weights.values())))
            plan = _plan(self._nodes, self._outputs[output], budget)
        with np.errstate(all="ignore"):
            for name, compute, finished_with in plan:
                values[name] = compute(values)
                for finished in finished_with:
                    del values[finished]
        self._proven_rows[output] = max(rows, self._proven_rows[output])
        return values[self._outputs[output]]


def _reads(node: Mapping[str, Any]) -> set[str]:
    return set(_references([node["args"], list(node["kwargs"].values())]))


def _plan(
    nodes: list[dict[str, Any]], output: str, budget: Budget | None = None
) -> list[tuple[str, Compute, set[str]]]:
    """The nodes that lead to `output`, each with the values that it is the last to read."""
    needed, plan = {output}, []
    for node in reversed(nodes):
        if node["name"] in needed:
            last_read = _reads(node) - needed
            plan.append((node["name"], _node(node, budget), last_read))
            needed |= last_read
    return plan[::-1]


def _node(node: Mapping[str, Any], budget: Budget | None) -> Compute:
    operation = OPERATIONS[node["op"]]
    # Torch computes in the type of the result, where NumPy would pick a type of its own.
    promotes = node["op"] in PROMOTING
    dtype = _dtype(node["dtype"]) if promotes or "dtype" in node else None
    positional = [_argument(each) for each in node["args"]]
    named = [(name, _argument(each)) for name, each in node["kwargs"].items()]
    # NumPy would write its result into a further one.
    if isinstance(operation, np.ufunc) and (named or len(positional) != operation.nin):
        raise ValueError(f"it gives {node['op']!r} the wrong arguments")
    if budget:
        operation = partial(budget.run, node["op"])

    def compute(values: Mapping[str, Any]) -> Any:
        args = [read(values) for read in positional]
        if promotes:
            args = [arg if arg is None else _cast(arg, dtype) for arg in args]
        result = operation(*args, **{name: read(values) for name, read in named})
        return result if dtype is None else _cast(result, dtype)

    return compute


def _argument(argument: Any) -> Compute:
    if isinstance(argument, list):
        items = [_argument(item) for item in argument]
        return lambda values: [read(values) for read in items]
    if isinstance(argument, dict):
        if "ref" in argument:
            return itemgetter(argument["ref"])
        argument = _dtype(argument["dtype"]) if "dtype" in argument else float(argument["float"])
    is_long = isinstance(argument, str) and len(argument) > MAX_WORD_LENGTH
    if is_long or (isinstance(argument, int) and abs(argument) >= 2**64):
        raise ValueError("it has an argument that is out of range")
    return lambda _: argument


def _cast(value: Any, dtype: Any) -> np.ndarray:
    return np.asarray(value).astype(dtype, copy=False)


def _dtype(name: str) -> np.dtype:
    if name not in DTYPES:
        raise ValueError(f"it has the unknown type {name!r}")
    return np.dtype(name)
