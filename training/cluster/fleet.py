"""A run's actors, any of which may be lost. Ray restarts one as soon as a node has room for it."""

from __future__ import annotations

import contextlib
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent import futures
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Self

import ray

from envs.adapters.watchdog import timeout_seconds
from envs.errors import SparringError
from evaluation.cluster.jobs import Lost, result_of
from evaluation.parallel import POLL_SECONDS
from training.cluster.actor import Actor, ActorConfig
from training.console import Console
from training.ppo.interface import StopCheck

#: How long a run waits for the rest of its actors, once one is ready. Later ones join as they come.
START_SECONDS = 60
#: For what a run can do without: the state of its games, and the envs' own closing.
ANSWER_SECONDS, CLOSE_SECONDS = 3, 0.5
#: An actor names an env that hangs, unless that is in a call which nothing can interrupt. So the
#: learner warns of one that is silent for this many of the env's timeouts.
SILENCE_FACTOR = 10
#: An actor that dies this often with nothing done in between is being killed by its env.
MAX_LOSSES_IN_A_ROW = 4

#: An actor's method, and its arguments after the config.
Call = tuple[Any, ...]


@dataclass
class Member:
    handle: Any
    #: The address of its node while it is ready, and until then the call that will say so.
    node: str | None = None
    arrival: Future[str] | None = None
    losses: int = 0


class Fleet:
    """`shares` are the actors' slots, and `config` says how the run stands."""

    def __init__(
        self, shares: Sequence[slice], config: Callable[[], ActorConfig], console: Console
    ) -> None:
        self.shares, self._config, self._console = shares, config, console
        #: Calls that had to be made again.
        self.lost = 0

    def __enter__(self) -> Self:
        self._room = max(int(ray.available_resources().get("CPU", 0)), 1)
        # Spread, so that a lost node takes as few as it can.
        remote: Any = ray.remote(num_cpus=1, max_restarts=-1, scheduling_strategy="SPREAD")(Actor)
        self._members = [Member(remote.remote(share)) for share in self.shares]
        return self

    def __exit__(self, *error: object) -> None:
        closing = [each.handle.close.remote().future() for each in self._ready]
        futures.wait(closing, CLOSE_SECONDS)
        for member in self._members:
            ray.kill(member.handle)

    @property
    def nodes(self) -> list[str]:
        """The address of each actor that is ready."""
        return [member.node for member in self._members if member.node]

    @property
    def _ready(self) -> list[Member]:
        return [member for member in self._members if member.node]

    def start(self, stop: StopCheck) -> None:
        """Waits for as many actors as the cluster has room for."""
        for member in self._members:
            self._await_ready(member)
        since, told = time.monotonic(), False
        while len(self._ready) < min(self._room, len(self._members)) and not stop():
            _first_finished(self._arrivals())
            self._take_arrivals()
            if time.monotonic() - since > START_SECONDS:
                if self._ready:
                    return
                if not told:
                    self._console.warn("No actor has started yet. Waiting for a free CPU.")
                told = True

    def run(self, calls: Sequence[Call], stop: StopCheck) -> list[Any] | None:
        """Each call's result, or None after a stop.

        While all the actors are ready, each takes the call of its own number, so timing changes
        nothing. Otherwise the others take the calls of those that are missing.
        """
        config = self._config()
        results: dict[int, Any] = {}
        waiting = deque(range(len(calls)))
        busy: dict[Future[Any], tuple[Member, int]] = {}
        patience = SILENCE_FACTOR * timeout_seconds()
        deadline = time.monotonic() + patience
        while len(results) < len(calls):
            if stop():
                return None
            for member, _ in busy.values() if time.monotonic() > deadline else ():
                self._console.warn(
                    f"An actor on {member.node} has not answered for {patience:g} s. If its env is "
                    "stuck, Ray's logs on that node say where."
                )
            for member in self._take_arrivals():
                self._console.say(f"An actor has joined on {member.node}.")
            for member in self._ready:
                if waiting and not any(member is other for other, _ in busy.values()):
                    number = waiting.popleft()
                    busy[_send(member, config, calls[number])] = member, number
            for done in _first_finished([*busy, *self._arrivals()]) & busy.keys():
                member, number = busy.pop(done)
                try:
                    results[number], member.losses = result_of(done), 0
                except Lost as loss:
                    self.lost += 1
                    waiting.append(number)
                    self._lose(member, loss)
        return [results[number] for number in range(len(calls))]

    def ask_each(self, calls: Sequence[Call]) -> list[Any] | None:
        """Each actor's answer to its own call, or None unless they all give one soon."""
        if len(self._ready) < len(self._members):
            return None
        config = self._config()
        answers = [_send(one, config, call) for one, call in zip(self._members, calls, strict=True)]
        if not futures.wait(answers, ANSWER_SECONDS).not_done:
            with contextlib.suppress(Lost):
                return list(map(result_of, answers))
        return None

    def _arrivals(self) -> list[Future[str]]:
        return [member.arrival for member in self._members if member.arrival]

    def _await_ready(self, member: Member) -> None:
        # With retries, Ray holds the call until the actor is back, where it would otherwise fail.
        call = member.handle.ready.options(max_task_retries=-1)
        member.node, member.arrival = None, call.remote(self._config()).future()

    def _take_arrivals(self) -> list[Member]:
        arrived = []
        for member in self._members:
            if member.arrival and member.arrival.done():
                try:
                    member.node, member.arrival = result_of(member.arrival), None
                    arrived.append(member)
                except Lost as loss:
                    self._lose(member, loss)
        return arrived

    def _lose(self, member: Member, loss: Lost) -> None:
        node, member.losses = member.node, member.losses + 1
        if member.losses >= MAX_LOSSES_IN_A_ROW:
            raise SparringError(
                f"An actor died {member.losses} times in a row. Look for a node that is short of "
                "memory, or run without --cluster to see whether the env crashes its process."
            ) from loss
        self._await_ready(member)
        if node:
            left = len(self._ready)
            then = f"The run goes on with {left}" if left else "The run waits for one to come back"
            self._console.warn(f"An actor on {node} was lost, with the work that it had. {then}.")


def _first_finished(calls: Sequence[Future[Any]]) -> set[Future[Any]]:
    return futures.wait(calls, POLL_SECONDS, futures.FIRST_COMPLETED).done


def _send(member: Member, config: ActorConfig, call: Call) -> Future[Any]:
    method, *arguments = call
    return getattr(member.handle, method).remote(config, *arguments).future()
