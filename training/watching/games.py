"""The live page's process: it plays the run's newest policy, for as long as somebody watches.

It sends the run its address, and then None whenever it wants a newer policy, or the text of a
fault. The run sends the keywords of `LiveGames`, then (steps, stage) each time that it has exported
a policy, and None to close.
"""

from __future__ import annotations

import contextlib
import math
import os
import pickle
import random
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from envs.adapters.worker import connect
from envs.agents.policies import ExportBot
from envs.errors import one_line
from envs.seeds import RANDOM_SEEDS
from evaluation.replays.games import OpenEnv, Player, load_player, open_env
from evaluation.replays.recording import EnvRecording
from evaluation.replays.schema import fit_name
from harnesses.redaction import redact_text
from training.watching.server import Server

LEARNER = "learner"
POLL_SECONDS, SECONDS_BETWEEN_GAMES, SECONDS_BETWEEN_POLICIES = 0.3, 2.5, 2
#: This process's share of the training's CPU time, and the most seconds of it that can be saved up.
CPU_SHARE, MAX_SAVED_SECONDS = 0.025, 0.05
#: At most this much of that share is spent on loading newer policies.
LOADING_SHARE = 0.125


class Closed(BaseException):
    """The run has ended."""


class CpuBudget:
    """Earns `CPU_SHARE` of the trainer's CPU time, or of one core's if that is less."""

    def __init__(self, trainer: int) -> None:
        self._trainer = psutil.Process(trainer)
        # A harness plays in a process of its own.
        self._children = psutil.Process().children(recursive=True)
        self._saved, self._read = MAX_SAVED_SECONDS, self._clocks()

    def delay(self) -> float:
        """The least seconds that it will take to earn what has been overspent."""
        before, self._read = self._read, self._clocks()
        wall, trained, spent = (max(a - b, 0) for a, b in zip(self._read, before, strict=True))
        self._saved = min(self._saved + CPU_SHARE * min(wall, trained) - spent, MAX_SAVED_SECONDS)
        return max(-self._saved, 0) / CPU_SHARE

    def _clocks(self) -> tuple[float, float, float]:
        own = time.process_time() + sum(map(cpu_seconds, self._children))
        return time.monotonic(), cpu_seconds(self._trainer), own


def cpu_seconds(process: psutil.Process) -> float:
    with contextlib.suppress(psutil.Error):
        return sum(process.cpu_times()[:2])
    return 0.0


@dataclass
class LiveGames:
    connection: Any
    server: Server
    run_name: str
    trainer_pid: int
    #: Where the run exports its policy. It writes there only when it is asked to.
    export: Path
    env: Any
    #: The env's options, by stage.
    stages: list[dict[str, Any]]
    #: Each opponent, with its weight.
    opponents: list[tuple[Any, float]]
    #: None until an env has made its first move, so that loading it is not charged.
    _budget: CpuBudget | None = None
    #: When to ask for a newer policy. Never, while one has been asked for.
    _stale_at: float = math.inf

    def play_for_ever(self) -> None:
        self._receive()
        self._wait(0)
        sources, weights = zip(*self.opponents, strict=True)
        while True:
            stage, self._budget = self._stage, None
            with open_env(self.env, self.stages[stage], sources) as env:
                opponents = [load_player(env, each, greedy=False, seed=0) for each in sources]
                while self._stage == stage:
                    self._play(env, random.choices(opponents, weights)[0])
                    self._wait(SECONDS_BETWEEN_GAMES)

    def _play(self, env: OpenEnv, opponent: Player) -> None:
        players = [Player(LEARNER, self._learner), *[opponent] * (env.batch.spec.seats - 1)]
        recording = EnvRecording(env, players, random.randrange(RANDOM_SEEDS))
        self.server.show(recording.replay.lines)
        while not recording.is_over:
            recording.arena.agents[0] = self._learner
            recording.step()
            self._budget = self._budget or CpuBudget(self.trainer_pid)
            self._wait(1 / recording.replay.header.pace)

    def _wait(self, seconds: float) -> None:
        """Waits for at least `seconds`, and until there is a viewer and CPU time to spend."""
        until = time.monotonic() + seconds
        while True:
            if self.connection.poll(max(until - time.monotonic(), 0)):
                self._receive()
            elif not self.server.has_viewer:
                until = time.monotonic() + POLL_SECONDS
            elif self._budget and (delay := self._budget.delay()):
                until = time.monotonic() + max(delay, POLL_SECONDS)
            else:
                break
        if time.monotonic() >= self._stale_at:
            self.connection.send(None)
            self._stale_at = math.inf

    def _receive(self) -> None:
        if (message := self.connection.recv()) is None:
            raise Closed
        start, (steps, self._stage) = time.process_time(), message
        # It samples, as it does in training.
        self._learner = ExportBot(self.export, greedy=False, seed=None)
        # The first load also imports the runtime, and says nothing of the next.
        cost = time.process_time() - start if self._budget else 0
        age = max(cost / (CPU_SHARE * LOADING_SHARE), SECONDS_BETWEEN_POLICIES)
        self._stale_at = time.monotonic() + age
        self.server.status = fit_name(f"{self.run_name}, at {steps:,} steps")


def serve(connection: Any) -> None:
    server = Server()
    connection.send(server.address)
    try:
        if (run := connection.recv()) is not None:
            LiveGames(connection, server, **pickle.loads(run)).play_for_ever()
    except Exception as error:
        cause = redact_text(one_line(error))
        server.status = fit_name(f"The game cannot be shown: {cause}.")
        connection.send(cause)
        while connection.recv() is not None:
            pass


if __name__ == "__main__":
    pipe = connect()
    # What an env prints here would land among the run's own lines.
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    with contextlib.suppress(Closed):
        serve(pipe)
