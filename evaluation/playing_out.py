"""The arena's short cut, where only built-in agents play and the env can play its games out."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from envs.agents.bots import BuiltInBot, RandomBot
from envs.agents.protocol import Agent
from envs.batch import Batch
from envs.wrappers import Opponents
from evaluation.results import Results

#: Games between looks at `stop` and reports to `progress`.
ROUND = 256


def play_out(
    batch: Batch,
    agent: Agent,
    seeds: np.ndarray,
    threads: int,
    before_round: Callable[[], object],
    progress: Callable[[int], object] | None,
) -> Results | None:
    """What `play_games` would give, or None where there is no short cut."""
    if not (isinstance(batch, Opponents) and batch.inner.plays_out):
        return None
    opponent, inner, seats = batch.opponent, batch.inner, batch.inner.spec.seats
    built_in = BuiltInBot, RandomBot
    if not (isinstance(agent, built_in) and isinstance(opponent, built_in)):
        return None
    ours, theirs, results = agent.name, opponent.name, Results.blank(batch.spec, seeds)

    def play_share(games: np.ndarray) -> None:
        for game in games:
            seat = int(seeds[game]) % seats
            names = [ours if each == seat else theirs for each in range(seats)]
            played = inner.play_out(int(seeds[game]), names)
            results.outcomes[game] = played.outcomes[seat]
            results.returns[game] = played.returns[seat]
            results.moves[game], results.stats[game] = played.moves, played.stats

    with ThreadPoolExecutor(threads) as pool:
        for first in range(0, len(seeds), ROUND):
            before_round()
            games = np.arange(first, min(first + ROUND, len(seeds)))
            list(pool.map(play_share, np.array_split(games, threads)))
            if progress is not None:
                progress(len(games))
    return results
