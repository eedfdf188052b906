"""A user's envs as a Batch, played by worker processes.

Workers start from `envs.adapters.worker` and not from the user's script, as multiprocessing's
would. So a script needs no `__main__` guard, and a worker imports only what the builder uses.
"""

from __future__ import annotations

import contextlib
import io
import marshal
import multiprocessing
import os
import pickle
import subprocess
import sys
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle
import numpy as np

from envs.adapters.batch import env_fault
from envs.adapters.watchdog import BUILD_TIMEOUT_FACTOR, WAIT_SECONDS, no_answer, timeout_seconds
from envs.adapters.worker import SharedArrays, new_handle
from envs.batch import Batch
from envs.buffers import Buffers
from envs.checks import checked_actions, checked_seeds, checked_slot, chosen_slots
from envs.errors import SparringError, one_line
from envs.pictures import Picture

CLOSE_SECONDS = 1
#: Each worker would otherwise start a maths thread for every core.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
PROJECT_ROOT = Path(__file__).parents[2]


class WorkerLost(Exception):
    pass


class Worker:
    """The parent's end of one worker."""

    shared: SharedArrays

    def __init__(self, numbers: range) -> None:
        self.numbers, self.rows = numbers, slice(numbers.start, numbers.stop)
        self.handle = new_handle()
        self.connection, theirs = multiprocessing.Pipe()
        with theirs:
            self.process = spawn("envs.adapters.worker", theirs.fileno(), self.handle)

    def send(self, command: str, *arguments: Any) -> None:
        # If the worker has died, `receive` says so.
        with contextlib.suppress(OSError):
            self.connection.send((command, arguments))

    def receive(self, seconds: float) -> tuple[bytes | None, Any]:
        """The pickle of an error, or None and the answer."""
        waits, last_busy = 0, self.busy()
        with contextlib.suppress(EOFError, OSError):
            while not (ready := self.connection.poll(WAIT_SECONDS)) and self.process.poll() is None:
                waits, last_busy = (waits + 1 if self.busy() == last_busy else 0), self.busy()
                if waits * WAIT_SECONDS >= seconds:
                    raise WorkerLost(no_answer("Its worker", seconds))
            if ready:
                return self.connection.recv()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(CLOSE_SECONDS)
        raise WorkerLost(
            f"Its worker died with exit code {self.process.returncode}. Use workers=0 to see why."
        )

    def busy(self) -> int:
        return self.numbers[int(self.shared.busy[0]) if hasattr(self, "shared") else 0]

    def end(self) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(CLOSE_SECONDS)
        self.process.kill()
        self.process.communicate()
        self.connection.close()
        if isinstance(self.handle, int):
            os.close(self.handle)
        vars(self).pop("shared", None)


