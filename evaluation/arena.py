"""Plays an agent through whole games on fixed seeds."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from envs.agents.bots import RANDOM
from envs.agents.loading import AgentSource, as_agent, options_for
from envs.agents.protocol import Agent, choose_actions
from envs.agents.streams import Purpose, Streams
from envs.batch import Batch
from envs.errors import SparringError, whole_number
from envs.registry import affordable_slots, is_native
from envs.seeds import SeedRange, draw_seeds, in_seat_order
from envs.sources import Source, open_batch
from envs.wrappers import Opponents
from evaluation.playing_out import play_out
from evaluation.results import Results

NATIVE_SLOTS, PYTHON_SLOTS = 512, 32
MAX_EPISODES = 100_000_000
EVERY_GAME = slice(None)


class Stopped(Exception):
    """`stop()` was true before the last game had ended. The short games alone would mislead."""


def play_games(
    batch: Batch,
    agent: Agent,
    seeds: np.ndarray,
    *,
    reset_options: Mapping[str, Any] | None = None,
    stop: Callable[[], bool] | None = None,
    progress: Callable[[int], object] | None = None,
) -> Results:
    """Plays one whole game for each seed, in a one-seat batch of any size.

    `stop` is asked before each step, and `progress` is told of each number of games that end.
    """
    if batch.spec.seats != 1:
        raise SparringError("The arena plays one seat. Make the batch with open_batch.")
    results, out = Results.blank(batch.spec, seeds), batch.buffers
    streams = Streams(batch.slots, 1, Purpose.AGENT)
    playing = np.zeros(batch.slots, np.bool_)
    game_in, started = np.zeros(batch.slots, np.int64), 0
    while True:
        if started < len(seeds) and not playing.all():
            fresh = ~playing & (np.cumsum(~playing) <= len(seeds) - started)
            game_in[fresh] = started + np.arange(fresh.sum())
            started += int(fresh.sum())
            batch.reset(fresh, seeds[game_in], reset_options)
            streams.seed(fresh, seeds[game_in])
            playing |= fresh
        if not playing.any():
            return results
        _check(stop)
        batch.step(choose_actions(agent, batch, out.acting & playing[:, None], streams), playing)
        results.returns[game_in[playing]] += out.rewards[playing, 0]
        results.moves[game_in[playing]] += out.elapsed[playing]
        ended = playing & out.ended
        if (over := ended & out.game_over).any():
            _record(results, batch, over, game_in)
            playing &= ~over
            if progress is not None:
                progress(int(over.sum()))
        if (between_episodes := ended & ~over).any():
            batch.reset(between_episodes)


def _check(stop: Callable[[], bool] | None) -> None:
    if stop is not None and stop():
        raise Stopped


def _record(results: Results, batch: Batch, over: np.ndarray, game_in: np.ndarray) -> None:
    out, games = batch.buffers, game_in[over]
    results.outcomes[games] = out.outcomes[over, 0]
    results.truncated[games] = out.truncated[over]
    results.stats[games] = out.stats[over]
    for slot in np.flatnonzero(over & out.failed).tolist():
        results.failures[int(game_in[slot])] = batch.failure(slot)


def play(
    agent: AgentSource,
    env: Source,
    episodes: int,
    *,
    seed: int = 0,
    seed_range: SeedRange = SeedRange.TEST,
    options: Mapping[str, Any] | None = None,
    reset_options: Mapping[str, Any] | None = None,
    opponent: AgentSource | None = RANDOM,
    threads: int = 1,
    workers: int = 0,
    part: slice = EVERY_GAME,
    stop: Callable[[], bool] | None = None,
    progress: Callable[[int], object] | None = None,
) -> Results:
    """Opens `env` as `open_batch` does, and plays `episodes` whole games of `seed_range` in it.

    `agent` is a name, a path (played greedily), an agent, or a function `(observation, mask)`.
    With `part`, only those of the games are played.
    """
    episodes = whole_number("episodes", episodes, 1, MAX_EPISODES)
    seeds = draw_seeds(seed_range, whole_number("seed", seed, 0), episodes)
    max_slots = affordable_slots(env, NATIVE_SLOTS) if is_native(env) else PYTHON_SLOTS
    with open_batch(
        env,
        min(len(seeds[part]), max_slots),
        threads=threads,
        workers=workers,
        opponent=opponent,
        options=options_for(agent, env, options or {}),
    ) as batch:
        player = as_agent(agent, batch, env, greedy=True)
        if isinstance(batch, Opponents):
            seeds = in_seat_order(seeds, batch.inner.spec.seats)
        seeds = seeds[part]
        if not reset_options and (
            results := play_out(batch, player, seeds, threads, lambda: _check(stop), progress)
        ):
            return results
        return play_games(
            batch, player, seeds, reset_options=reset_options, stop=stop, progress=progress
        )
