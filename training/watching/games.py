"""Plays whole games for the live page, within a small share of the training's CPU time."""

from __future__ import annotations

import contextlib
import math
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import psutil

from envs.agents.mix import SELF
from envs.agents.protocol import Agent
from envs.seeds import RANDOM_SEEDS
from envs.story import Beat
from evaluation.replays.games import OpenEnv, Player, load_player, open_env
from evaluation.replays.recording import EnvRecording
from training.watching.dashboard import Dashboard, LiveGame

CPU_SHARE = 0.02
#: In CPU seconds: the most that is saved up while nobody watches, what a game may borrow so as to
#: finish at once, and the work between two looks at the budget.
MAX_SAVED, MAX_LOAN, SLICE = 1.5, 0.25, 0.02
#: In seconds: between looks for a viewer, and the least and the most from one game to the next.
POLL_SECONDS, MIN_GAME_SECONDS, MAX_GAME_SECONDS = 0.3, 3, 15
#: A longer game is shown as a time-lapse, since a picture costs several times what a move does.
MAX_POSITIONS, MAX_STRIDE = 150, 8


@dataclass
class Closed(BaseException):
    """The run has ended."""

    #: The `time.monotonic()` until which the game in progress may go on.
    deadline: float


class Policy(NamedTuple):
    agent: Agent
    #: Such as "learner at 20,000 steps".
    name: str
    stage: int


class CpuBudget:
    """Earns `CPU_SHARE` of the trainer's CPU time, or of one core's if that is less.

    Args:
        trainer: Its process id. With None, at least one core is taken to be training.
        elsewhere: The CPU seconds that the trainer has spent on the page so far.
    """

    def __init__(self, trainer: int | None, elsewhere: Callable[[], float]) -> None:
        self._trainer, self._elsewhere = trainer and psutil.Process(trainer), elsewhere
        # A harness plays in a process of its own.
        self._children = psutil.Process().children(recursive=True)
        self._saved, self._read = 0.0, self._clocks()

    def delay(self, loan: float = 0) -> float:
        """The least seconds that it will take to earn what has been overspent, beyond the loan."""
        before, self._read = self._read, self._clocks()
        wall, trained, spent = (max(a - b, 0) for a, b in zip(self._read, before, strict=True))
        self._saved = min(self._saved + CPU_SHARE * min(wall, trained) - spent, MAX_SAVED)
        return max(-self._saved - loan, 0) / CPU_SHARE

    def _clocks(self) -> tuple[float, float, float]:
        own = time.process_time() + sum(map(cpu_seconds, self._children)) + self._elsewhere()
        wall = time.monotonic()
        return wall, cpu_seconds(self._trainer) if self._trainer else wall, own


def cpu_seconds(process: psutil.Process) -> float:
    with contextlib.suppress(psutil.Error):
        return sum(process.cpu_times()[:2])
    return 0.0


class TimeLapse:
    """Picks the positions of a game to show: one in `stride`, and each chapter and key moment.

    Args:
        expected: The positions that the game is thought to have. The stride grows beyond those.
    """

    def __init__(self, expected: int) -> None:
        self.positions, self._expected, self._skipped = 0, expected, MAX_STRIDE
        self._chapters: set[str] = set()

    @property
    def stride(self) -> int:
        length = max(self._expected, self.positions, 1)
        return min(math.ceil(length / MAX_POSITIONS), MAX_STRIDE)

    def keeps(self, beat: Beat) -> bool:
        is_news = bool(beat.moments or beat.chapters.keys() - self._chapters)
        self._chapters.update(beat.chapters)
        self.positions += 1
        is_kept = is_news or self._skipped + 1 >= self.stride
        self._skipped = 0 if is_kept else self._skipped + 1
        return is_kept


@dataclass
class LiveGames:
    dashboard: Dashboard
    #: Gives the newest policy, once there is one.
    newest: Callable[[], Policy]
    #: Waits for so many seconds. Like `newest`, it raises `Closed` when the run ends.
    sleep: Callable[[float], None]
    trainer_pid: int | None
    env: Any
    #: The env's options, by stage.
    stages: list[dict[str, Any]]
    #: Each opponent, with its weight.
    opponents: list[tuple[Any, float]]
    #: None until the first game has been set up, which is a cost of starting.
    _budget: CpuBudget | None = None
    #: The positions of the last game.
    _length: int = 0

    def play_for_ever(self) -> None:
        sources, weights = zip(*self.opponents, strict=True)
        self._wait()
        policy = self.newest()
        while True:
            stage, named = policy.stage, [each for each in sources if each != SELF]
            with open_env(self.env, self.stages[stage], named) as env:
                opponents = [
                    None if each == SELF else load_player(env, each, greedy=False, seed=0)
                    for each in sources
                ]
                while policy.stage == stage:
                    self._play(env, policy, random.choices(opponents, weights)[0])
                    policy = self.newest()

    def _play(self, env: OpenEnv, policy: Policy, opponent: Player | None) -> None:
        """It then waits for about as long as the game takes to watch."""
        began, lapse = time.monotonic(), TimeLapse(self._length)
        own = Player(policy.name, policy.agent)
        players = [own, *[opponent or own] * (env.batch.spec.seats - 1)]
        recording = EnvRecording(env, players, random.randrange(RANDOM_SEEDS), keeps=lapse.keeps)
        self._budget = self._budget or CpuBudget(
            self.trainer_pid, lambda: self.dashboard.export_seconds
        )
        self.dashboard.show(game := LiveGame(recording.replay, lapse.stride))
        with contextlib.closing(recording.arena):
            try:
                while not _play_until(recording, time.thread_time, time.thread_time() + SLICE):
                    game.stride = lapse.stride
                    self._wait(loan=MAX_LOAN)
            except Closed as closed:  # There is no training left to take time from.
                _play_until(recording, time.monotonic, closed.deadline)
                raise
            finally:
                game.stride = lapse.stride
        self._length, watching = lapse.positions, len(game.replay) / game.replay.header.pace
        watching = min(max(watching, MIN_GAME_SECONDS), MAX_GAME_SECONDS)
        self._wait(began + watching - time.monotonic())

    def _wait(self, seconds: float = 0, loan: float = 0) -> None:
        """Waits for at least `seconds`, and until there is a viewer and CPU time to spend."""
        self.sleep(max(seconds, 0))
        while True:
            if not self.dashboard.has_viewer:
                self.sleep(POLL_SECONDS)
            elif self._budget and (delay := self._budget.delay(loan)):
                self.sleep(max(delay, POLL_SECONDS))
            else:
                return


def _play_until(recording: EnvRecording, clock: Callable[[], float], until: float) -> bool:
    """Returns whether the game is over."""
    while not recording.is_over and clock() < until:
        recording.step()
    return recording.is_over
