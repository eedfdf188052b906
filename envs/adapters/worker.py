"""A worker process: plays some slots of a `WorkerBatch`, and never outlives its parent."""

from __future__ import annotations

import math
import mmap
import multiprocessing.connection
import os
import pickle
import secrets
import signal
import sys
import tempfile
import threading
import traceback
from itertools import accumulate, starmap
from typing import Any

import cloudpickle
import numpy as np
from _sparring_native import batches

from envs.adapters.batch import PythonBatch
from envs.batch import Seeds
from envs.buffers import Buffers, layout
from envs.checks import action_array
from envs.errors import SparringError, one_line
from envs.spec import Spec

CACHE_LINE = 64
#: A file descriptor, or on Windows the name of a mapping.
Handle = int | str


def new_handle() -> Handle:
    """Memory with no name in any file system, so it is gone once its processes are."""
    if sys.platform == "win32":
        return f"sparring-{secrets.token_hex(16)}"
    if hasattr(os, "memfd_create"):
        return os.memfd_create("sparring")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


class SharedArrays:
    """The `rows` of the memory that a batch shares with its workers: two banks of buffers.

    A worker writes each result to `front`. Where an episode has ended it can start the next one in
    `back`, so that the reset which follows needs no message.
    """

    def __init__(self, handle: Handle, spec: Spec, slots: int, rows: slice = slice(None)) -> None:
        def size(shape: tuple[int, ...], dtype: np.dtype) -> int:
            return math.ceil(math.prod(shape) * dtype.itemsize / CACHE_LINE) * CACHE_LINE

        bank, busy = list(layout(spec, slots).values()), ((slots,), np.dtype(np.int64))
        *starts, total = accumulate(starmap(size, [busy, busy, *bank, *bank]), initial=0)
        memory = map_shared(handle, total)

        def next_array(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
            return np.ndarray(shape, dtype, memory, starts.pop(0))[rows]

        #: At each worker's first slot: its `PythonBatch.busy`.
        self.busy, self.figure_seats = next_array(*busy), next_array(*busy)
        self.front = Buffers.allocate(spec, slots, next_array)
        self.back = Buffers.allocate(spec, slots, next_array)


def map_shared(handle: Handle, size: int) -> mmap.mmap:
    if sys.platform == "win32":
        return mmap.mmap(-1, size, tagname=str(handle))
    os.ftruncate(int(handle), size)
    return mmap.mmap(int(handle), size)


def _die_with_parent() -> None:
    """Our stdin is a pipe that the parent never writes to, so it closes when the parent ends."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if sys.platform == "linux":
        import fcntl

        # SIGIO ends the process even if an env hangs in C code that holds the GIL.
        signal.signal(signal.SIGIO, signal.SIG_DFL)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)

    def wait() -> None:
        os.read(lifeline, 1)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


class WorkerSlots(PythonBatch):
    """A worker's part of a batch. The parent checks the actions, and watches the clock."""

    def __init__(
        self, builder: bytes, rows: slice, max_decisions: int | None, keeps_game: bool
    ) -> None:
        try:
            build = pickle.loads(builder)
        except Exception as error:
            raise SparringError(
                f"A worker could not load the env builder: {one_line(error)}. Use workers=0."
            ) from error
        super().__init__(build, rows.stop - rows.start, max_decisions, rows.start, keeps_game)

    def share(self, handle: Handle, slots: int, rows: slice) -> None:
        shared = SharedArrays(handle, self.spec, slots, rows)
        self.busy, self.buffers, self._back = shared.busy, shared.front, shared.back
        self.figure_seats = shared.figure_seats
        back_rows = batches.Rows(self._back, self.spec)
        self._back_writer = batches.EnvWriter(self, back_rows, self._seat_leaves())

    def pickled(self, slot: int, resamples: bool) -> bytes:
        """`saved`, for the parent."""
        if resamples:
            self.check_resampling()
        return cloudpickle.dumps(self.saved(slot))

    def reset_front(self, where: np.ndarray, seeds: Seeds, options: bytes) -> None:
        self._reset_into(self.buffers, self._writer, where, seeds, pickle.loads(options))

    def step_front(self, where: np.ndarray, actions: np.ndarray, reset_ahead: bool) -> None:
        front = self.buffers
        # A step builds on the last position, so a slot's start must be in front first.
        if (from_back := where & front.ended).any():
            front.copy_from(self._back, from_back)
        self._step(where, action_array(self, actions))
        if reset_ahead and (ended := where & front.ended).any():
            self._reset_into(self._back, self._back_writer, ended, None, None)


def serve(connection: Any) -> None:
    """The first command is "build". Each later one names a method of `WorkerSlots`."""
    batch, command = None, ""
    while command != "close":
        try:
            command, arguments = connection.recv()
        except (EOFError, OSError):
            return
        try:
            if command == "build":
                batch = WorkerSlots(*arguments)
                answer: Any = batch.name, batch.spec, batch.render_fps
            else:
                answer = batch and getattr(batch, command)(*arguments)
            reply: tuple[bytes | None, Any] = None, answer
        except Exception as error:
            reply = sendable(error), None
        connection.send(reply)


def sendable(error: Exception) -> bytes:
    """A pickle has no traceback, so that goes with it as a note."""
    note = "In the worker:\n" + "".join(traceback.format_exception(error))
    try:
        # The round trip fails for an error whose class takes other arguments than it keeps.
        copy = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        copy = RuntimeError(one_line(error))
    copy.add_note(note)
    return cloudpickle.dumps(copy)


def connect() -> Any:
    """The pipe to the parent, in a process that `spawn` started. The process ends with it."""
    # Ctrl+C and a scheduler's SIGTERM are for the parent, which may need us until it has saved.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    _die_with_parent()
    if sys.platform == "win32":
        return multiprocessing.connection.PipeConnection(int(sys.argv[1]))
    return multiprocessing.connection.Connection(int(sys.argv[1]))


if __name__ == "__main__":
    serve(connect())
