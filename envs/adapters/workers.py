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
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle
import numpy as np

from envs.adapters.batch import PythonBatch, env_fault
from envs.adapters.copies import Saved
from envs.adapters.walks import Simulator
from envs.adapters.watchdog import BUILD_TIMEOUT_FACTOR, WAIT_SECONDS, no_answer, timeout_seconds
from envs.adapters.worker import Handle, SharedArrays, new_handle
from envs.batch import Batch, Options, Seeds, Where
from envs.buffers import Buffers
from envs.checks import checked_actions, checked_seeds, checked_slot, chosen_slots
from envs.errors import SparringError, one_line
from envs.figures import Figures, join_figures
from envs.pictures import Picture

CLOSE_SECONDS = 1
#: Each worker would otherwise start a maths thread for every core.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
PROJECT_ROOT = Path(__file__).parents[2]
#: The commands that a worker may refuse, and still be used afterwards.
QUESTIONS = ("render", "picture", "pickled")


class Worker:
    """The parent's end of the worker that plays the slots in `rows`."""

    def __init__(self, rows: slice, handle: Handle) -> None:
        self.rows = rows
        self.connection, theirs = multiprocessing.Pipe()
        with theirs:
            self.process = spawn("envs.adapters.worker", theirs.fileno(), handle)

    def send(self, command: str, *arguments: Any) -> None:
        # If the worker has died, the wait for its answer says so.
        with contextlib.suppress(OSError):
            self.connection.send((command, arguments))

    def exit_code(self) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(CLOSE_SECONDS)
        return self.process.returncode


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


