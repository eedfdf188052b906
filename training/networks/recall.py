"""The place in a network at which a run's memory joins in."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from torch import Tensor

#: Not a ContextVar, which torch's compiler cannot read.
_thread = threading.local()


def recall(features: Tensor) -> Tensor:
    """Features [N, width] with what is remembered added, or without memory as they are.

    A network calls it once in each pass, on features that both its policy and its critic read.
    """
    memory = getattr(_thread, "memory", None)
    return features if memory is None else memory(features)


def is_recalling() -> bool:
    return getattr(_thread, "memory", None) is not None


@contextmanager
def recalling(memory: Callable[[Tensor], Tensor] | None) -> Iterator[None]:
    """In this thread, `recall` is `memory`."""
    before, _thread.memory = getattr(_thread, "memory", None), memory
    try:
        yield
    finally:
        _thread.memory = before
