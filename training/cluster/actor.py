"""A Ray actor that hosts shards, and the trainer's end of it. Ray restarts one that is lost."""

from __future__ import annotations

import contextlib
import time
from concurrent import futures
from concurrent.futures import Future
from typing import Any

import numpy as np
import ray

from envs.adapters.watchdog import timeout_seconds
from envs.errors import SparringError
from evaluation.arena import Stopped
from evaluation.cluster.archive import Archive, unpacked
from evaluation.cluster.jobs import Lost, as_future, naming_this_node
from evaluation.parallel import POLL_SECONDS
from training.console import Console
from training.ppo.interface import StepFault, StopCheck, never
from training.shards.fleet import Gone, Link
from training.shards.host import Host, Request, ShardGradient
from training.shards.wire import Piece

CLOSE_SECONDS = 0.5
#: An actor reports an env that hangs, unless it hangs in a call that nothing can interrupt. So the
#: trainer warns of an actor that has been silent for this many of the env's timeouts.
SILENCE_FACTOR = 10
#: An actor that dies this often with nothing done in between is being killed by its env.
MAX_LOSSES_IN_A_ROW = 4


class Actor:
    def __init__(self) -> None:
        self._held = contextlib.ExitStack()
        self._host: Host | None = None

    def start(self, setup: Archive, trainers_node: str) -> str:
        """Returns its node's address."""
        self._held.close()
        is_remote = ray.get_runtime_context().get_node_id() != trainers_node
        with naming_this_node():
            self._host = Host(self._held.enter_context(unpacked(setup)), compress=is_remote)
        self._held.callback(self._host.close)
        self._host.take_over_process()
        return ray.util.get_node_ip_address()

    def answer(self, request: Request, weights: np.ndarray | None) -> dict[int, Any]:
        if self._host is None:
            raise Lost("The actor has been restarted.")
        with naming_this_node():
            try:
                return self._host.answer(request, weights, never)
            except StepFault as fault:
                fault.args = (f"on the node {ray.util.get_node_ip_address()}, {fault}",)
                raise

    def close(self) -> None:
        self._held.close()
        ray.actor.exit_actor()


class ActorLink(Link):
    """The process makes its imports while the trainer builds what `set_up` takes."""

    def __init__(self, console: Console) -> None:
        self._console = console
        # Spread, so that a lost node takes as few actors as it can.
        remote: Any = ray.remote(num_cpus=1, max_restarts=-1, scheduling_strategy="SPREAD")(Actor)
        self._handle = remote.remote()
        #: The address of its node, while it is ready.
        self.node: str | None = None
        #: Whether to say so when it becomes ready.
        self.is_late = False
        #: Since they were last read: the requests that were lost, and the bytes that came.
        self.lost = self.bytes_received = 0
        self._losses_in_a_row = 0

    def set_up(self, setup: Any) -> None:
        """`setup` is a reference to an archive of the `Setup`."""
        # With retries, Ray holds the call until the actor is back, where it would otherwise fail.
        start, here = self._handle.start.options(max_task_retries=-1), ray.get_runtime_context()
        self._setup, self._starting = setup, as_future(start.remote(setup, here.get_node_id()))

    def is_ready(self) -> bool:
        if self.node is None and self._starting.done():
            try:
                self.node = self._starting.result()
            except Lost as loss:
                self._start_again(loss)
            if self.node and self.is_late:
                self._console.say(f"An actor has joined on {self.node}.")
        return self.node is not None

    def send(self, request: Request, weights: np.ndarray | None) -> None:
        self._answer: Future[Any] = as_future(self._handle.answer.remote(request, weights))

    def receive(self, stop: StopCheck) -> dict[int, Any]:
        patience, start = SILENCE_FACTOR * timeout_seconds(), time.monotonic()
        while futures.wait([self._answer], POLL_SECONDS).not_done:
            if stop():
                raise Stopped
            if time.monotonic() - start > patience:
                self._console.warn(
                    f"An actor on {self.node} has not answered for {patience:g} s. If its env is "
                    "stuck, Ray's logs on that node say where."
                )
        try:
            answers: dict[int, Any] = self._answer.result()
        except Lost as loss:
            node, self.node, self.is_late = self.node, None, True
            self.lost += 1
            self._start_again(loss)
            self._console.warn(
                f"An actor on {node} was lost, with the work that it had. The others do that "
                "again, or the run waits for one to come back."
            )
            raise Gone from loss
        self._losses_in_a_row = 0
        self.bytes_received += sum(map(_size, answers.values()))
        return answers

    def close(self) -> None:
        if self.node:
            futures.wait([self._handle.close.remote().future()], CLOSE_SECONDS)
        self.node = None
        ray.kill(self._handle)

    def _start_again(self, loss: Lost) -> None:
        self._losses_in_a_row += 1
        if self._losses_in_a_row >= MAX_LOSSES_IN_A_ROW:
            raise SparringError(
                f"An actor died {self._losses_in_a_row} times in a row. Look for a node that is "
                "short of memory, or run without --cluster to see whether the env crashes its "
                "process."
            ) from loss
        self.set_up(self._setup)


def _size(answer: object) -> int:
    if isinstance(answer, ShardGradient):
        return int(answer.vector.nbytes)
    return answer.bytes if isinstance(answer, Piece) else 0