def _end_all(workers: list[Worker], handle: Handle, parent: int) -> None:
    # A forked child inherits the finalizer, but the workers are not its own.
    if os.getpid() != parent:
        return
    for worker in workers:
        worker.send("close")
    while workers:
        worker = workers.pop()
        if worker.exit_code() is None:
            worker.process.kill()
        worker.process.communicate()
        worker.connection.close()
    if isinstance(handle, int):
        os.close(handle)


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
        self,
        build: Callable[[], Any],
        slots: int,
        workers: int,
        max_decisions: int | None = None,
        keeps_game: bool = True,
    ) -> None:
        self.slots, self._seconds, self.name = slots, timeout_seconds(), "The env"
        self._steps = np.zeros(slots, np.int64)
        self._started = np.zeros(slots, np.bool_)
        self._episodes = np.zeros(slots, np.int64)
        self._build_here = partial(PythonBatch, build, 1, max_decisions, 0, keeps_game)
        self._resamples = False
        #: The slots whose next episode is waiting in the back bank.
        self._ahead = np.zeros(slots, np.bool_)
        #: Whether the last reset was a plain one, as a trainer's are. If so the next will be too.
        self._reset_ahead = False
        builder, count = _pickled(build, "env builder"), min(workers, slots)
        self._workers: list[Worker] = []
        self._busy, handle = np.zeros(slots, np.int64), new_handle()
        self._end = weakref.finalize(self, _end_all, self._workers, handle, os.getpid())
        try:
            for start, stop in pairwise(slots * index // count for index in range(count + 1)):
                self._workers.append(Worker(slice(start, stop), handle))
            requests = {
                worker: (builder, worker.rows, max_decisions, keeps_game)
                for worker in self._workers
            }
            built = self._ask("build", requests, BUILD_TIMEOUT_FACTOR)
            self.name, self.spec, self.render_fps = built[0]
            if any(spec != self.spec for _, spec, _ in built):
                raise SparringError(f"{self.name}'s spaces vary by build. Make them fixed.")
            shared = SharedArrays(handle, self.spec, slots)
            self._busy, self._front, self._back = shared.busy, shared.front, shared.back
            self.figure_seats = shared.figure_seats
            self.figure_seats[:] = -1
            self._ask("share", {worker: (handle, slots, worker.rows) for worker in self._workers})
        except BaseException:
            self.close()
            raise
        self.buffers = Buffers.allocate(self.spec, slots)

    @property
    def process_ids(self) -> list[int]:
        return [worker.process.pid for worker in self._workers]

    def reset(self, where: Where = None, seeds: Seeds = None, options: Options = None) -> None:
        where, seeds = chosen_slots(self, where), checked_seeds(self, seeds)
        self._reset_ahead = seeds is None and options is None
        waiting = where & self._ahead & self._reset_ahead
        self._play("reset_front", where & ~waiting, seeds, _pickled(options, "options"))
        if waiting.any():
            self.buffers.copy_from(self._back, np.flatnonzero(waiting))
        self._started[where], self._ahead[where] = True, False
        self._episodes[where] += 1

    def step(self, actions: np.ndarray, where: Where = None) -> None:
        where = chosen_slots(self, where)
        actions = checked_actions(self, actions, where, self._started)
        self._steps[where] += 1
        self._play("step_front", where, actions, self._reset_ahead)
        self._ahead[where] = self.buffers.ended[where] & self._reset_ahead

    @cached_property
    def _here(self) -> PythonBatch:
        """Copies are played in this process, where the search and its network are."""
        return self._build_here()

    @property
    def search_settings(self) -> Mapping[str, Any]:  # type: ignore[override]
        return self._here.search_settings

    def check_resampling(self) -> None:
        self._here.check_resampling()
        if not self._resamples:
            self._ask("check_resampling", dict.fromkeys(self._workers, ()), BUILD_TIMEOUT_FACTOR)
            self._resamples = True

    def saved(self, slot: int) -> tuple[Saved | None, list[int]]:
        return pickle.loads(self._ask_about("pickled", slot, self._resamples))

    def simulator(self, slot: int) -> Simulator:
        slot = checked_slot(self, slot)
        return self._here.simulate(self, slot, int(self._episodes[slot]), None)

    def copy_bytes(self) -> int:
        return self._here.copy_bytes()

    def blank(self, slots: int) -> PythonBatch:
        return self._here.blank(slots)

    def take_figures(self) -> Figures:
        return join_figures(self._ask("take_figures", dict.fromkeys(self._workers, ())))

    def failure(self, slot: int) -> str:
        failed = self.buffers.failed[checked_slot(self, slot)]
        return self._ask_about("failure", slot) if failed else ""

    def render(self, slot: int) -> str:
        return self._ask_about("render", slot)

    def picture(self, slot: int, you: int | None = None) -> Picture:
        return self._ask_about("picture", slot)

    def close(self) -> None:
        self._end()
        if here := vars(self).pop("_here", None):
            here.close()
        # The shared memory is freed with its last array.
        for name in ("_busy", "_front", "_back", "figure_seats"):
            vars(self).pop(name, None)

    def _play(self, command: str, where: np.ndarray, by_slot: np.ndarray | None, more: Any) -> None:
        """Sends each worker its rows of `where` and `by_slot`, and copies out the results."""
        requests = {
            worker: (where[worker.rows], None if by_slot is None else by_slot[worker.rows], more)
            for worker in self._playing(where)
        }
        if requests:
            self._ask(command, requests)
            self.buffers.copy_from(self._front, slice(None) if where.all() else where.nonzero()[0])

    def _ask_about(self, command: str, slot: int, *more: Any) -> Any:
        (worker,) = self._playing(np.arange(self.slots) == checked_slot(self, slot))
        return self._ask(command, {worker: (slot - worker.rows.start, *more)})[0]

    def _playing(self, where: np.ndarray) -> list[Worker]:
        if not self._workers:
            raise SparringError(f"{self.name}'s workers have been closed. Open the env again.")
        return [worker for worker in self._workers if where[worker.rows].any()]

    def _ask(self, command: str, requests: Mapping[Worker, tuple], timeouts: int = 1) -> list[Any]:
        answers, error = [], None
        try:
            for worker, arguments in requests.items():
                worker.send(command, *arguments)
            for worker in requests:
                error, answer = self._receive(worker, timeouts * self._seconds)
                if error is not None:
                    raise pickle.loads(error)
                answers.append(answer)
        except BaseException:
            # An answer left unread would be taken for the next command's. A refused question
            # leaves none unread.
            if error is None or command not in QUESTIONS:
                self.close()
            raise
        return answers

    def _receive(self, worker: Worker, seconds: float) -> tuple[bytes | None, Any]:
        """The pickle of an error, or None and the answer. Each slot has `seconds` for its env."""
        waits, slot = 0, -1
        with contextlib.suppress(EOFError, OSError):
            while worker.process.poll() is None:
                if worker.connection.poll(WAIT_SECONDS):
                    return worker.connection.recv()
                last_slot, slot = slot, self._busy[worker.rows.start]
                waits = waits + 1 if slot == last_slot else 0
                if waits * WAIT_SECONDS >= seconds:
                    raise self._fault(worker, no_answer("Its worker", seconds))
        cause = f"Its worker died with exit code {worker.exit_code()}. Use workers=0 to see why."
        raise self._fault(worker, cause)

    def _fault(self, worker: Worker, cause: str) -> SparringError:
        slot = worker.rows.start + int(self._busy[worker.rows.start])
        return env_fault(self.name, slot, int(self._steps[slot]), cause)
