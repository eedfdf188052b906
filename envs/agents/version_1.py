"""The graph of a version 1 export, as a torch module. `migration` runs this file to convert one.

The graph is JSON. `inputs` and `weights` list names, `outputs` maps a role to a name, and each of
the `nodes` has a `name`, an ATen `op`, `args` and `kwargs`. An argument is plain JSON, or
{"ref": name}, {"dtype": name} or {"float": "inf"}.
"""

from __future__ import annotations

import operator
import pickle
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from envs.agents.conversion import convert, root_cause
from envs.agents.exported import DTYPES, spec_of
from envs.agents.runtime import ACTIONS, FIELD, ROWS, SCORES, VALUES

#: Operations that `torch.ops.aten` runs as they stand. A graph can name no other.
ATEN = """
    add sub mul div pow neg rsqrt clamp relu sigmoid silu leaky_relu hardtanh elu gelu erf
    bitwise_left_shift bitwise_right_shift __lshift__ __rshift__ abs sign reciprocal sqrt exp expm1
    log log1p log2 log10 sin cos tanh floor ceil trunc remainder fmod maximum minimum bitwise_and
    bitwise_or bitwise_xor bitwise_not eq ne lt le gt ge logical_and logical_or logical_xor
    logical_not isnan isinf where round full_like scalar_tensor permute unsqueeze flip cat
    constant_pad_nd select index_select gather nonzero slice_scatter select_scatter scatter
    scatter_add sum prod mean amax amin any all argmax argmin linalg_vector_norm linear mm
    bmm matmul addmm embedding max_pool2d_with_indices avg_pool2d _local_scalar_dense
    max.default min.default max.dim min.dim var.correction
"""
#: scale_grad_by_freq, mode, sparse, per_sample_weights, include_last_offset and padding_idx.
BAG_DEFAULTS = (False, 0, False, None, False, -1)
ARITHMETIC = ("getitem", "add", "sub", "mul", "floordiv", "truediv", "mod", "neg")


def _slice(x: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Tensor:
    return x[(*[slice(None)] * (dim % x.dim()), slice(start, end, step))]


def _index_put(x: Tensor, indices: list[Any], values: Tensor, accumulate: bool = False) -> Tensor:
    *skipped, index = indices
    adds_slices = accumulate and all(each is None for each in skipped) and values.dim() == x.dim()
    if adds_slices and index.dim() == 1 and index.dtype != torch.bool:
        return x.index_add(len(skipped), index, values)
    return torch.ops.aten.index_put(x, indices, values, accumulate)


def _convolution(x: Tensor, weight: Tensor, bias: Any, *how: Any) -> Tensor:
    stride, padding, dilation, _, _, groups = how
    convolve = (torch.conv1d, torch.conv2d, torch.conv3d)[weight.dim() - 3]
    return convolve(x, weight, bias, stride, padding, dilation, groups)


def _embedding_bag(weight: Tensor, ids: Tensor, offsets: Tensor, *rest: Any) -> list[Tensor]:
    given: list[Any] = [*rest, *BAG_DEFAULTS[len(rest) :]]
    _, mode, _, weights, has_last, padding = given
    bags = functional.embedding_bag(
        ids,
        weight,
        offsets,
        mode=("sum", "mean", "max")[mode],
        per_sample_weights=weights,
        include_last_offset=has_last,
        padding_idx=None if padding < 0 else padding,
    )
    return [bags]


def _topk(x: Tensor, k: int, dim: int = -1, largest: bool = True, _: bool = True) -> list[Tensor]:
    """Equal values keep their order, as they did in version 1 and do in ONNX."""
    return [_slice(each, dim, 0, k) for each in x.sort(dim=dim, descending=largest, stable=True)]


def _aten(name: str) -> Callable[..., Any]:
    packet, _, overload = name.partition(".")
    found = getattr(torch.ops.aten, packet)
    return getattr(found, overload) if overload else found


#: The rest take sizes, which a trace follows only through torch's Python functions, or have no
#: translation to ONNX under their ATen names. A graph keeps no strides, so a view may need a copy.
OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: _aten(name) for name in ATEN.split()},
    **{f"python.{name}": getattr(operator, name) for name in ARITHMETIC},
    "python.sym_max": torch.sym_max,
    "python.sym_min": torch.sym_min,
    "python.sym_float": torch.sym_float,
    "sym_size": lambda x, dim: x.shape[dim],
    "sym_numel": lambda x: x.numel(),
    **dict.fromkeys(("alias", "clone", "detach"), lambda x: x),
    "_to_copy": lambda x, dtype=None: x.to(dtype or x.dtype),
    "copy": lambda x, source, non_blocking=False: source.to(x.dtype).expand_as(x),
    "full": torch.full,
    "empty": torch.zeros,
    "arange": torch.arange,
    "view": torch.reshape,
    "expand": lambda x, size, implicit=False: x.expand(size),
    "repeat": lambda x, times: x.repeat(times),
    "split_with_sizes": torch.split,
    "slice": _slice,
    "squeeze": torch.squeeze,
    "index": lambda x, indices: x[tuple(slice(None) if each is None else each for each in indices)],
    "index_put": _index_put,
    "atan2": torch.atan2,
    "repeat_interleave.Tensor": torch.repeat_interleave,
    "sort": lambda x, dim=-1, descending=False, stable=True: x.sort(
        dim=dim, descending=descending, stable=True
    ),
    "topk": _topk,
    "cumsum": torch.cumsum,
    "scatter_reduce": torch.scatter_reduce,
    "searchsorted": torch.searchsorted,
    "_softmax": lambda x, dim, _=False: x.softmax(dim),
    "_log_softmax": lambda x, dim, _=False: x.log_softmax(dim),
    "convolution": _convolution,
    "_adaptive_avg_pool2d": functional.adaptive_avg_pool2d,
    # Of these operations' several results, a graph reads only the first.
    **dict.fromkeys(("_embedding_bag", "_embedding_bag_forward_only"), _embedding_bag),
    "native_layer_norm": lambda *args: [functional.layer_norm(*args)],
    "native_group_norm": lambda x, weight, bias, _, __, ___, groups, eps: [
        functional.group_norm(x, groups, weight, bias, eps)
    ],
    "_native_batch_norm_legit_no_training": lambda x, weight, bias, mean, variance, _, eps: [
        functional.batch_norm(x, mean, variance, weight, bias, eps=eps)
    ],
}


