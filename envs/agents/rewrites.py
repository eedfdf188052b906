"""Torch functions that an ONNX exporter lacks or gets wrong, written with ones that it gets right.

None may need an If or a Loop, which onnxruntime runs slowly and cannot safely optimise.
"""

from __future__ import annotations

import inspect
import math
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode


class Rewriting(TorchFunctionMode):
    """While it is entered, `REWRITES` are called in place of torch's own functions."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        # Torch's own layers branch only on their features' sizes, which never change.
        if func is Tensor.__bool__ and sys._getframe(1).f_globals["__name__"].startswith("torch."):
            with warnings.catch_warnings(action="ignore"):
                return func(*args)
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if "index_put" in name and any([*args[3:4], kwargs.get("accumulate")]):
            # The TorchScript exporter loses all but one of the terms for an index that repeats.
            warnings.warn("Converting a tensor by index_put", torch.jit.TracerWarning, stacklevel=1)
        plain = IN_PLACE.get(name, name)
        if plain in REWRITES and _accepts(REWRITES[plain], args, kwargs):
            result = REWRITES[plain](*args, **kwargs)
            if result is not NotImplemented:
                return args[0].copy_(result) if name in IN_PLACE else result
        return func(*args, **kwargs)


def _accepts(function: Callable[..., Any], args: Any, kwargs: Any) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _fixed(size: Any) -> int | None:
    """The size that the trace saw, or None if the trace is symbolic and the size varies."""
    with warnings.catch_warnings(action="ignore"):
        return None if isinstance(size, torch.SymInt) else int(size)


def _flatten(x: Tensor, *axes: int, **named: int) -> Tensor:
    return x.flatten(*axes, **named) if axes or named else x.reshape(-1)


def _cropped(src: Any, index: Tensor) -> Any:
    """Torch scatters only as much of `src` as `index` covers. ONNX wants the two of one shape."""
    for dim in range(src.dim() if isinstance(src, Tensor) else 0):
        if _fixed(src.shape[dim]) != _fixed(index.shape[dim]):
            src = src.narrow(dim, 0, index.shape[dim])
    return src


def _scatter(scatter: Any, x: Tensor, dim: int, index: Tensor, src: Any) -> Any:
    cropped = _cropped(src, index)
    return NotImplemented if cropped is src else scatter(x, dim, index, cropped)


def _index_add(x: Tensor, dim: int, index: Tensor, source: Tensor, alpha: Any = 1) -> Any:
    """ONNX scatters only by int64."""
    if index.dtype == torch.int64:
        return NotImplemented
    return x.index_add(dim, index.long(), source, alpha=alpha)


def _scatter_reduce(
    x: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool = True
) -> Tensor:
    src = _cropped(src, index)
    if not include_self:
        x = x.scatter(dim, index, src if reduce in ("amax", "amin") else int(reduce == "prod"))
    if reduce != "mean":
        return x.scatter_reduce(dim, index, src, reduce)
    counts = torch.full_like(x, int(include_self)).scatter_add(dim, index, torch.ones_like(src))
    return (x.scatter_add(dim, index, src) / counts.clamp_min(1)).to(x.dtype)


def _searchsorted(
    bounds: Tensor, x: Tensor, out_int32: bool = False, right: bool = False, side: str = ""
) -> Tensor:
    bounds, x = bounds.unsqueeze(-2), x.unsqueeze(-1)
    below = bounds <= x if right or side == "right" else bounds < x
    return below.sum(-1).to(torch.int32 if out_int32 else torch.int64)


def _cumsum(x: Tensor, dim: int, dtype: torch.dtype | None = None) -> Tensor:
    return x.to(dtype or (x.dtype if x.is_floating_point() else torch.int64)).cumsum(dim)


def _mean(x: Tensor, *args: Any, dtype: torch.dtype, **named: Any) -> Tensor:
    """The dynamo exporter casts the result, where torch casts first."""
    return x.to(dtype or x.dtype).mean(*args, **named)


def _divide(x: Any, other: Any, *, rounding_mode: str | None) -> Any:
    """The exporters divide integers as floats, or round the wrong way where one is negative."""
    if rounding_mode is None or not isinstance(x, Tensor) or not x.dim():
        return NotImplemented
    if torch.result_type(x, other).is_floating_point:
        return (x / other).floor() if rounding_mode == "floor" else NotImplemented
    return (x - (x % other if rounding_mode == "floor" else x.fmod(other))).floor_divide(other)


def _average_pool(
    x: Tensor,
    kernel_size: Any,
    stride: Any = (),
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Any:
    """The exporters ignore `divisor_override`."""
    if divisor_override is None or ceil_mode:
        return NotImplemented
    area = int(np.broadcast_to(kernel_size, 2).prod())
    return nn.functional.avg_pool2d(x, kernel_size, stride, padding) * (area / divisor_override)


def _softplus(x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    """The TorchScript exporter ignores the threshold, which only at its default changes nothing."""
    smooth = nn.functional.softplus(x, beta)
    return smooth if threshold >= 20 else torch.where(x * beta > threshold, x, smooth)


def _index(x: Tensor, key: Any) -> Any:
    """The TorchScript exporter joins several indices into one, which a negative one throws off."""
    if not (isinstance(key, tuple) and torch.jit.is_tracing()):
        return NotImplemented
    key = [torch.tensor(each) if isinstance(each, list) else each for each in key]
    if sum(isinstance(each, Tensor) and each.dim() > 0 for each in key) < 2:
        return NotImplemented
    is_mask = [isinstance(each, Tensor) and each.dtype == torch.bool for each in key]
    axes = [
        each.dim() if mask else int(each is not None and each is not ...)
        for each, mask in zip(key, is_mask, strict=True)
    ]
    dim = 0
    for place, each in enumerate(key):
        if isinstance(each, Tensor) and not is_mask[place]:
            key[place] = each.long() + (each < 0).long() * x.shape[dim]
        dim += x.dim() - sum(axes) if each is ... else axes[place]
    return x[tuple(key)]


def _any(x: Tensor, *args: Any, **named: Any) -> Any:
    """The TorchScript exporter sums the numbers, which can cancel."""
    return x.bool().any(*args, **named) if x.dtype.is_signed else NotImplemented


def _unflatten(x: Tensor, dim: int, sizes: Sequence[Any]) -> Tensor:
    """With no -1, which means nothing to a reshape where the tensor is empty."""
    is_free = [isinstance(size, int) and size == -1 for size in sizes]
    given = math.prod(size for size, free in zip(sizes, is_free, strict=True) if not free)
    sizes = [x.shape[dim] // given if free else n for n, free in zip(sizes, is_free, strict=True)]
    return x.reshape([*x.shape[: dim % x.dim()], *sizes, *x.shape[dim % x.dim() + 1 :]])


def _rms_norm(x: Tensor, shape: Sequence[int], weight: Any = None, eps: Any = None) -> Tensor:
    squares = x.square().mean(list(range(-len(shape), 0)), keepdim=True)
    x = x * (squares + (torch.finfo(x.dtype).eps if eps is None else eps)).rsqrt()
    return x if weight is None else x * weight


def _atan2(y: Tensor, x: Tensor) -> Tensor:
    angle = (y / torch.where((x == 0) & (y == 0), 1, x)).atan()
    return angle + (x < 0) * torch.where(y < 0, -math.pi, math.pi)


def _owners(starts: Tensor, count: Any) -> Tensor:
    """For each of `count` places: the last of the sorted `starts` that is not after it."""
    begun = torch.zeros(count + 1).long().scatter_add(0, starts, torch.ones_like(starts))
    return begun.cumsum(0).gather(0, torch.arange(count)) - 1


def _repeat_interleave(
    x: Tensor, repeats: Any = None, dim: int | None = None, output_size: Any = None
) -> Tensor:
    if repeats is None:
        ends = x.long().cumsum(0)
        return _owners(ends - x, output_size or _length(x.sum()))
    x, dim = (x.reshape(-1), 0) if dim is None else (x, dim % x.dim())
    if isinstance(repeats, Tensor) and repeats.dim():
        return x.index_select(dim, _repeat_interleave(repeats.expand(x.shape[dim])))
    return x.index_select(dim, torch.arange(x.shape[dim] * repeats) // repeats)


def _length(count: Tensor) -> Any:
    """A tensor's value as a size. TorchScript's trace takes the tensor itself for one."""
    return count if torch.jit.is_tracing() else count.item()


def _embedding_bag(
    ids: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    *,
    mode: str,
    per_sample_weights: Tensor | None,
    include_last_offset: bool,
    padding_idx: int | None,
    **_: Any,
) -> Tensor:
    """Each bag is a row of `ids`, or a stretch of them from one of the `offsets` to the next."""
    if offsets is None:
        offsets, include_last_offset = torch.arange(ids.shape[0]) * ids.shape[1], False
    ids = ids.reshape(-1).long()
    vectors, bags = weight.index_select(0, ids), _owners(offsets.long(), ids.shape[0])
    if per_sample_weights is not None:
        vectors = vectors * per_sample_weights.reshape(-1).unsqueeze(1)
    # Padding goes into one more bag, which is dropped.
    count = offsets.shape[0] - int(include_last_offset)
    if padding_idx is not None:
        is_padding = ids == padding_idx % weight.shape[0]
        bags = bags + is_padding.long() * (count - bags)
    empty, how = weight.new_zeros(count + 1, weight.shape[1]), mode.replace("max", "amax")
    places = bags.unsqueeze(1).expand_as(vectors)
    return _scatter_reduce(empty, 0, places, vectors, how, include_self=False)[:-1]


def _squeeze(x: Tensor, dim: int | Sequence[int] | None = None) -> Tensor:
    dims = range(x.dim()) if dim is None else [dim] if isinstance(dim, int) else dim
    for each in sorted((each % x.dim() for each in dims if x.dim()), reverse=True):
        if _fixed(x.shape[each]) == 1:
            x = x.select(each, 0)
    return x


def _sort(x: Tensor, dim: int = -1, descending: bool = False, stable: bool = False) -> Any:
    """ONNX's sort is always stable, and the exporters know only the call that does not ask."""
    return x.sort(dim, descending)


