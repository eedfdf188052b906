"""A run's actors, any of which may be lost. Ray restarts one as soon as a node has room for it."""

from __future__ import annotations

import contextlib
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent import futures
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import ray

from envs.adapters.watchdog import timeout_seconds
from envs.errors import SparringError
from evaluation.cluster.jobs import Lost, as_future
from evaluation.parallel import POLL_SECONDS
from training.cluster.actor import Actor, ActorConfig
from training.console import Console
from training.ppo.interface import StopCheck

#: How long a run waits for the rest of its actors, once one is ready. Later ones join as they come.
START_SECONDS = 60
#: Time limits on what a run can do without: the state of its games, and the closing of its envs.
ANSWER_SECONDS, CLOSE_SECONDS = 3, 0.5
#: An actor reports an env that hangs, unless it hangs in a call that nothing can interrupt. So the
#: learner warns of an actor that has been silent for this many of the env's timeouts.
SILENCE_FACTOR = 10
#: An actor that dies this often with nothing done in between is being killed by its env.
MAX_LOSSES_IN_A_ROW = 4

#: A method of `Actor`, and its arguments.
Call = tuple[Any, ...]


@dataclass(eq=False)
class Member:
    handle: Any
    #: The address of its node, while it is ready.
    node: str | None = None
    losses: int = 0


class Fleet:
    """`shares` are the actors' slots, and `config` gives the run's present state."""

    def __init__(
        self, shares: Sequence[slice], config: Callable[[], ActorConfig], console: Console
    ) -> None:
        self.shares, self._config, self._console = shares, config, console
        #: How many calls had to be made again.
        self.lost = 0
        self._free_cpus = max(int(ray.available_resources().get("CPU", 0)), 1)
        # Spread, so that a lost node takes as few actors as it can.
        remote: Any = ray.remote(num_cpus=1, max_restarts=-1, scheduling_strategy="SPREAD")(Actor)
        self._members = [Member(remote.remote(share)) for share in shares]
        #: For each actor that is not ready, the call that will return when it is.
        self._starting: dict[Future[str], Member] = {}

    def close(self) -> None:
        closing = [each.handle.close.remote().future() for each in self._members if each.node]
        futures.wait(closing, CLOSE_SECONDS)
        for member in self._members:
            ray.kill(member.handle)

    @property
    def nodes(self) -> list[str]:
        """The address of each actor that is ready."""
        return [member.node for member in self._members if member.node]

    def start(self, stop: StopCheck) -> None:
        """Waits for as many actors as the cluster has room for."""
        for member in self._members:
            self._start(member)
        deadline = time.monotonic() + START_SECONDS
        while len(self.nodes) < min(self._free_cpus, len(self._members)) and not stop():
            self._take_arrivals(_first_finished(self._starting))
            if time.monotonic() > deadline:
                if self.nodes:
                    return
                self._console.warn("No actor has started yet. Waiting for a free CPU.")

    def run(self, calls: Sequence[Call], stop: StopCheck) -> list[Any] | None:
        """Each call's result, or None after a stop.

        While all the actors are ready, each takes the call of its own number, so timing changes
        nothing. Otherwise the others take the calls of those that are missing.
        """
        config = self._config()
        results: dict[int, Any] = {}
        waiting = deque(range(len(calls)))
        running: dict[Future[Any], tuple[Member, int]] = {}
        patience = SILENCE_FACTOR * timeout_seconds()
        deadline = time.monotonic() + patience
        while len(results) < len(calls):
            if stop():
                return None
            for member in self._take_arrivals(filter(Future.done, list(self._starting))):
                self._console.say(f"An actor has joined on {member.node}.")
            busy = {member for member, _ in running.values()}
            for member in self._members:
                if member in busy and time.monotonic() > deadline:
                    self._console.warn(
                        f"An actor on {member.node} has not answered for {patience:g} s. If its "
                        "env is stuck, Ray's logs on that node say where."
                    )
                if waiting and member.node and member not in busy:
                    number = waiting.popleft()
                    running[_send(member, config, calls[number])] = member, number
            for done in _first_finished([*running, *self._starting]) & running.keys():
                member, number = running.pop(done)
                try:
                    results[number], member.losses = done.result(), 0
                except Lost as loss:
                    self.lost += 1
                    waiting.append(number)
                    self._lose(member, loss)
        return [results[number] for number in range(len(calls))]

    def ask_each(self, calls: Sequence[Call]) -> list[Any] | None:
        """Each actor's answer to its own call, or None unless they all give one soon."""
        if len(self.nodes) < len(self._members):
            return None
        config = self._config()
        answers = [_send(one, config, call) for one, call in zip(self._members, calls, strict=True)]
        if not futures.wait(answers, ANSWER_SECONDS).not_done:
            with contextlib.suppress(Lost):
                return [answer.result() for answer in answers]
        return None

    def _start(self, member: Member) -> None:
        # With retries, Ray holds the call until the actor is back, where it would otherwise fail.
        call = member.handle.call.options(max_task_retries=-1)
        self._starting[as_future(call.remote(self._config(), Actor.address))] = member

    def _take_arrivals(self, finished: Iterable[Future[str]]) -> list[Member]:
        arrived = []
        for done in finished:
            member = self._starting.pop(done)
            try:
                member.node = done.result()
                arrived.append(member)
            except Lost as loss:
                self._lose(member, loss)
        return arrived

    def _lose(self, member: Member, loss: Lost) -> None:
        node, member.node = member.node, None
        member.losses += 1
        if member.losses >= MAX_LOSSES_IN_A_ROW:
            raise SparringError(
                f"An actor died {member.losses} times in a row. Look for a node that is short of "
                "memory, or run without --cluster to see whether the env crashes its process."
            ) from loss
        self._start(member)
        if node:
            left = len(self.nodes)
            then = f"The run goes on with {left}" if left else "The run waits for one to come back"
            self._console.warn(f"An actor on {node} was lost, with the work that it had. {then}.")


def _first_finished(calls: Iterable[Future[Any]]) -> set[Future[Any]]:
    return futures.wait(calls, POLL_SECONDS, futures.FIRST_COMPLETED).done


def _send(member: Member, config: ActorConfig, call: Call) -> Future[Any]:
    return as_future(member.handle.call.remote(config, *call))
