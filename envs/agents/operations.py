"""Torch's ATen operations in NumPy, with ATen's names and arguments. See `interpreter`.

Exports name these, so one may be added but never changed. None writes to an argument. The
interpreter casts each result to the type that torch gave it.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

#: Abramowitz and Stegun's 7.1.26, which is within 1.5e-7 of erf.
ERF_SCALE = 0.3275911
ERF_POLYNOMIAL = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0.0)
GELU_CUBIC = 0.044715
BAG_SUM, BAG_MEAN, BAG_MAX = 0, 1, 2
SCATTERS = {"sum": np.add, "prod": np.multiply, "amax": np.maximum, "amin": np.minimum}


def _erf(x: Any) -> Any:
    tail = np.polyval(ERF_POLYNOMIAL, 1 / (1 + ERF_SCALE * np.abs(x))) * np.exp(-x * x)
    return np.sign(x) * (1 - tail)


def _gelu(x: Any, approximate: str = "none") -> Any:
    if approximate == "tanh":
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + GELU_CUBIC * x * x * x)))
    return x / 2 * (1 + _erf(x / math.sqrt(2)))


def _elu(x: Any, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Any:
    return scale * np.where(x > 0, x, alpha * np.expm1(x * input_scale))


def _divide(a: Any, b: Any, rounding_mode: str | None = None) -> Any:
    if rounding_mode == "floor":
        return a // b
    return np.trunc(a / b) if rounding_mode == "trunc" else a / b


def _clamp(x: Any, min: Any = None, max: Any = None) -> Any:
    x = x if min is None else np.maximum(x, min)
    return x if max is None else np.minimum(x, max)


def _axes(dim: Any) -> Any:
    """To ATen, an empty list means every axis."""
    return (tuple(dim) or None) if isinstance(dim, list) else dim


def _reduction(function: Callable[..., Any]) -> Callable[..., Any]:
    def reduction(x: Any, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Any:
        x = x if dtype is None else x.astype(dtype)
        return function(x, axis=_axes(dim), keepdims=keepdim)

    return reduction


def _arg_reduction(function: Callable[..., Any]) -> Callable[..., Any]:
    def reduction(x: Any, dim: int | None = None, keepdim: bool = False) -> Any:
        found = function(x, axis=dim)
        if not keepdim:
            return found
        return np.reshape(found, [1] * x.ndim) if dim is None else np.expand_dims(found, dim)

    return reduction


def _with_places(values: Callable[..., Any], places: Callable[..., Any]) -> Callable[..., Any]:
    both = _reduction(values), _arg_reduction(places)
    return lambda x, dim, keepdim=False: [function(x, dim, keepdim) for function in both]


def _variance(x: Any, dim: Any = None, correction: Any = None, keepdim: bool = False) -> Any:
    return x.var(_axes(dim), ddof=1 if correction is None else correction, keepdims=keepdim)


def _norm(x: Any, ord: float = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Any:
    if ord == math.inf:
        return np.abs(x).max(_axes(dim), keepdims=keepdim)
    return (np.abs(x) ** ord).sum(_axes(dim), keepdims=keepdim) ** (1 / ord)


def _sort(x: Any, dim: int = -1, descending: bool = False, stable: bool = True) -> Any:
    order = np.argsort(-x.astype(np.float64) if descending else x, dim, kind="stable")
    return np.take_along_axis(x, order, dim), order


def _topk(x: Any, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    return [_slice(each, dim, 0, k) for each in _sort(x, dim, largest)]


def _log_softmax(x: Any, dim: int, dtype: Any = None) -> Any:
    shifted = x - x.max(dim, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(dim, keepdims=True))


def _softmax(x: Any, dim: int, dtype: Any = None) -> Any:
    weights = np.exp(x - x.max(dim, keepdims=True))
    return weights / weights.sum(dim, keepdims=True)


def _along(x: Any, dim: int, index: Any) -> tuple[Any, ...]:
    return (*[slice(None)] * (dim % x.ndim), index)


def _slice(x: Any, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Any:
    return x[_along(x, dim, slice(start, end, step))]


def _squeeze(x: Any, dim: Any = None) -> Any:
    dims = range(x.ndim) if dim is None else np.atleast_1d(dim).tolist()
    return x.squeeze(tuple(each for each in dims if x.shape[each] == 1))


def _expand(x: Any, size: list[int], implicit: bool = False) -> Any:
    own = [1] * (len(size) - x.ndim) + list(x.shape)
    return np.broadcast_to(x, [own[at] if each == -1 else each for at, each in enumerate(size)])


def _concatenate(arrays: list[Any], dim: int = 0) -> Any:
    return np.concatenate([each for each in arrays if each.shape != (0,)] or arrays, dim)


def _pad(x: Any, pad: list[int], value: float = 0) -> Any:
    """The amounts come in pairs from the last axis back, and a negative one crops."""
    widths = [(0, 0)] * x.ndim
    for pair in range(len(pad) // 2):
        axis, before, after = x.ndim - 1 - pair, pad[2 * pair], pad[2 * pair + 1]
        x = _slice(x, axis, max(-before, 0), x.shape[axis] + min(after, 0))
        widths[axis] = (max(before, 0), max(after, 0))
    return np.pad(x, widths, "constant", constant_values=value)


def _key(indices: list[Any]) -> tuple[Any, ...]:
    return tuple(slice(None) if index is None else index for index in indices)


def _put(x: Any, key: tuple[Any, ...], values: Any, combine: Any = None) -> Any:
    x = x.copy()
    if combine is None:
        x[key] = values
    else:
        combine.at(x, key, values)
    return x


def _elementwise_key(index: Any, dim: int) -> tuple[Any, ...]:
    """Each element's own place, but for `dim`, where `index` says."""
    key = list(np.ix_(*map(np.arange, index.shape)))
    key[dim] = index
    return tuple(key)


