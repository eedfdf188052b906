"""Trains runs side by side, each in a worker process that takes the next one when it is free."""

from __future__ import annotations

import contextlib
import multiprocessing
import pickle
import queue
import threading
import time
from collections.abc import Iterator, Mapping
from multiprocessing.connection import wait
from typing import Any

from envs.adapters.worker import sendable
from envs.adapters.workers import spawn
from envs.errors import SparringError
from training.console import Console
from training.stopping import Stop

POLL_SECONDS, SECONDS_BETWEEN_NEWS = 0.1, 0.5
#: To a worker, in place of a job: save, and end.
STOP = b""


class _Worker:
    def __init__(self, stack: contextlib.ExitStack) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        stack.enter_context(self.connection)
        with theirs:
            self.process = spawn("training.seeds.worker_main", theirs.fileno())
        stack.callback(self.process.communicate)
        stack.callback(self.process.kill)
        #: The run that it is training.
        self.name = ""

    def send(self, message: bytes) -> None:
        with contextlib.suppress(OSError):  # If it has died, `receive` says so.
            self.connection.send_bytes(message)

    def receive(self) -> tuple[str, Any]:
        try:
            return self.connection.recv()
        except (EOFError, OSError):
            error = SparringError(
                f"Its process ended with code {self.process.wait()}. If memory is short, lower "
                "--threads. Run it again to carry on from its last checkpoint."
            )
            return "died", error


def train_side_by_side(
    jobs: Mapping[str, bytes],
    percents: Mapping[str, float],
    width: int,
    console: Console,
    stop: Stop,
) -> dict[str, Exception]:
    """Returns the errors by name. One run's error does not stop the others.

    A job is a pickled function of a `Console` and a `Stop`. `percents` are how far each run has
    come, finished ones included.
    """
    waiting, percents, errors = list(jobs), dict(percents), {}
    busy: dict[Any, _Worker] = {}
    began, is_stopping = time.monotonic(), False

    def assign(worker: _Worker | None) -> None:
        if waiting and not stop.requested:
            worker = worker or _Worker(stack)
            worker.name, busy[worker.connection] = waiting.pop(0), worker
            worker.send(jobs[worker.name])

    with contextlib.ExitStack() as stack:
        stack.enter_context(console.showing_progress(sum(percents.values()) / len(percents)))
        for _ in range(width):
            assign(None)
        while busy:
            if stop.requested and not is_stopping:
                is_stopping = True
                for worker in busy.values():
                    worker.send(STOP)
            for connection in wait(list(busy), POLL_SECONDS):
                worker = busy[connection]
                kind, news = worker.receive()
                if kind in ("say", "warn"):
                    (console.say if kind == "say" else console.warn)(f"{worker.name}: {news}")
                elif kind == "percent":
                    percents[worker.name] = news
                    text = "  ".join(f"{w.name} {percents[w.name]:.0f}%" for w in busy.values())
                    seconds = time.monotonic() - began
                    console.show(sum(percents.values()) / len(percents), seconds, text)
                else:
                    if news:
                        errors[worker.name] = news if kind == "died" else pickle.loads(news)
                    if kind == "stopped":  # A signal has reached that process alone.
                        stop.request()
                    del busy[connection]
                    assign(None if kind == "died" else worker)
    return errors


class _Relay(Console):
    """Sends what a run says to the process that shows it."""

    def __init__(self, connection: Any) -> None:
        super().__init__()
        self._connection, self._sent_at = connection, 0.0

    def say(self, text: str) -> None:
        self._connection.send(("say", text))

    def warn(self, text: str) -> None:
        self._connection.send(("warn", text))

    @contextlib.contextmanager
    def showing_progress(self, percent: float) -> Iterator[None]:
        yield

    def show(self, percent: float, seconds: float, text: str) -> None:
        self._shown_at, self._percent = time.monotonic(), percent
        if percent >= 100 or self._shown_at - self._sent_at >= SECONDS_BETWEEN_NEWS:
            self._sent_at = self._shown_at
            self._connection.send(("percent", percent))


def serve(connection: Any) -> None:
    """The worker's side."""
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    stop = Stop()

    def listen() -> None:
        with contextlib.suppress(EOFError, OSError):
            while (job := connection.recv_bytes()) != STOP:
                jobs.put(job)
        stop.request()
        jobs.put(STOP)

    threading.Thread(target=listen, daemon=True).start()
    with stop:
        for job in iter(jobs.get, STOP):
            fault = None
            try:
                pickle.loads(job)(_Relay(connection), stop)
            except Exception as error:
                fault = sendable(error)
            connection.send(("stopped" if stop.requested else "done", fault))
