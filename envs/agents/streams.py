"""What each seat carries through a game, such as its random stream, apart from all other seats."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from envs.seeds import INCREMENT, ROUNDS

FLOAT_BITS = 53


def _mix(words: np.ndarray) -> np.ndarray:
    for shift, factor in ROUNDS:
        words = (words ^ (words >> np.uint64(shift))) * np.uint64(factor)
    return words


class Purpose(IntEnum):
    """Streams of different purposes are unrelated, given the same seeds."""

    SHADOW = 0
    OPPONENT = 1
    AGENT = 2
    #: An agent that is part of the env, such as the one that fights in a Slay run.
    ENV = 3
    RECORDED = 4
    EXPLORER = 16


class Forfeit(NamedTuple):
    """A game that someone's program lost by its own fault."""

    agent: str
    #: It follows the agent's name, as in "on turn 3, timed out".
    reason: str


class Closable(Protocol):
    def close(self) -> None: ...


Kept = TypeVar("Kept", bound=Closable)


class Streams:
    """Whoever seats agents holds one, so that an agent can be shared by batches and threads."""

    def __init__(self, slots: int, seats: int, purpose: int) -> None:
        self._keys = _mix(np.arange(1, seats + 1, dtype=np.uint64) + np.uint64(purpose << 32))
        self.state = np.zeros((slots, seats), np.uint64)
        #: float32 [slot, seat, number], as wide as the largest memory so far.
        self.memory = np.zeros((slots, seats, 0), np.float32)
        #: [slot, seat]: whether the seat has yet to be asked in this episode.
        self.starts = np.ones((slots, seats), np.bool_)
        #: By slot: how many games it has begun.
        self.games = np.zeros(slots, np.int64)
        #: By slot and seat, for the slot's game.
        self.forfeits: dict[tuple[int, int], Forfeit] = {}
        #: Whether a program that has hung is soon given up on, as it is in training.
        self.is_impatient = False
        self._kept: dict[object, Any] = {}
        self.seed(np.ones(slots, np.bool_), np.arange(slots, dtype=np.uint64))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kept": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A stored pickle may hold the random streams alone."""
        slots, seats = state["state"].shape
        vars(self).update(vars(Streams(slots, seats, 0)) | state)

    def seed(self, where: np.ndarray, seeds: np.ndarray) -> None:
        """Begins a game in these slots, and starts their random streams afresh."""
        self.state[where] = _mix(seeds[where, None] ^ self._keys)
        self.begin(where, games=where)

    def begin(self, where: np.ndarray, games: np.ndarray | None = None) -> None:
        """Begins an episode in these slots. In those that `games` marks, it is a game's first."""
        self.starts[where] = True
        if self.memory.size:
            self.memory[where] = 0
        if games is not None:
            self.games += games
            self.forfeits = {at: each for at, each in self.forfeits.items() if not games[at[0]]}

    def widen(self, size: int) -> np.ndarray:
        """`memory`, with room for at least `size` numbers a seat."""
        if (lacking := size - self.memory.shape[2]) > 0:
            self.memory = np.pad(self.memory, ((0, 0), (0, 0), (0, lacking)))
        return self.memory

    def keep(self, key: object, make: Callable[[], Kept]) -> Kept:
        """What `make` makes, once for each `key`, such as an agent's processes."""
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]

    def close(self) -> None:
        """Closes all that it keeps. It can be used again."""
        while self._kept:
            self._kept.popitem()[1].close()

    def draw(self, slots: np.ndarray, seats: np.ndarray, count: int) -> np.ndarray:
        """`count` numbers in [0, 1) for each row."""
        steps = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(INCREMENT)
        words = self.state[slots, seats][:, None] + steps
        self.state[slots, seats] = words[:, -1]
        return (_mix(words) >> np.uint64(64 - FLOAT_BITS)) * 2.0**-FLOAT_BITS


@dataclass(frozen=True)
class RowRandom:
    """Stands in for a NumPy generator. Row `i` of each draw comes from row `i`'s own stream."""

    streams: Streams
    slots: np.ndarray
    seats: np.ndarray

    def random(self, size: int | tuple[int, ...]) -> np.ndarray:
        shape = size if isinstance(size, tuple) else (size,)
        return self.streams.draw(self.slots, self.seats, math.prod(shape[1:])).reshape(shape)