def _power_of_two(exponent: Any) -> Any:
    if not isinstance(exponent, Tensor):
        return torch.tensor(1 << min(exponent, 62))
    return torch.tensor([1 << min(each, 62) for each in range(64)])[exponent.long().clamp(max=63)]


def _shift_left(x: Tensor, other: Any) -> Tensor:
    return (x.long() * _power_of_two(other)).to(torch.result_type(x, other))


def _shift_right(x: Tensor, other: Any) -> Tensor:
    floored = _divide(x.long(), _power_of_two(other), rounding_mode="floor")
    return floored if floored is NotImplemented else floored.to(torch.result_type(x, other))


def _one_hot(x: Tensor, num_classes: int = -1) -> Tensor:
    """OneHot crashes onnxruntime 1.20 on an empty tensor."""
    if num_classes < 0:
        return nn.functional.one_hot(x)
    return (x.unsqueeze(-1) == torch.arange(num_classes)).long()


#: By the name of a torch function, a tensor's method or an ATen operation. A rewrite returns
#: NotImplemented to leave a call to the exporter.
REWRITES: dict[str, Callable[..., Any]] = {
    "__getitem__": _index,
    "any": _any,
    "argsort": lambda *args, **named: _sort(*args, **named)[1],
    "avg_pool2d": _average_pool,
    "bucketize": lambda x, boundaries, **named: _searchsorted(boundaries, x, **named),
    "cumsum": _cumsum,
    "embedding_bag": _embedding_bag,
    "flatten": _flatten,
    "index_add": _index_add,
    "mean": _mean,
    "one_hot": _one_hot,
    "repeat_interleave": _repeat_interleave,
    "rms_norm": _rms_norm,
    "scatter": partial(_scatter, torch.scatter),
    "scatter_add": partial(_scatter, torch.scatter_add),
    "scatter_reduce": _scatter_reduce,
    "searchsorted": _searchsorted,
    "softplus": _softplus,
    "sort": _sort,
    "squeeze": _squeeze,
    "unflatten": _unflatten,
    **dict.fromkeys(("div", "divide"), _divide),
    **dict.fromkeys(("floor_divide", "__floordiv__"), partial(_divide, rounding_mode="floor")),
    **dict.fromkeys(("atan2", "arctan2"), _atan2),
    **dict.fromkeys(("__lshift__", "bitwise_left_shift"), _shift_left),
    **dict.fromkeys(("__rshift__", "bitwise_right_shift"), _shift_right),
}
#: Methods that write their result into the tensor, and the rewrite that computes it.
IN_PLACE = {
    **{f"__i{name}__": f"__{name}__" for name in ("lshift", "rshift", "floordiv")},
    **{f"{name}_": name for name in ("atan2", "cumsum", "div", "floor_divide", "index_add")},
    **{f"{name}_": name for name in ("scatter", "scatter_add", "scatter_reduce")},
}


