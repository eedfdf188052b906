"""Demonstrations played on a cluster, and handed over as one machine would have played them."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

import numpy as np

from evaluation.cluster.jobs import POLL_SECONDS, Cluster, first_finished, result_of
from training.imitate.recording import Recorder
from training.imitate.shards import Game

#: Jobs grow until each takes about this long, so that starting one costs little.
JOB_SECONDS = 5
MAX_GAMES_IN_JOB = 1024
JOBS_PER_CPU = 2

#: Opens a recorder with this many slots.
Opener = Callable[[int], AbstractContextManager[Recorder]]


@dataclass(frozen=True)
class Recorded:
    games: list[Game]
    failures: list[str]
    decisions: int
    raw_moves: int
    seconds: float


def record(open_recorder: Opener, slots: int, games: list[Game]) -> Recorded:
    start, upcoming = time.monotonic(), iter(games)
    ended: list[Game] = []
    with open_recorder(min(slots, len(games))) as recorder:
        while len(ended) < len(games):
            if fresh := list(itertools.islice(upcoming, int((~recorder.playing).sum()))):
                recorder.start(fresh)
            ended += recorder.step()
    seconds = time.monotonic() - start
    return Recorded(ended, recorder.failures, recorder.decisions, recorder.raw_moves, seconds)


class ClusterRecorder:
    """Stands in for a Recorder. The nodes play ahead, and its games only count their decisions off.

    So games end in the order that they would on one machine, and a count of decisions stops at the
    same game. `upcoming` are the games that `start` will be given, and the two limits say roughly
    how many more are wanted.
    """

    def __init__(
        self,
        cluster: Cluster,
        open_recorder: Opener,
        slots: int,
        cpus: int,
        upcoming: Iterator[Game],
        most_games: float,
        most_decisions: float,
    ) -> None:
        self._submit = partial(
            cluster.submit, cluster.share(partial(record, open_recorder, slots)), cpus=cpus
        )
        self._width, self._upcoming = cluster.width(cpus), upcoming
        self._most_games, self._most_decisions = most_games, most_decisions
        self.playing = np.zeros(slots, np.bool_)
        self.decisions = self.raw_moves = 0
        self.failures: list[str] = []
        #: By slot: its game's number, and the decisions counted off.
        self._numbers, self._lengths = np.zeros((2, slots), np.int64)
        self._jobs: set[Future[Recorded]] = set()
        #: By number: the games that nodes have finished, with their decisions.
        self._arrived: dict[int, tuple[Game, int]] = {}
        self._begun = self._asked_for = self._received = 0
        self._job_size = 1

    @property
    def longest(self) -> int:
        return int(self._lengths.max())

    def start(self, games: Sequence[Game]) -> None:
        slots = np.flatnonzero(~self.playing)[: len(games)]
        self._numbers[slots], self.playing[slots] = [game.number for game in games], True
        self._begun += len(games)

    def step(self) -> list[Game]:
        """Moves on to the next game's end, or waits a little for a node."""
        self._ask()
        numbers = self._numbers[self.playing].tolist()
        is_known = all(number in self._arrived for number in numbers)
        self._receive(0 if is_known else POLL_SECONDS)
        if not is_known:
            return []
        left = np.zeros_like(self._lengths)
        left[self.playing] = [self._arrived[number][1] for number in numbers]
        left -= self._lengths
        steps = left[self.playing].min()
        over = self.playing & (left == steps)
        self._lengths[self.playing] += steps
        self._lengths[over], self.playing[over] = 0, False
        return [self._arrived.pop(number)[0] for number in self._numbers[over].tolist()]

    def take_finished(self) -> list[Game]:
        """After a stop: the games under way that a node has in fact finished."""
        numbers = self._numbers[self.playing].tolist()
        return [self._arrived.pop(number)[0] for number in numbers if number in self._arrived]

    def _ask(self) -> None:
        most_jobs = JOBS_PER_CPU * self._width
        mean_length = self.decisions / self._received if self._received else math.inf
        likely = self._most_decisions / mean_length if self._received else self._width
        # However slow one node is, the others get only so far ahead of it.
        ahead = self._begun + most_jobs * self._job_size
        wanted = max(self._begun, math.ceil(min(self._most_games, likely, ahead)))
        while self._asked_for < wanted and len(self._jobs) < most_jobs:
            lacking, idle = wanted - self._asked_for, max(self._width - len(self._jobs), 1)
            first_share = math.ceil(len(self.playing) / self._width)
            size = min(self._job_size if self._received else first_share, math.ceil(lacking / idle))
            if size < self._job_size and self._asked_for >= self._begun and wanted == ahead:
                return  # A job would be small only because the ones before it are not yet due.
            self._jobs.add(self._submit(list(itertools.islice(self._upcoming, size))))
            self._asked_for += size

    def _receive(self, seconds: float) -> None:
        for job in first_finished(self._jobs, seconds):
            self._jobs.remove(job)
            recorded: Recorded = result_of(job)
            self._arrived |= {game.number: (game, game.decisions) for game in recorded.games}
            self._received += len(recorded.games)
            self.decisions += recorded.decisions
            self.raw_moves += recorded.raw_moves
            self.failures += recorded.failures
            fitting = len(recorded.games) * JOB_SECONDS / max(recorded.seconds, POLL_SECONDS)
            self._job_size = min(math.ceil(fitting), MAX_GAMES_IN_JOB)
