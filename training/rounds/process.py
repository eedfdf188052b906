"""The training process and its messages. A thread would compete with the bot for the GIL."""

from __future__ import annotations

import contextlib
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from envs.adapters.workers import spawn
from envs.errors import SparringError
from envs.spec import Spec
from training.rounds.settings import RoundSettings

#: How often the wait for a pass checks whether it is still wanted.
POLL_SECONDS = 0.01


@dataclass(frozen=True)
class Experience:
    """One round, with a row for each decision."""

    #: With the memory that each decision started from, if the policy has one.
    observations: dict[str, np.ndarray]
    masks: np.ndarray
    actions: np.ndarray
    log_probs: np.ndarray
    rewards: np.ndarray
    #: In the units of returns. An extra row has the value of the state after the last decision.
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
    #: None if the loss or the gradient was not finite.
    model: Model | None
    figures: dict[str, float]


class TrainerProcess:
    """Runs `Passes` in a process that writes no file and ends with ours, even if we are killed."""

    def __init__(self, start: Start) -> None:
        self._start = start
        self._connection, theirs = multiprocessing.Pipe()
        with theirs:
            self._process = spawn("training.rounds.passes", theirs.fileno())
        # A process that gets no CPU blocks the pipe, so only this thread uses it.
        self._messenger = ThreadPoolExecutor(1)

    def first_model(self) -> Model:
        return self._exchange(self._start, stale=lambda: False)

    def run(self, job: Job, stale: Callable[[], bool]) -> Result | None:
        """As `Passes.run`."""
        reply = self._messenger.submit(self._exchange, job, stale)
        while not stale():
            with contextlib.suppress(TimeoutError):
                return reply.result(POLL_SECONDS)
        reply.cancel()
        return None

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._messenger.shutdown()
        self._connection.close()

    def _exchange(self, request: Start | Job, stale: Callable[[], bool]) -> Any:
        try:
            self._connection.send(request)
            while not self._connection.poll(POLL_SECONDS):
                if stale():
                    self._connection.send(None)  # Any message stops the pass under way.
                    break
            reply = self._connection.recv()
        except (EOFError, OSError):
            raise SparringError("The training process has ended.") from None
        if isinstance(reply, SparringError):
            raise reply
        return reply
