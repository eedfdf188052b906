"""A random stream for each seat of each slot, so that no game depends on those beside it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import IntEnum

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


class Streams:
    def __init__(self, slots: int, seats: int, purpose: int) -> None:
        self._keys = _mix(np.arange(1, seats + 1, dtype=np.uint64) + np.uint64(purpose << 32))
        self.state = np.zeros((slots, seats), np.uint64)
        self.seed(np.ones(slots, np.bool_), np.arange(slots, dtype=np.uint64))

    def seed(self, where: np.ndarray, seeds: np.ndarray) -> None:
        self.state[where] = _mix(seeds[where, None] ^ self._keys)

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
