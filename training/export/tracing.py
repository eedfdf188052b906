"""Turns a torch module into the graph that `envs.agents.interpreter` runs."""

from __future__ import annotations

import logging
import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass
from io import StringIO
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.export import Dim, ExportedProgram
from torch.export.graph_signature import InputKind

from envs.agents.interpreter import DTYPES
from envs.agents.operations import OPERATIONS
from envs.errors import SparringError, one_line

#: Arguments that say where or how an array is stored, and not what it holds.
STORAGE_ARGUMENTS = {"device", "layout", "memory_format", "pin_memory", "non_blocking"}
#: Operations that run faster whole than as the simpler ones that torch would make of them.
KEPT_WHOLE = (torch.ops.aten.linear.default, torch.ops.aten.matmul.default)


@dataclass(frozen=True)
class Trace:
    graph: dict[str, Any]
    #: The graph's weights that the module holds: by the graph's name, the module's.
    parameters: dict[str, str]
    #: The rest of them.
    constants: dict[str, Tensor]


def cannot_export(cause: str) -> SparringError:
    return SparringError(
        f"The network cannot be exported: {cause}. Build it from what docs/export.md lists."
    )


def trace(module: nn.Module, inputs: Mapping[str, Tensor], outputs: tuple[str, ...]) -> Trace:
    """`module` takes a tuple of the inputs. Each one's first axis may have any length."""
    program = _export(module, tuple(inputs.values()))
    held = {*dict(module.named_parameters(remove_duplicate=False))}
    held |= {*dict(module.named_buffers(remove_duplicate=False))}
    given = iter(inputs)
    names, parameters, constants = {}, {}, {}
    for each in program.graph_signature.input_specs:
        if each.kind == InputKind.USER_INPUT:
            names[each.arg.name] = next(given)
        elif each.target in held:
            parameters[each.arg.name] = each.target
        else:
            constants[each.arg.name] = program.constants[str(each.target)]

    by_name = {node.name: node for node in program.graph.nodes}
    results = [by_name[str(name)] for name in program.graph_signature.user_outputs]
    needed = _leading_to(results)
    calls = [node for node in program.graph.nodes if node in needed and node.op != "placeholder"]
    if missing := sorted({_operation(node) for node in calls} - OPERATIONS.keys()):
        raise cannot_export(f"the NumPy runtime has no {', '.join(missing)}")
    used = {node.name for node in needed}
    parameters = {name: parameters[name] for name in parameters if name in used}
    constants = {name: constants[name] for name in constants if name in used}
    graph = {
        "inputs": list(inputs),
        "weights": [*parameters, *constants],
        "nodes": [_encode_node(node, names) for node in calls],
        "outputs": {
            role: names.get(node.name, node.name)
            for role, node in zip(outputs, results, strict=True)
        },
    }
    return Trace(graph, parameters, constants)


def _export(module: nn.Module, inputs: tuple[Tensor, ...]) -> ExportedProgram:
    try:
        with quiet(), torch.no_grad():
            lengths = tuple({0: Dim.DYNAMIC} for _ in inputs)
            program = torch.export.export(
                module, (inputs,), dynamic_shapes=(lengths,), strict=False
            )
            table = torch.export.default_decompositions()
            for operation in KEPT_WHOLE:
                table.pop(operation)
            return program.run_decompositions(table)
    except Exception as error:
        raise cannot_export(
            "torch.export cannot trace it, as happens where Python branches on a tensor or on the "
            f"batch's size ({one_line(error)})"
        ) from error


@contextmanager
def quiet() -> Iterator[None]:
    """A failed trace prints its whole graph and pages of advice, where we give one line."""
    disabled = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(StringIO()):
            yield
    finally:
        logging.disable(disabled)


def _leading_to(results: list[fx.Node]) -> set[fx.Node]:
    """Leaves out, among others, torch's run-time assertions."""
    needed: set[fx.Node] = set()
    waiting = list(results)
    while waiting:
        if (node := waiting.pop()) not in needed:
            needed.add(node)
            waiting += node.all_input_nodes
    return needed


def _operation(node: fx.Node) -> str:
    """An overload's own entry if the runtime has one, or else the entry for all of them."""
    name = getattr(node.target, "__name__", str(node.target))
    if not isinstance(node.target, torch._ops.OpOverload):
        return f"python.{name}"
    if node.target.namespace != "aten":
        return str(node.target)
    return name if name in OPERATIONS else name.partition(".")[0]


def _encode_node(node: fx.Node, names: Mapping[str, str]) -> dict[str, Any]:
    kept = {name: value for name, value in node.kwargs.items() if name not in STORAGE_ARGUMENTS}
    encoded = {
        "name": node.name,
        "op": _operation(node),
        "args": _encode(node.args, names),
        "kwargs": {name: _encode(value, names) for name, value in kept.items()},
    }
    result = node.meta.get("val")
    return encoded | _encode(result.dtype, names) if isinstance(result, Tensor) else encoded


def _encode(argument: object, names: Mapping[str, str]) -> Any:
    if isinstance(argument, fx.Node):
        return {"ref": names.get(argument.name, argument.name)}
    if isinstance(argument, list | tuple):
        return [_encode(item, names) for item in argument]
    if isinstance(argument, float) and not math.isfinite(argument):
        return {"float": str(argument)}
    if argument is None or isinstance(argument, int | float | str):
        return argument
    if isinstance(argument, torch.dtype) and (name := str(argument).split(".")[1]) in DTYPES:
        return {"dtype": name}
    raise cannot_export(f"the NumPy runtime has no {argument}")
