"""The memory that a worker and its parent share.

It has no name in any file system, so it is gone once both have, however they end.
"""

from __future__ import annotations

import math
import mmap
import os
import secrets
import sys
import tempfile
from collections.abc import Callable

import numpy as np

from envs.buffers import Buffers
from envs.spec import Spec

CACHE_LINE = 64
#: A file descriptor, or on Windows the name of a mapping.
Handle = int | str


def new_handle() -> Handle:
    if sys.platform == "win32":
        return f"sparring-{secrets.token_hex(16)}"
    if hasattr(os, "memfd_create"):
        return os.memfd_create("sparring")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


class SharedArrays:
    """Two banks of buffers for one worker's slots.

    The worker writes each result to `front`. Where an episode has ended it can start the next one
    in `back`, so that the reset which follows costs no trip to the worker.
    """

    def __init__(self, handle: Handle, spec: Spec, slots: int) -> None:
        offset = 0

        def measure(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
            nonlocal offset
            offset += math.ceil(math.prod(shape) * dtype.itemsize / CACHE_LINE) * CACHE_LINE
            return np.empty(0)

        def carve(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
            array: np.ndarray = np.ndarray(shape, dtype, memory, offset)
            measure(shape, dtype)
            return array

        self._lay_out(spec, slots, measure)
        memory, offset = _map(handle, offset), 0
        self._lay_out(spec, slots, carve)

    def _lay_out(self, spec: Spec, slots: int, make: Callable[..., np.ndarray]) -> None:
        #: The slot that the worker is playing.
        self.busy = make((1,), np.dtype(np.int64))
        self.front = Buffers.allocate(spec, slots, make)
        self.back = Buffers.allocate(spec, slots, make)


def _map(handle: Handle, size: int) -> mmap.mmap:
    if sys.platform == "win32":
        return mmap.mmap(-1, size, tagname=str(handle))
    os.ftruncate(int(handle), size)
    return mmap.mmap(int(handle), size)
