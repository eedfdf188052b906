"""Decides whether an operator runs natively or as its plain torch form, and passes it tensors."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from itertools import chain
from operator import is_
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import torch
from _sparring_native import kernels as native
from torch import Tensor, nn

from envs.errors import SparringError

#: The instruction sets that this CPU has, slowest first. On ARM64 the baseline is NEON.
LEVELS = ("baseline", "avx2", "avx512")[: native.best_level() + 1]
LEVEL_VARIABLE = "SPARRING_SIMD"

Module = TypeVar("Module", bound=nn.Module)
Result = TypeVar("Result")

#: Set by a trainer around a forward pass: by the `id` of a parameter, its `grad` as a flat array.
#: An operator may then add to it in its backward pass, which costs less than handing it to torch.
GRADIENT_SUMS: ContextVar[Mapping[int, np.ndarray] | None] = ContextVar("sums", default=None)

_is_plain = False
#: Not a ContextVar, which torch's compiler cannot read.
_graph = threading.local()


def set_level(name: str) -> None:
    """Levels round differently, so a run repeats exactly only on the same one."""
    if name not in LEVELS:
        raise SparringError(
            f"{LEVEL_VARIABLE} is {name!r}. On this CPU, use one of {', '.join(LEVELS)}."
        )
    native.set_level(LEVELS.index(name))


@contextmanager
def plain_torch() -> Iterator[None]:
    """Runs every operator as its torch form, in all threads."""
    global _is_plain
    before, _is_plain = _is_plain, True
    try:
        yield
    finally:
        _is_plain = before


@contextmanager
def as_graph(room: int = 0) -> Iterator[None]:
    """In this thread, operators take the forms that suit a CUDA graph.

    A SparseNetwork then gets `room` pairs: the legal ones, and repeats of them.
    """
    _graph.is_on, _graph.room = True, room
    try:
        yield
    finally:
        _graph.is_on, _graph.room = False, 0


def in_graph() -> bool:
    return getattr(_graph, "is_on", False)


def graph_room() -> int:
    return getattr(_graph, "room", 0)


def runs_natively(*floats: Tensor) -> bool:
    """Whether these are real float32 tensors on the CPU, and nothing is tracing or casting."""
    if torch.compiler.is_compiling() or _is_plain or torch.jit.is_tracing():
        return False
    for tensor in floats:
        kind = type(tensor)
        if not (kind is Tensor or kind is nn.Parameter):
            return False
        if not tensor.is_cpu or tensor.dtype is not torch.float32:
            return False
    return not torch.is_autocast_enabled("cpu")


def as_array(tensor: Tensor) -> np.ndarray:
    """Its last axis is contiguous, and only to make it so is it copied."""
    array = (tensor.detach() if tensor.requires_grad else tensor).numpy()
    return array if array.strides[-1:] == (array.itemsize,) else np.ascontiguousarray(array)


def optional_array(tensor: Tensor | None) -> np.ndarray | None:
    return None if tensor is None else as_array(tensor)


class Gradients:
    """Sends an operator's gradients to `GRADIENT_SUMS`, or for `tracked` inputs to torch."""

    def __init__(self, inputs: Sequence[Tensor | None]) -> None:
        sums = GRADIENT_SUMS.get() or {}
        self.tracked: list[Tensor] = []
        self._routes: list[tuple[int, Any, Any]] = []
        for at, tensor in enumerate(inputs):
            if tensor is None:
                continue
            total = sums.get(id(tensor))
            # Torch runs a backward pass only if it leads to something that needs a gradient.
            is_tracked = total is None or not any(each.requires_grad for each in self.tracked)
            self.tracked += [tensor] * is_tracked
            self._routes.append((at, total, tensor.shape if is_tracked else None))

    def hand_over(self, found: Sequence[np.ndarray]) -> list[Tensor | None]:
        """Takes a gradient for each input, and returns one for each that is tracked."""
        results: list[Tensor | None] = []
        for at, total, shape in self._routes:
            if total is not None:
                total += found[at].ravel()
            if shape is not None:
                results.append(
                    torch.from_numpy(found[at].reshape(shape)) if total is None else None
                )
        return results


def remembered(method: Callable[[Module], Result]) -> Callable[[Module], Result]:
    """For a method that only gathers a module's layers and weights, which costs more than a small
    batch does. It runs again once any of them is replaced. No copy or pickle holds its result.
    """
    results: WeakKeyDictionary[nn.Module, tuple[list[Any], list[Any], Result]] = WeakKeyDictionary()

    @wraps(method)
    def gather(module: Module) -> Result:
        if torch.compiler.is_compiling():
            return method(module)
        if (known := results.get(module)) is not None:
            views, held, result = known
            now = list(chain.from_iterable(views))
            if len(now) == len(held) and all(map(is_, now, held)):
                return result
        parts: Any = ((it._modules, it._parameters, it._buffers) for it in module.modules())
        views = [part.values() for part in chain.from_iterable(parts) if part]
        results[module] = views, list(chain.from_iterable(views)), (result := method(module))
        return result

    return gather


set_level(os.environ.get(LEVEL_VARIABLE) or LEVELS[-1])
