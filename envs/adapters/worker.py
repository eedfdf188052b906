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
from collections.abc import Callable
from typing import Any

import cloudpickle
import numpy as np

from envs.adapters.batch import Slots
from envs.buffers import Buffers
from envs.errors import SparringError, one_line
from envs.pictures import Picture
from envs.spec import Spec

CACHE_LINE = 64
#: A file descriptor, or on Windows the name of a mapping.
Handle = int | str


def new_handle() -> Handle:
    """Memory with no name in any file system, so it is gone once both processes are."""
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


class Server:
    """Each method is a command that the parent can send."""

    envs: Slots

    def build(self, builder: bytes, numbers: range, max_decisions: int | None, handle: Any) -> Any:
        try:
            build = pickle.loads(builder)
        except Exception as error:
            raise SparringError(
                f"A worker could not load the env builder: {one_line(error)}. Use workers=0."
            ) from error
        self.envs = Slots(build, numbers, max_decisions, np.zeros(1, np.int64))
        self.shared = SharedArrays(handle, self.envs.spec, len(numbers))
        self.envs.busy = self.shared.busy
        return self.envs.name, self.envs.spec, self.envs.render_fps

    def reset(self, where: np.ndarray, seeds: np.ndarray | None, options: bytes) -> None:
        self.envs.reset(self.shared.front, np.flatnonzero(where), seeds, pickle.loads(options))

    def step(self, where: np.ndarray, actions: np.ndarray, reset_ahead: bool) -> None:
        front, back = self.shared.front, self.shared.back
        # A step rewrites only the seats that it shows, so a slot's start must be in front first.
        if self.envs.spec.seats > 1 and (from_back := where & front.ended).any():
            front.copy_from(back, from_back)
        self.envs.step(front, np.flatnonzero(where), actions)
        if reset_ahead and (ended := where & front.ended).any():
            self.envs.reset(back, np.flatnonzero(ended))

    def failure(self, slot: int) -> str:
        return self.envs.failure(slot)

    def render(self, slot: int) -> str:
        return self.envs.render(slot)

    def picture(self, slot: int) -> Picture:
        return self.envs.picture(slot)

    def close(self) -> None:
        if hasattr(self, "envs"):
            self.envs.close()


def serve(connection: Any) -> None:
    server, command = Server(), ""
    while command != "close":
        try:
            command, arguments = connection.recv()
        except (EOFError, OSError):
            return
        try:
            reply = None, getattr(server, command)(*arguments)
        except Exception as error:
            reply = _sendable(error), None  # type: ignore[assignment]
        connection.send(reply)


def _sendable(error: Exception) -> bytes:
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
