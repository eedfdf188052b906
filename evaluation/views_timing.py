"""Times the standard env APIs, beside the batch that they show."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from typing import Any

import gymnasium as gym
import numpy as np

from envs.agents.loading import script_of
from envs.batch import Batch
from envs.errors import SparringError
from envs.registry import affordable_slots, make_batch
from envs.sources import SCRIPT, open_batch
from envs.views.multi_agent import BatchAECEnv, BatchParallelEnv
from evaluation.timing import Work

#: One game is timed on this many recorded moves, since choosing one costs more than playing it.
RECORDED_STEPS = 400
#: What a call of a vector env's work plays at least, so that reading the clock does not count.
MIN_STEPS = 64
#: A fork is timed with this many copies, after this share of a game between scripts.
FORK_COPIES, LATE = 256, 0.8
ONE_GAME_ROWS = {
    "batch": "The batch itself, with all its seats",
    "gymnasium": "gym.make: step and action_masks",
    "parallel": "PettingZoo, parallel: step",
    "aec": "PettingZoo, AEC: last and step",
    "fork": "fork, for each copy of a late position",
}
VECTOR_COLUMNS = {"batch": "Batch", "make_vec": "gym.make_vec", "make_vec_env": "make_vec_env"}


def _as_given(action: np.ndarray) -> Any:
    return int(action[0]) if len(action) == 1 else action


def _recorded(batch: Batch, reset: Callable[..., Any]) -> list[tuple[np.ndarray, list[int]]]:
    """Random play from seed 0: each step's actions, and the seats that made them."""
    steps = []
    reset(seed=0)
    for _ in range(RECORDED_STEPS):
        actions = batch.agent_actions("random").astype(np.int64)
        steps.append((actions, np.flatnonzero(batch.buffers.acting[0]).tolist()))
        batch.step(actions)
        if batch.buffers.ended[0]:
            reset()
    return steps


def _gymnasium_work(env: Any) -> Work:
    moves = [_as_given(actions[0, 0]) for actions, _ in _recorded(env.batch, env.reset)]

    def work() -> int:
        env.reset(seed=0)
        for move in moves:
            _, _, terminated, truncated, _ = env.step(move)
            env.action_masks()
            if terminated or truncated:
                env.reset()
        return len(moves)

    return work


def _table_works(table: Batch) -> dict[str, Work]:
    parallel, aec = BatchParallelEnv(table), BatchAECEnv(table)
    batch, names = parallel.batch, parallel.possible_agents
    steps = _recorded(batch, parallel.reset)
    moves = [{names[s]: _as_given(actions[0, s]) for s in seats} for actions, seats in steps]

    def in_the_batch() -> int:
        parallel.reset(seed=0)
        terminated, truncated = batch.buffers.terminated, batch.buffers.truncated
        for actions, _ in steps:
            batch.step(actions)
            if terminated[0] or truncated[0]:
                batch.reset()
        return len(steps)

    def in_parallel() -> int:
        parallel.reset(seed=0)
        for by_agent in moves:
            parallel.step(by_agent)
            if not parallel.agents:
                parallel.reset()
        return len(moves)

    def in_turn() -> int:
        aec.reset(seed=0)
        first = names[0]
        for by_agent in moves:
            for move in by_agent.values():
                aec.last()
                aec.step(move)
            if aec.terminations[first] or aec.truncations[first]:
                aec.reset()
        return sum(map(len, moves))

    return {"batch": in_the_batch, "parallel": in_parallel, "aec": in_turn}


def _fork_work(env_id: str, env: Any) -> Work:
    script, copies = script_of(env_id, env.batch), affordable_slots(env_id, FORK_COPIES)

    def play(most: float) -> int:
        env.reset(seed=0)
        steps, out = 0, env.batch.buffers
        while steps < most and not out.game_over[0]:
            env.step(_as_given(env.batch.agent_actions(script)[0, 0]))
            steps += 1
            if out.ended[0] and not out.game_over[0]:
                env.reset()
        return steps

    def work() -> int:
        env.unwrapped.fork(copies).close()
        return copies

    play(int(LATE * play(math.inf)))
    return work


def one_game_works(env: str, options: Any, stack: ExitStack) -> dict[str, Work]:
    """By key of `ONE_GAME_ROWS`. Each counts its calls of `step`, and includes its resets."""
    single = stack.enter_context(gym.make(env, **options))
    table = stack.enter_context(make_batch(env, 1, **options))
    works = {"gymnasium": _gymnasium_work(single), **_table_works(table)}
    try:
        table.check_resampling()
    except SparringError:
        return works
    late = stack.enter_context(gym.make(env, **{"opponent": SCRIPT, **options}))
    return works | {"fork": _fork_work(env, late)}


def _vector_work(batch: Batch, step: Callable[[np.ndarray], Any]) -> Work:
    calls = -(-MIN_STEPS // batch.slots)

    def work() -> int:
        for _ in range(calls):
            step(batch.agent_actions("random"))
        return calls * batch.slots

    return work


def vector_works(
    env: str, options: Any, sizes: Sequence[int], make_vec_env: Callable[..., Any], stack: ExitStack
) -> dict[tuple[str, int], Work]:
    """By key of `VECTOR_COLUMNS` and size: random play, with masks and resets."""

    def works(size: int) -> dict[str, Work]:
        batch = stack.enter_context(open_batch(env, size, options=options))
        vector: Any = stack.enter_context(closing(gym.make_vec(env, size, **options)))
        sb3 = stack.enter_context(closing(make_vec_env(env, size, seed=0, **options)))
        batch.reset(seeds=np.arange(size, dtype=np.uint64))
        vector.reset(seed=0)
        sb3.reset()

        def step_batch(actions: np.ndarray) -> None:
            batch.step(actions)
            if (ended := batch.buffers.ended).any():
                batch.reset(ended)

        return {
            "batch": _vector_work(batch, step_batch),
            "make_vec": _vector_work(vector.batch, vector.step),
            "make_vec_env": _vector_work(sb3.batch, lambda a: (sb3.step(a), sb3.action_masks())),
        }

    return {(key, size): work for size in sizes for key, work in works(size).items()}
