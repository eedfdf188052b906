"""The training process and its messages. A thread would fight the bot for the GIL."""

from __future__ import annotations

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any, Protocol

import numpy as np

from envs.spec import Spec
from training.rounds.settings import RoundSettings

#: Keeps the terminal's Ctrl+C from it. A session of its own would undo its niceness on Linux.
if sys.platform == "win32":
    APART: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    APART: dict[str, Any] = {"process_group": 0}
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Experience:
    """One round, a row for each decision."""

    observations: dict[str, np.ndarray]
    masks: np.ndarray
    actions: np.ndarray
    log_probs: np.ndarray
    rewards: np.ndarray
    #: As returns, and not in the critic's own units. One more row is of the state after the last.
    values: np.ndarray
    #: For the log.
    figures: dict[str, float]


@dataclass(frozen=True)
class Model:
    """All that a pass changes. It is never changed in place, so a dropped pass leaves no trace."""

    #: An export's files, by name.
    export: dict[str, bytes]
    #: Adam's state, which is empty before the first pass.
    optimizer: dict[str, np.ndarray]


@dataclass(frozen=True)
class Start:
    spec: Spec
    env_id: str | None
    settings: RoundSettings
    #: None for random weights.
    model: Model | None
    #: What to call the model in an error.
    origin: str


@dataclass(frozen=True)
class Job:
    round: int
    model: Model
    experience: Experience


@dataclass(frozen=True)
class Result:
    """The answer to a `Job`, or with round 0 to the `Start`. A stale job gets none."""

    round: int
    #: None if it failed.
    model: Model | None
    figures: dict[str, float]
    failure: str = ""


#: Is given each answer, from any thread, and None if the trainer has ended.
Listener = Callable[[Result | None], None]


class Trainer(Protocol):
    def submit(self, job: Job) -> None:
        """Makes every earlier job stale, and returns at once."""

    def close(self) -> None: ...


def send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def receive_all(pipe: IO[bytes], listener: Callable[[Any], None]) -> None:
    """Hands over each message, and then None."""
    with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            listener(pickle.load(pipe))
    listener(None)


class TrainerProcess:
    """It writes no file, and ends when its input closes, so a killed bot leaves nothing behind."""

    def __init__(self, start: Start, listener: Listener) -> None:
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "training.rounds.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": path},
            **APART,
        )
        self._outbox: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._threads = [
            threading.Thread(target=self._send_all, args=(start,), daemon=True),
            threading.Thread(
                target=receive_all, args=(self._process.stdout, listener), daemon=True
            ),
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, job: Job) -> None:
        # Unsent jobs would pile up behind a trainer that gets no CPU at all.
        with contextlib.suppress(queue.Empty):
            self._outbox.get_nowait()
        self._outbox.put(job)

    def close(self) -> None:
        self._outbox.put(None)
        self._process.kill()
        for thread in self._threads:
            thread.join()
        with contextlib.suppress(OSError), self._process:
            pass  # Leaving it closes the pipes, and waits.

    def _send_all(self, start: Start) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):
            send(self._process.stdin, start)
            for job in iter(self._outbox.get, None):
                send(self._process.stdin, job)