def decompositions() -> Any:
    """For the dynamo exporter: how each operation is reduced to torch's core operations."""
    table = torch.export.default_decompositions()
    # The exporter would divide integers as floats, and copy without broadcasting.
    table.pop(torch.ops.aten.floor_divide.default)
    table[torch.ops.aten.copy.default] = lambda x, source, *_: (
        source.to(x.dtype).expand_as(x).clone()
    )
    return table


@contextmanager
def own_translations(opset: int) -> Iterator[None]:
    """While it is entered, the TorchScript exporter has our translations of these operations."""
    ours: dict[str, Any] = {
        "aten::index_add": _index_add_node,
        "aten::scatter_reduce": _scatter_node,
    }
    with ExitStack() as stack:
        for name, translation in ours.items():
            torch.onnx.register_custom_op_symbolic(name, translation, opset)
            stack.callback(torch.onnx.unregister_custom_op_symbolic, name, opset)
        yield


def _scatter_node(graph: Any, x: Any, dim: Any, index: Any, src: Any, reduce: Any, _: Any) -> Any:
    """The exporter's own translation has an If. `_scatter_reduce` leaves it only plain cases."""
    how = {"sum": "add", "prod": "mul", "amax": "max", "amin": "min"}[reduce.node().s("value")]
    axis = int(dim.node().t("value"))
    return graph.op("ScatterElements", x, index, src, axis_i=axis, reduction_s=how)


def _index_add_node(graph: Any, x: Any, dim: Any, index: Any, source: Any, alpha: Any) -> Any:
    """The exporter's own translation refuses an index that repeats."""
    axis, rank = int(dim.node().t("value")) % x.type().dim(), x.type().dim()
    if alpha.node().t("value") != 1:
        source = graph.op("Mul", source, graph.op("CastLike", alpha, source))
    if rank > 1:
        others = torch.tensor([each for each in range(rank) if each != axis])
        index = graph.op("Unsqueeze", index, graph.op("Constant", value_t=others))
        index = graph.op("Expand", index, graph.op("Shape", source))
    return graph.op("ScatterElements", x, index, source, axis_i=axis, reduction_s="add")