class StoredGraph(nn.Module):
    """Called as a Network is."""

    def __init__(self, graph: Mapping[str, Any], weights: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        self._graph, self.sparse = graph, ROWS in graph["inputs"]
        if unknown := {node["op"] for node in graph["nodes"]} - OPERATIONS.keys():
            raise ValueError(f"it has the unknown operation {min(unknown)!r}")
        for name in graph["weights"]:
            tensor = torch.tensor(weights[name])
            if name.startswith("p_"):
                self.register_parameter(name, nn.Parameter(tensor, requires_grad=False))
            else:
                self.register_buffer(name, tensor)

    def forward(self, observations: Mapping[str, Tensor], *pairs: Tensor) -> tuple[Tensor, Tensor]:
        values: dict[str, Any] = {FIELD + name: array for name, array in observations.items()}
        values |= zip((ROWS, ACTIONS), pairs, strict=False)
        values |= {name: getattr(self, name) for name in self._graph["weights"]}
        for node in self._graph["nodes"]:
            named = {name: _argument(each, values) for name, each in node["kwargs"].items()}
            values[node["name"]] = OPERATIONS[node["op"]](*_argument(node["args"], values), **named)
        outputs = self._graph["outputs"]
        return values[outputs[SCORES]], values[outputs[VALUES]]


def _argument(argument: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(argument, list):
        return [_argument(item, values) for item in argument]
    if not isinstance(argument, dict):
        return argument
    if "ref" in argument:
        return values[argument["ref"]]
    if "dtype" not in argument:
        return float(argument["float"])
    if argument["dtype"] not in DTYPES:
        raise ValueError(f"it has the unknown type {argument['dtype']!r}")
    return getattr(torch, argument["dtype"])


def main() -> None:
    """Reads a job that `migration` pickled, and writes the ONNX graph."""
    document, weights = pickle.load(sys.stdin.buffer)
    torch.set_num_threads(1)
    try:
        network = StoredGraph(document["graph"], weights)
        graph = convert(network, spec_of(document), network.sparse, names={n: n for n in weights})
    except Exception as error:
        sys.exit(root_cause(error))
    sys.stdout.buffer.write(graph)


if __name__ == "__main__":
    main()
