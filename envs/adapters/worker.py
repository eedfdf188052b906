"""A worker process: plays some slots of a `WorkerBatch`, and never outlives its parent."""

from __future__ import annotations

import multiprocessing.connection
import os
import pickle
import signal
import sys
import threading
import traceback
from typing import Any

import numpy as np

from envs.adapters.batch import Slots
from envs.adapters.shared import SharedArrays
from envs.errors import SparringError, one_line
from envs.pictures import Picture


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
        self.envs = Slots(build, numbers, max_decisions)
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

    def render(self, slot: int) -> str:
        return self.envs.render(slot)

    def picture(self, slot: int) -> Picture:
        return self.envs.picture(slot)

    def close(self) -> None:
        if hasattr(self, "envs"):
            self.envs.close()


def serve(connection: Any) -> None:
    server, command = Server(), ""
    reply: tuple[str | None, Any]
    while command != "close":
        try:
            command, arguments = connection.recv()
        except (EOFError, OSError):
            return
        try:
            reply = None, getattr(server, command)(*arguments)
        except Exception as error:
            ours = isinstance(error, SparringError)
            message = str(error) if ours else f"A worker raised {one_line(error)}."
            reply = message, "".join(traceback.format_exception(error))
        connection.send(reply)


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