def spawn(module: str, pipe: int, *shared: int | str) -> subprocess.Popen:
    """Runs a module, which takes up its end of the pipe with `envs.adapters.worker.connect`."""
    paths = [str(Path(path).absolute()) for path in (*sys.path, str(PROJECT_ROOT))]
    environment = {**ONE_THREAD, **os.environ, "PYTHONPATH": os.pathsep.join(paths)}
    # A process group of its own keeps the terminal's Ctrl+C from the worker.
    platform: dict[str, Any]
    if sys.platform == "win32":
        os.set_handle_inheritable(pipe, True)
        startup = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [pipe]})
        platform = {"startupinfo": startup, "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    else:
        platform = {"pass_fds": (pipe, *shared), "process_group": 0}
    command = [sys.executable, "-P", "-m", module, str(pipe)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, **platform)


def _end_all(workers: list[Worker], parent: int) -> None:
    # A forked child inherits the finalizer, but the workers are not its own.
    if os.getpid() == parent:
        for worker in workers:
            worker.send("close")
        while workers:
            workers.pop().end()


class TracebackPickler(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        # cloudpickle drops the file's name from code, which a traceback from the worker needs.
        if isinstance(obj, CodeType):
            return marshal.loads, (marshal.dumps(obj),)
        return super().reducer_override(obj)


def _pickled(value: object, what: str) -> bytes:
    try:
        TracebackPickler(file := io.BytesIO()).dump(value)
        return file.getvalue()
    except Exception as error:
        raise SparringError(
            f"The {what} cannot be sent to a worker: {one_line(error)}. Make such things inside "
            "the builder, or use workers=0."
        ) from None


class WorkerBatch(Batch):
    """Plays as a `PythonBatch` does, with the slots shared out among `workers` processes.

    After a fault or an interrupted call the workers are gone, and the batch cannot be used again.
    """

    def __init__(
        self, build: Callable[[], Any], slots: int, workers: int, max_decisions: int | None = None
    ) -> None:
        self.slots, self._seconds, self.name = slots, timeout_seconds(), "The env"
        self._steps = np.zeros(slots, np.int64)
        self._started = np.zeros(slots, np.bool_)
        #: The slots whose next episode is waiting in the back bank.
        self._ahead = np.zeros(slots, np.bool_)
        #: Whether the last reset was a plain one, as a trainer's are. If so the next will be too.
        self._reset_ahead = False
        builder, count = _pickled(build, "env builder"), min(workers, slots)
        self._workers: list[Worker] = []
        self._end = weakref.finalize(self, _end_all, self._workers, os.getpid())
        try:
            for index in range(count):
                numbers = range(slots * index // count, slots * (index + 1) // count)
                self._workers.append(Worker(numbers))
            requests = {w: (builder, w.numbers, max_decisions, w.handle) for w in self._workers}
            replies = self._ask("build", requests, self._seconds * BUILD_TIMEOUT_FACTOR)
            self.name, self.spec, self.render_fps = replies[0]
            for worker, (_, spec, _) in zip(self._workers, replies, strict=True):
                if spec != self.spec:
                    raise SparringError(f"{self.name}'s spaces vary by build. Make them fixed.")
                worker.shared = SharedArrays(worker.handle, self.spec, len(worker.numbers))
        except BaseException:
            self.close()
            raise
        self.buffers = Buffers.allocate(self.spec, slots)

    @property
    def process_ids(self) -> list[int]:
        return [worker.process.pid for worker in self._workers]

    def reset(
        self,
        where: np.ndarray | None = None,
        seeds: np.ndarray | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        where, seeds = chosen_slots(self, where), checked_seeds(self, seeds)
        self._reset_ahead = seeds is None and options is None
        waiting = where & self._ahead & self._reset_ahead
        asked = where & ~waiting
        pickled = _pickled(options, "options")
        requests = {
            worker: (asked[worker.rows], None if seeds is None else seeds[worker.rows], pickled)
            for worker in self._playing(asked)
        }
        self._ask("reset", requests, self._seconds)
        self._collect(asked, "front")
        self._collect(waiting, "back")
        self._started[where], self._ahead[where] = True, False

    def step(self, actions: np.ndarray, where: np.ndarray | None = None) -> None:
        where = chosen_slots(self, where)
        actions = checked_actions(self, actions, where, self._started)
        self._steps[where] += 1
        requests = {
            worker: (where[worker.rows], actions[worker.rows], self._reset_ahead)
            for worker in self._playing(where)
        }
        self._ask("step", requests, self._seconds)
        self._collect(where, "front")
        self._ahead[where] = self.buffers.ended[where] & self._reset_ahead

    def failure(self, slot: int) -> str:
        failed = self.buffers.failed[checked_slot(self, slot)]
        return self._ask_about("failure", slot) if failed else ""

    def render(self, slot: int) -> str:
        return self._ask_about("render", slot)

    def picture(self, slot: int, you: int | None = None) -> Picture:
        return self._ask_about("picture", slot)

    def _ask_about(self, command: str, slot: int) -> Any:
        (worker,) = self._playing(np.arange(self.slots) == checked_slot(self, slot))
        worker.send(command, slot - worker.numbers.start)
        return self._answer(worker, self._seconds)

    def close(self) -> None:
        self._end()

    def _playing(self, where: np.ndarray) -> list[Worker]:
        if not self._workers:
            raise SparringError(f"{self.name}'s workers have been closed. Open the env again.")
        return [worker for worker in self._workers if where[worker.rows].any()]

    def _ask(self, command: str, requests: Mapping[Worker, tuple], seconds: float) -> list[Any]:
        try:
            for worker, arguments in requests.items():
                worker.send(command, *arguments)
            return [self._answer(worker, seconds) for worker in requests]
        except BaseException:
            # An answer left unread would be taken for the next command's.
            self.close()
            raise

    def _answer(self, worker: Worker, seconds: float) -> Any:
        try:
            error, answer = worker.receive(seconds)
        except WorkerLost as lost:
            slot = worker.busy()
            self.close()
            raise env_fault(self.name, slot, int(self._steps[slot]), str(lost)) from None
        if error is not None:
            raise pickle.loads(error)
        return answer

    def _collect(self, where: np.ndarray, bank: str) -> None:
        targets = self.buffers.arrays()
        for worker in self._playing(where):
            chosen = where[worker.rows]
            rows = slice(None) if chosen.all() else np.flatnonzero(chosen)
            for name, array in getattr(worker.shared, bank).arrays().items():
                targets[name][worker.rows][rows] = array[rows]
