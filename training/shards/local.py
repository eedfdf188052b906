"""Shards on this machine: one in the trainer's process, and the rest in workers."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from stable_baselines3.common.callbacks import BaseCallback

from evaluation.arena import Stopped
from training.console import Console
from training.machine import idle_seconds
from training.memory import read_memory
from training.ppo.device import resolve_device
from training.ppo.interface import Collected, StopCheck, Updated, never
from training.ppo.model import PackedPPO
from training.settings.schedules import Position
from training.settings.schema import Settings
from training.shards.fleet import POLL_SECONDS, InProcess, Link
from training.shards.host import Host, Setup
from training.shards.launch import Process
from training.shards.plan import count_shards, count_workers
from training.shards.trainer import ShardedTrainer
from training.shards.worker import Worker
from training.trainer import START, Trainer

#: Between reviews of workers that are at work.
BUSY_REVIEW_SECONDS = 0.5
#: Before workers start or end their rest. It doubles each time that they turn out not to pay.
REVIEW_SECONDS = 2.0
#: Workers get work only if this much of a core has been idle.
MIN_IDLE_CORES = 0.5
#: How long the machine is watched, where that has to be decided once and for all.
WATCH_SECONDS = 0.05
#: A worker that began with the trainer is nearly up by the first rollout, which it would halve.
FIRST_WAIT_SECONDS = 0.2


def local_trainer(
    settings: Settings,
    stage: int = 0,
    graduated: bool = False,
    *,
    console: Console | None = None,
    is_long: bool = True,
    launched: Sequence[Process] = (),
) -> Trainer:
    """The trainer that uses this machine's cores as the settings ask.

    Its workers start with it if the run `is_long`. Some may have been `launched` already.
    """
    shards = count_shards(settings, resolve_device(settings.device).type)
    if shards == 1:
        return Trainer(settings, stage, graduated)
    warn = (console or Console()).warn
    workers = [Worker(warn, process) for process in launched]
    workers = workers or [Worker(warn) for _ in range(count_workers(shards))]
    return LocalTrainer(settings, stage, graduated, shards, workers, is_long)


class LocalTrainer(ShardedTrainer):
    """Shards move to the workers once those are up, and back while the machine is too busy.

    Games that cannot be saved cannot move, so their first rollout waits for the workers.
    """

    def __init__(
        self,
        settings: Settings,
        stage: int,
        graduated: bool,
        shards: int,
        workers: Sequence[Worker],
        is_long: bool,
    ) -> None:
        super().__init__(settings, stage, graduated)
        self.threads = max(self.threads // shards, 1)
        self.split(shards, learns=True, threads=self.threads)
        self.workers = workers
        self._is_long, self._review_seconds = is_long, REVIEW_SECONDS
        #: At the last review: the time, and the cores' idle time.
        self._reviewed = time.monotonic(), idle_seconds()
        self._games_can_move: bool | None = None
        self._is_slow = False

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            stack.push(super().__enter__())
            if self._is_long:
                self.start_workers()
            stack.pop_all()
        return self

    def connect(self, setup: Setup) -> Sequence[Link]:
        self._workers_setup = setup
        own = Host(replace(setup, network=self.model.network), runner=lambda: self.model.learner)
        return [InProcess(own), *self.workers]

    def wait_for_workers(self, stop: StopCheck = never) -> None:
        while any(worker.is_starting for worker in self.workers) and not stop():
            time.sleep(POLL_SECONDS)

    def get_ready(self, stop: StopCheck = never) -> None:
        self.model.start_episodes()
        self._games_can_move = self.batches[0].get_state() is not None
        if self._is_long and self.workers and not self._games_can_move:
            self.wait_for_workers(stop)
            self._measure()
            time.sleep(WATCH_SECONDS)
            self._rest_workers(self._measure() < MIN_IDLE_CORES)
        deadline = time.monotonic() + FIRST_WAIT_SECONDS
        self.wait_for_workers(lambda: time.monotonic() > deadline)
        super().get_ready(stop)
        self._measure()

    def iterate(
        self, position: Position = START, stop: StopCheck = never
    ) -> tuple[Collected, Updated | None]:
        if self._games_can_move is None:
            self.wait_for_workers(stop)
            with contextlib.suppress(Stopped):  # Then the rollout stops too.
                self.get_ready(stop)
        return super().iterate(position, stop)

    def describe(self) -> str:
        return f"n_envs={self.settings.n_envs}, threads={self.groups * self.threads}"

    def figures(self) -> dict[str, float]:
        return {
            "processes": 1 + sum(each.is_ready() and not each.is_resting for each in self.workers)
        }

    def memory(self) -> dict[str, tuple[int, int]]:
        return read_memory(self.device, (w.process.usage for w in self.workers if w.process))

    def _collect(
        self, model: PackedPPO, callback: BaseCallback | None, stop: StopCheck
    ) -> Collected:
        at_work = any(worker.seconds for worker in self.workers)
        due = self._reviewed[0] + (BUSY_REVIEW_SECONDS if at_work else self._review_seconds)
        if self._games_can_move and time.monotonic() > due:
            self._review()
        return super()._collect(model, callback, stop)

    def _review(self) -> None:
        """On a busy machine, every optimiser step may wait for a worker's turn on a core."""
        own, waited = self.fleet.links[0].seconds, sum(each.seconds for each in self.workers)
        was_slow, self._is_slow = self._is_slow, waited > own * len(self.workers)
        if was_slow and self._is_slow:  # Once may be a worker's warm-up, or a passing stall.
            self._rest_workers(True)
            self._review_seconds *= 2
        if self._measure() >= MIN_IDLE_CORES and not waited:
            self.start_workers()
            self._rest_workers(False)

    def _measure(self) -> float:
        """Returns the cores that were idle since the last call, and starts all counts again."""
        before, self._reviewed = self._reviewed, (now := (time.monotonic(), idle_seconds()))
        for link in self.fleet.links:
            link.seconds = 0.0
        return (now[1] - before[1]) / (now[0] - before[0]) if now[0] > before[0] else 0.0

    def _rest_workers(self, resting: bool) -> None:
        for worker in self.workers:
            worker.is_resting = resting

    def start_workers(self) -> None:
        for worker in self.workers:
            worker.start(self._workers_setup)
