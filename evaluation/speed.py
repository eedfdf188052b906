"""Rates of work, measured in turns, so that a busy spell on the machine falls on all alike."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from time import perf_counter
from typing import TypeVar

import numpy as np

from envs.batch import Batch

Key = TypeVar("Key")
#: Does a little work, and returns how many units that was.
Work = Callable[[], int]

ROUNDS = 5
SHORTEST_CALL_SECONDS = 0.02


def median_rates(
    works: Mapping[Key, Work], seconds: float, advance: Callable[[int], None] = lambda rounds: None
) -> dict[Key, float]:
    """Units a second of wall clock. Each work gets `seconds` in all, after a round to warm up."""
    rounds = []
    for _ in range(1 + ROUNDS):
        rounds.append({key: _rate(work, seconds / ROUNDS) for key, work in works.items()})
        advance(1)
    return {key: statistics.median(rates[key] for rates in rounds[1:]) for key in works}


def _rate(work: Work, seconds: float) -> float:
    start, done = perf_counter(), 0
    while not done or perf_counter() - start < seconds:
        done += work()
    return done / (perf_counter() - start)


def engine_work(workload: Callable[[int, int], int], threads: int) -> Work:
    """A native workload on each thread, in calls long enough to hide what a call costs."""
    seeds, size = count(), 1

    def once() -> int:
        return workload(size, next(seeds))

    once()  # The first call may have tables to build.
    while size / _rate(once, 0) < SHORTEST_CALL_SECONDS:
        size *= 2

    def work() -> int:
        if threads == 1:
            return once()
        with ThreadPoolExecutor(threads) as pool:
            return sum(pool.map(workload, [size] * threads, seeds))

    return work


def env_work(batch: Batch, stagger: int = 0) -> Work:
    """A step of random play from Python, with all that the batch writes, and its resets.

    The slots start spread over their first `stagger` steps, for a game that is too slow for a
    short timing to get past its openings.
    """
    batch.reset()
    head_starts = (np.arange(batch.slots) + 0.5) / batch.slots * stagger
    for step in range(stagger):
        batch.step(batch.agent_actions("random"), head_starts > step)
        batch.reset(batch.buffers.ended)

    def work() -> int:
        moving = int(batch.buffers.acting.any(axis=1).sum()) if batch.may_wait else batch.slots
        batch.step(batch.agent_actions("random"))
        if (ended := batch.buffers.ended).any():
            batch.reset(ended)
        return moving

    return work
