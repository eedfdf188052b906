"""The timing loops of the benchmarks and of autotuning."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Mapping
from time import perf_counter
from typing import Any

#: Does a little work, and returns how many units that was.
Work = Callable[[], float]

ROUNDS = 5


def rate(work: Work, seconds: float, clock: Callable[[], float] = perf_counter) -> float:
    """Units a second. It works for at least `seconds`, and until something is done."""
    start, done = clock(), 0.0
    while not done or clock() - start < seconds:
        done += work()
    return done / (clock() - start)


def median_rates(
    works: Mapping[Any, Work],
    seconds: float,
    rounds: int = ROUNDS,
    clock: Callable[[], float] = perf_counter,
    advance: Callable[[int], None] = lambda rounds: None,
) -> dict[Any, float]:
    """Each work gets `seconds` in all, after one call to warm up.

    They take turns, so that a busy spell on the machine slows all alike.
    """
    for work in works.values():
        work()
    turns = []
    for _ in range(rounds):
        turns.append({key: rate(work, seconds / rounds, clock) for key, work in works.items()})
        advance(1)
    return {key: statistics.median(rates[key] for rates in turns) for key in works}
