"""What an operation will cost, from its arguments alone, so that none runs away. See `interpreter`.

A cost is a count of values: those of the largest array that the operation makes, or more where it
is slow for its size. An operation that is not listed makes nothing larger than its arguments.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import reduce
from itertools import zip_longest
from typing import Any

import numpy as np

from .operations import OPERATIONS, PROMOTING

#: The most that one operation may cost for each row of the inputs, beyond the weights' own values.
MAX_VALUES = 1 << 24
#: The most that a whole run may cost, in such operations.
MAX_LARGE_OPERATIONS = 8
#: What costs as much as making one value.
PRODUCTS_A_VALUE, SUMS_A_VALUE = 256, 16
#: What one turn of a loop in Python costs.
VALUES_A_TURN = 1024


class Budget:
    """For one run of a graph. Raises ValueError before an operation that would overspend it."""

    def __init__(self, rows: int, weight_values: int) -> None:
        self._most = MAX_VALUES * rows + weight_values
        self._left: float = MAX_LARGE_OPERATIONS * self._most

    def run(self, op: str, *args: Any, **named: Any) -> Any:
        cost = COSTS[op](*args, **named) if op in COSTS else 0
        self._afford(op, cost)
        result = OPERATIONS[op](*args, **named)
        # A view costs nothing until it is read.
        cost = max(cost, values_in(result))
        self._afford(op, cost)
        self._left -= cost
        return result

    def _afford(self, op: str, cost: float) -> None:
        if not cost <= min(self._most, self._left):
            raise ValueError(f"at {op!r} it passes the limit on the values that a policy may make")


def values_in(value: Any) -> int:
    if isinstance(value, (list, tuple)):
        return sum(map(values_in, value))
    return getattr(value, "size", 1)


def _product(sizes: Any) -> int:
    """An empty axis counts as one, since a later operation may fill it."""
    return reduce(operator.mul, [abs(int(size)) or 1 for size in sizes], 1)


def _spread(*shapes: Any) -> int:
    return _product(map(max, zip_longest(*map(reversed, shapes), fillvalue=1)))


def _elementwise(*args: Any, **named: Any) -> int:
    return np.broadcast(0, *args, *named.values()).size


def _on_numbers(*args: Any) -> int:
    """Python would repeat a list, or grow a whole number without end."""
    if not all(abs(float(each)) < 2.0**64 for each in args):
        raise OverflowError("a size is out of range")
    return 1


def _filled(size: Any, *_: Any, **__: Any) -> int:
    return _product(size)


def _arange(*bounds: Any, dtype: Any = None) -> float:
    start, end, step = map(float, (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3])
    return (end - start) / step


def _padded(x: Any, pad: Any, value: Any = 0) -> int:
    added = [max(before, 0) + max(after, 0) for before, after in zip(pad[::2], pad[1::2])]
    return _product(map(sum, zip_longest(reversed(x.shape), added, fillvalue=0)))


def _indexed(x: Any, indices: Any, *_: Any, **__: Any) -> int:
    axes, kept, shapes = list(x.shape), [], []
    for index in indices:
        is_mask = getattr(index, "dtype", None) == np.bool_
        if index is None:
            kept.append(axes[0])
        else:
            shapes.append((np.count_nonzero(index),) if is_mask else np.shape(index))
        del axes[: index.ndim if is_mask else 1]
    return _spread(*shapes) * _product(kept + axes)


def _taken(x: Any, dim: int, index: Any) -> int:
    return np.size(index) * (x.size // (x.shape[dim] or 1))


def _bagged(weight: Any, indices: Any, offsets: Any, *_: Any, **__: Any) -> int:
    rows = indices.size + offsets.size + 2 * int(np.abs(offsets, dtype=float).max(initial=0))
    return rows * _product(weight.shape[1:])


def _products(values: int, terms: int) -> int:
    return values * (1 + terms // PRODUCTS_A_VALUE)


def _matmul(a: Any, b: Any, added: Any = None) -> int:
    left, right = (*a.shape[:-1], 1), (*b.shape[:-2], 1, b.shape[-1] if b.ndim > 1 else 1)
    return _products(_spread(left, right, np.shape(added)), a.shape[-1])


def _linear(x: Any, weight: Any, bias: Any = None) -> int:
    if weight.ndim > 2 or np.ndim(bias) > 1 or np.size(bias) > max(len(weight), 1):
        raise ValueError("a linear layer's weights have the wrong shape")
    return _products(
        x.size // (x.shape[-1] or 1) * (weight.size // (x.shape[-1] or 1)), x.shape[-1]
    )


def _by_channel(x: Any, *args: Any) -> int:
    after = (1,) * (x.ndim - 2)
    return _spread(x.shape, *(np.shape(each) + after for each in args))


def _windowed(x: Any, kernel: Any, stride: Any, padding: Any, widening: float = 1) -> float:
    count = len(kernel)
    stride, padding = (np.broadcast_to(each, count).tolist() for each in (stride, padding))
    padded = [size + 2 * abs(pad) for size, pad in zip(x.shape[-count:], padding)]
    places = [max(size - k, 0) // step + 1 for size, k, step in zip(padded, kernel, stride)]
    planes, taps = _product(x.shape[:-count]), _product(kernel)
    sums = planes * _product(places) * widening * (1 + taps // SUMS_A_VALUE)
    return planes * _product(padded) + sums + taps * VALUES_A_TURN


def _convolution(x: Any, weight: Any, bias: Any, stride: Any, padding: Any, *_: Any) -> float:
    channels = max(len(weight), np.size(bias))
    return _windowed(x, weight.shape[2:], stride, padding, max(channels / x.shape[1], 1))


def _pool(x: Any, kernel: Any, stride: Any = None, padding: Any = 0, *_: Any, **__: Any) -> float:
    return _windowed(x, np.broadcast_to(kernel, 2).tolist(), stride or kernel, padding)


def _adaptive_pool(x: Any, size: Any) -> int:
    return _spread(x.shape, size) + sum(map(abs, size)) * VALUES_A_TURN


_COMPARING = ("eq", "ne", "lt", "le", "gt", "ge", "logical_and", "logical_or", "logical_xor")

COSTS: dict[str, Callable[..., float]] = {
    **dict.fromkeys((*PROMOTING, *_COMPARING, "where"), _elementwise),
    **{name: _on_numbers for name in OPERATIONS if name.startswith("python.")},
    "python.getitem": lambda items, place: operator.index(place) * 0,
    "full": _filled,
    "empty": _filled,
    "arange": _arange,
    "repeat": lambda x, times: _product(x.shape) * _product(times),
    "cat": lambda arrays, dim=0: values_in(arrays),
    "constant_pad_nd": _padded,
    "select": lambda x, dim, index: _taken(x, dim, index),
    "index": _indexed,
    "index_put": _indexed,
    "index_select": _taken,
    "nonzero": lambda x: x.size * x.ndim,
    "repeat_interleave.Tensor": lambda counts, output_size=None: counts.sum(dtype=float),
    "embedding": lambda weight, indices, *_: _taken(weight, 0, indices),
    **dict.fromkeys(("_embedding_bag", "_embedding_bag_forward_only"), _bagged),
    "linear": _linear,
    **dict.fromkeys(("mm", "bmm", "matmul"), _matmul),
    "addmm": lambda bias, a, b, beta=1, alpha=1: _on_numbers(beta, alpha) * _matmul(a, b, bias),
    "native_layer_norm": lambda x, shape, *rest: _elementwise(x, *rest),
    "native_group_norm": _by_channel,
    "_native_batch_norm_legit_no_training": _by_channel,
    "convolution": _convolution,
    "max_pool2d_with_indices": _pool,
    "avg_pool2d": _pool,
    "_adaptive_avg_pool2d": _adaptive_pool,
}