def _scatter(x: Any, dim: int, index: Any, source: Any, combine: Any = None) -> Any:
    if np.ndim(source):
        source = source[tuple(map(slice, index.shape))]
    return _put(x, _elementwise_key(index, dim), source, combine)


def _scatter_reduce(
    x: Any, dim: int, index: Any, source: Any, reduce: str, include_self: bool = True
) -> Any:
    summed = reduce in ("sum", "mean")
    if not include_self:
        x = _scatter(x, dim, index, 0 if summed else 1 if reduce == "prod" else source)
    x = _scatter(x, dim, index, source, np.add if summed else SCATTERS[reduce])
    if reduce == "mean":
        x = x / np.maximum(_scatter(np.full(x.shape, int(include_self)), dim, index, 1, np.add), 1)
    return x


def _linear(x: Any, weight: Any, bias: Any = None) -> Any:
    product = (x.reshape(-1, x.shape[-1]) @ weight.T).reshape(*x.shape[:-1], *weight.shape[:-1])
    return product if bias is None else product + bias


def _embedding_bag(
    weight: Any,
    indices: Any,
    offsets: Any,
    scale_grad_by_freq: bool = False,
    mode: int = BAG_SUM,
    sparse: bool = False,
    per_sample_weights: Any = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Any:
    bounds = offsets if include_last_offset else np.append(offsets, len(indices))
    bags = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    kept = np.flatnonzero(indices[: len(bags)] != padding_idx)
    vectors = weight[indices[kept]]
    if per_sample_weights is not None:
        vectors = vectors * per_sample_weights[kept, None]
    filled, starts, counts = np.unique(bags[kept], return_index=True, return_counts=True)
    result = np.zeros((len(bounds) - 1, weight.shape[1]), weight.dtype)
    if len(filled):
        result[filled] = (np.maximum if mode == BAG_MAX else np.add).reduceat(vectors, starts)
    if mode == BAG_MEAN:
        result[filled] /= counts[:, None]
    return [result]


def _affine(x: Any, weight: Any, bias: Any, trailing_axes: int = 0) -> Any:
    spread = (..., *[None] * trailing_axes)
    x = x if weight is None else x * weight[spread]
    return x if bias is None else x + bias[spread]


def _standardize(x: Any, axes: Any, eps: float) -> Any:
    centred = x - x.mean(axes, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(axes, keepdims=True) + eps)


def _layer_norm(x: Any, shape: list[int], weight: Any, bias: Any, eps: float) -> Any:
    return [_affine(_standardize(x, tuple(range(-len(shape), 0)), eps), weight, bias)]


def _group_norm(
    x: Any, weight: Any, bias: Any, rows: int, channels: int, cells: int, groups: int, eps: float
) -> Any:
    grouped = _standardize(x.reshape(rows, groups, channels // groups * cells), 2, eps)
    return [_affine(grouped.reshape(x.shape), weight, bias, x.ndim - 2)]


def _batch_norm(
    x: Any, weight: Any, bias: Any, mean: Any, variance: Any, momentum: float, eps: float
) -> Any:
    scale = 1 / np.sqrt(variance + eps)
    return [_affine(_affine(x, scale, -mean * scale, x.ndim - 2), weight, bias, x.ndim - 2)]


def _windows(x: Any, kernel: Any, stride: Any, padding: Any, dilation: Any, fill: float) -> Any:
    """For each place in a kernel over the last axes, in order: what it covers as it moves."""
    count = len(kernel)
    stride, padding, dilation = (np.broadcast_to(a, count) for a in (stride, padding, dilation))
    x = _pad(x, np.repeat(padding[::-1], 2).tolist(), fill)
    room = np.array(x.shape[-count:]) - dilation * (np.array(kernel) - 1)
    for place in itertools.product(*map(range, kernel)):
        start = dilation * place
        yield x[(..., *map(slice, start, start + room, stride))]


def _convolution(
    x: Any,
    weight: Any,
    bias: Any,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    transposed: bool,
    output_padding: list[int],
    groups: int,
) -> Any:
    if transposed:
        raise ValueError("a transposed convolution is not supported")
    outputs, inputs = weight.shape[:2]
    taps = np.moveaxis(weight.reshape(groups, outputs // groups, inputs, -1), -1, 0).copy()
    total: Any = 0
    for at, window in enumerate(_windows(x, weight.shape[2:], stride, padding, dilation, 0)):
        # One large product for each group, rather than a small one for each row.
        by_channel = window.swapaxes(0, 1)
        total = total + taps[at] @ by_channel.reshape(groups, inputs, -1)
    total = total.reshape(outputs, *by_channel.shape[1:]).swapaxes(0, 1)
    return _affine(total, None, bias, x.ndim - 2)


def _pool_windows(
    x: Any, kernel: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: bool, fill: float
) -> Any:
    if ceil_mode:
        raise ValueError("pooling with ceil_mode is not supported")
    return _windows(x, np.broadcast_to(kernel, 2), stride or kernel, padding, dilation, fill)


def _max_pool(
    x: Any,
    kernel: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
) -> Any:
    windows = _pool_windows(x, kernel, stride, padding, dilation, ceil_mode, -math.inf)
    return [reduce(np.maximum, windows)]


def _average_pool(
    x: Any,
    kernel: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Any:
    how = kernel, stride, padding, 1, ceil_mode
    counts = sum(_pool_windows(np.ones(x.shape[-2:]), *how, count_include_pad))
    return sum(_pool_windows(x, *how, 0)) / (divisor_override or counts)


def _adaptive_average_pool(x: Any, size: list[int]) -> Any:
    for axis, count in enumerate(size, -len(size)):
        length = x.shape[axis]
        spans = [(at * length // count, -(-(at + 1) * length // count)) for at in range(count)]
        x = np.stack([_slice(x, axis, *span).mean(axis) for span in spans], axis)
    return x


#: Operations whose positional arguments all take the result's type first.
PROMOTING: dict[str, Callable[..., Any]] = {
    "add": lambda a, b, alpha=1: a + (b if alpha == 1 else alpha * b),
    "sub": lambda a, b, alpha=1: a - (b if alpha == 1 else alpha * b),
    "mul": np.multiply,
    "div": _divide,
    "pow": np.power,
    "neg": np.negative,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "clamp": _clamp,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "leaky_relu": lambda x, slope=0.01: np.where(x > 0, x, slope * x),
    "hardtanh": lambda x, lowest=-1, highest=1: _clamp(x, lowest, highest),
    "elu": _elu,
    "gelu": _gelu,
    "erf": _erf,
    "atan2": np.arctan2,
    **dict.fromkeys(("bitwise_left_shift", "__lshift__"), np.left_shift),
    **dict.fromkeys(("bitwise_right_shift", "__rshift__"), np.right_shift),
    **{
        name: getattr(np, name)
        for name in (
            *("abs", "sign", "reciprocal", "sqrt", "exp", "expm1", "log", "log1p", "log2", "log10"),
            *("sin", "cos", "tanh", "floor", "ceil", "trunc", "remainder", "fmod", "maximum"),
            *("minimum", "bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_not"),
        )
    },
}

OPERATIONS: dict[str, Callable[..., Any]] = {
    **PROMOTING,
    # Sizes, which are Python's own numbers.
    "sym_size": lambda x, dim: x.shape[dim],
    "sym_numel": lambda x: x.size,
    "_local_scalar_dense": lambda x: x.item(),
    "python.getitem": operator.getitem,
    "python.sym_max": max,
    "python.sym_min": min,
    "python.sym_float": float,
    **{
        f"python.{name}": getattr(operator, name)
        for name in ("add", "sub", "mul", "floordiv", "truediv", "mod", "neg")
    },
    # Comparisons.
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    **{
        name: getattr(np, name)
        for name in ("logical_and", "logical_or", "logical_xor", "logical_not", "isnan", "isinf")
    },
    "where": np.where,
    "round": lambda x, decimals=0: np.round(x, decimals),
    # New arrays.
    "full": lambda size, value, dtype=None: np.full(size, value),
    "full_like": lambda x, value, dtype=None: np.full(x.shape, value),
    "empty": lambda size, dtype=None: np.zeros(size),
    "scalar_tensor": lambda value, dtype=None: value,
    "arange": lambda *bounds, dtype=None: np.arange(*bounds),
    **dict.fromkeys(("_to_copy", "clone", "alias", "detach"), lambda x, dtype=None: x),
    "copy": lambda x, source, non_blocking=False: np.broadcast_to(source, x.shape),
    # Shapes.
    "view": np.reshape,
    "permute": np.transpose,
    "unsqueeze": np.expand_dims,
    "squeeze": _squeeze,
    "expand": _expand,
    "repeat": np.tile,
    "flip": lambda x, dims: np.flip(x, tuple(dims)),
    "cat": _concatenate,
    "split_with_sizes": lambda x, sizes, dim=0: np.split(x, np.cumsum(sizes)[:-1], dim),
    "constant_pad_nd": _pad,
    # Indexing.
    "slice": _slice,
    "select": lambda x, dim, index: x[_along(x, dim, index)],
    "index": lambda x, indices: x[_key(indices)],
    "index_select": lambda x, dim, index: np.take(x, index, dim),
    "gather": lambda x, dim, index, sparse_grad=False: x[_elementwise_key(index, dim)],
    "nonzero": np.argwhere,
    "repeat_interleave.Tensor": lambda counts, output_size=None: np.arange(len(counts)).repeat(
        counts
    ),
    "searchsorted": lambda bounds, x, out_int32=False, right=False, side=None: np.searchsorted(
        bounds, x, "right" if right or side == "right" else "left"
    ),
    "index_put": lambda x, indices, values, accumulate=False: _put(
        x, _key(indices), values, np.add if accumulate else None
    ),
    "slice_scatter": lambda x, source, dim=0, start=None, end=None, step=1: _put(
        x, _along(x, dim, slice(start, end, step)), source
    ),
    "select_scatter": lambda x, source, dim, index: _put(x, _along(x, dim, index), source),
    "scatter": lambda x, dim, index, source: _scatter(x, dim, index, source),
    "scatter_add": lambda x, dim, index, source: _scatter(x, dim, index, source, np.add),
    "scatter_reduce": _scatter_reduce,
    # Reductions.
    **{
        name: _reduction(getattr(np, name))
        for name in ("sum", "prod", "mean", "amax", "amin", "any", "all")
    },
    "max.default": np.max,
    "min.default": np.min,
    "max.dim": _with_places(np.max, np.argmax),
    "min.dim": _with_places(np.min, np.argmin),
    "argmax": _arg_reduction(np.argmax),
    "argmin": _arg_reduction(np.argmin),
    "var.correction": _variance,
    "linalg_vector_norm": _norm,
    "cumsum": lambda x, dim, dtype=None: np.cumsum(x, dim, dtype),
    "sort": _sort,
    "topk": _topk,
    "_softmax": _softmax,
    "_log_softmax": _log_softmax,
    # Layers. Those that give torch several results give the first alone, in a list.
    "linear": _linear,
    **dict.fromkeys(("mm", "bmm", "matmul"), np.matmul),
    "addmm": lambda bias, a, b, beta=1, alpha=1: beta * bias + alpha * (a @ b),
    "embedding": lambda weight, indices, *for_gradients: np.take(weight, indices, 0),
    **dict.fromkeys(("_embedding_bag", "_embedding_bag_forward_only"), _embedding_bag),
    "native_layer_norm": _layer_norm,
    "native_group_norm": _group_norm,
    "_native_batch_norm_legit_no_training": _batch_norm,
    "convolution": _convolution,
    "max_pool2d_with_indices": _max_pool,
    "avg_pool2d": _average_pool,
    "_adaptive_avg_pool2d": _adaptive_average_pool,
}
