"""A process of this machine that hosts shards, and the trainer's end of it.

Requests and answers go through a pipe. Weights and gradients go through shared memory, which each
side touches only while the other waits for its message.
"""

from __future__ import annotations

import contextlib
import pickle
import select
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import cloudpickle
import gymnasium as gym
import numpy as np

from envs.adapters.worker import CACHE_LINE, Handle, map_shared, sendable
from envs.errors import SparringError, one_line
from evaluation.arena import Stopped
from training.ppo.interface import StopCheck, never
from training.shards.fleet import Link
from training.shards.host import Host, Request, Setup, ShardGradient
from training.shards.launch import Process

#: Waking from a sleep takes about as long as the exchange of a gradient, so a short wait spins.
SPIN_SECONDS = 0.002
#: After a spin in vain, waits go straight to sleep: one at first, and then up to this many.
MAX_SLEEPS = 256
WAIT_SECONDS, CLOSE_SECONDS = 0.1, 1


class Pipe:
    """One end. It spins only while that keeps working, which it does not on a busy machine."""

    def __init__(self, connection: Any) -> None:
        self.connection, self._sleeps, self._penalty = connection, 0, 0
        self._poll: Callable[[float], object] = connection.poll
        if sys.platform != "win32":  # A connection's own builds a selector for each call.
            (poller := select.poll()).register(connection, select.POLLIN)
            self._poll = lambda seconds: poller.poll(seconds * 1000)

    def send(self, message: object) -> None:
        self.connection.send_bytes(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    def receive(self, stop: StopCheck = never) -> Any:
        if self._sleeps:
            self._sleeps -= 1
        elif not self._poll(0):
            self._penalty = 0 if self._spin() else min(2 * self._penalty + 1, MAX_SLEEPS)
            self._sleeps = self._penalty // 2
        while stop is not never and not self._poll(WAIT_SECONDS):
            if stop():
                raise Stopped
        return pickle.loads(self.connection.recv_bytes())

    def _spin(self) -> bool:
        deadline = time.perf_counter() + SPIN_SECONDS
        while time.perf_counter() < deadline:
            if self._poll(0):
                return time.perf_counter() < deadline  # Later, it has lost its core meanwhile.
        return False


def shared_arrays(handle: Handle, setup: Setup) -> tuple[np.ndarray, np.ndarray]:
    """The weights' bytes, and a gradient for each shard."""
    start = -(-setup.weight_bytes // CACHE_LINE) * CACHE_LINE
    shape = len(setup.spans), setup.gradient_size
    memory = map_shared(handle, start + shape[0] * shape[1] * np.dtype(np.float32).itemsize)
    weights = np.ndarray(setup.weight_bytes, np.uint8, memory)
    return weights, np.ndarray(shape, np.float32, memory, start)


class Worker(Link):
    """It is not ready until after `start`. One that cannot start never is."""

    def __init__(self, warn: Callable[[str], None], process: Process | None = None) -> None:
        self._warn, self.process, self._owes_answer = warn, process, False
        self._started: Future[None] | None = None
        self._greeting: threading.Thread | None = None

    def start(self, setup: Setup) -> None:
        """It does not wait, and a second call does nothing."""
        if self._started:
            return
        self._started = started = Future[None]()
        try:
            process = self.process = self.process or Process()
            self._pipe = Pipe(process.connection)
            message = cloudpickle.dumps((process.handle, setup, gym.registry[setup.settings.env]))
            self._weights, self._gradients = shared_arrays(process.handle, setup)
        except Exception as error:
            started.set_exception(error)
            return

        def greet() -> None:  # A pipe holds little, so sending waits for the imports.
            try:
                self._pipe.connection.send_bytes(message)
                self._unwrap(self._pipe.receive())
                started.set_result(None)
            except Exception as error:
                started.set_exception(error)

        (thread := threading.Thread(target=greet, name="worker's start", daemon=True)).start()
        self._greeting = thread

    @property
    def is_starting(self) -> bool:
        return bool(self._started and not self._started.done())

    def is_ready(self) -> bool:
        if not (self._started and self._started.done()):
            return False
        if error := self._started.exception():
            self._warn(f"A worker process could not start ({one_line(error)}). Training goes on.")
        return error is None

    def send(self, request: Request, weights: np.ndarray | None) -> None:
        if self._owes_answer:  # To a request that was given up on.
            with contextlib.suppress(Exception):
                self.receive(never)
        if weights is not None:
            self._weights[:] = weights
        self._owes_answer = True
        with contextlib.suppress(OSError):  # If it has died, the wait for its answer says so.
            self._pipe.send((request, weights is not None))

    def receive(self, stop: StopCheck) -> dict[int, Any]:
        try:
            reply = self._pipe.receive(stop)
        except (EOFError, OSError):
            raise self._death() from None
        self._owes_answer = False
        answers: dict[int, Any] = self._unwrap(reply)
        for shard, answer in answers.items():
            if isinstance(answer, ShardGradient):
                answers[shard] = ShardGradient(answer.rows, self._gradients[shard])
        return answers

    def close(self) -> None:
        if self.process is None:
            return
        if self._greeting and not self.is_starting and not self._owes_answer:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                self._pipe.send(None)
                self.process.popen.wait(CLOSE_SECONDS)
        self.process.end()
        if self._greeting:
            self._greeting.join()
            del self._weights, self._gradients  # The shared memory is freed with its last array.
        self.process.close()
        self.process = self._started = self._greeting = None

    def _unwrap(self, reply: tuple[bytes | None, Any]) -> Any:
        error, answer = reply
        if error is not None:
            raise pickle.loads(error)
        return answer

    def _death(self) -> SparringError:
        assert self.process
        popen = self.process.popen
        with contextlib.suppress(subprocess.TimeoutExpired):
            popen.wait(CLOSE_SECONDS)
        return SparringError(
            f"The worker process {popen.pid} died with exit code {popen.returncode}, "
            "perhaps for want of memory. The last checkpoint is whole: run again to carry on, with "
            "--threads 1 for no workers."
        )


def serve(pipe: Pipe) -> None:
    """Answers requests until it is sent None."""
    try:
        handle, setup, registration = pipe.receive()
        gym.registry[registration.id] = registration
        weights, gradients = shared_arrays(handle, setup)
        host = Host(setup, gradients)
        host.take_over_process()
        host.check_env()
    except Exception as error:
        pipe.send((sendable(error), None))
        return
    pipe.send((None, None))
    with contextlib.closing(host):
        while message := pipe.receive():
            request, has_weights = message
            try:
                answers = host.answer(request, weights if has_weights else None, never)
            except Exception as error:
                pipe.send((sendable(error), None))
                continue
            for shard, answer in answers.items():
                if isinstance(answer, ShardGradient):
                    answers[shard] = ShardGradient(answer.rows, None)
            pipe.send((None, answers))
