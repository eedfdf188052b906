"""From whatever names an agent to something that moves in a match."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from _sparring_native import orbit as native

from envs.agents.bots import RANDOM, Bot, BuiltInBot, RandomBot
from envs.agents.loading import load_agent
from envs.errors import SparringError
from envs.matches import OFFICIAL, Conditions, agent_file
from envs.orbit import official
from envs.orbit.game import Game
from envs.orbit.matches.files import check_file, hosted
from envs.orbit.matches.turns import Mover

#: One of our bots, or the path of a `main.py` or an archive.
Entrant = Bot | Path


def load_entrant(agent: Any, env_id: str, *, greedy: bool = True) -> Entrant:
    if isinstance(agent, Bot):
        return agent
    if not isinstance(agent, str | os.PathLike):
        raise SparringError(f"{agent!r} cannot play a match. Pass a name, a path or a loaded bot.")
    return agent_file(agent) or load_agent(agent, env=env_id, greedy=greedy)


def check_agent(agent: Any, env_id: str, conditions: Conditions) -> None:
    """Raises if it could play no game at all."""
    entrant = load_entrant(agent, env_id)
    if isinstance(entrant, Path):
        check_file(entrant)
    else:
        entrant.to_kaggle_agent()
    if isinstance(entrant, Path) or _uses_official(conditions):
        official.rules()


@contextmanager
def seated(
    entrant: Entrant, conditions: Conditions, seed: int, shared: native.PythonRandom
) -> Iterator[Mover]:
    """`seed` is the entrant's own. All `random` agents draw from one generator, as Kaggle's do."""
    if isinstance(entrant, Path):
        with hosted(entrant, seed) as move:
            yield move
        return
    name = entrant.name if isinstance(entrant, BuiltInBot | RandomBot) else None
    if name in official.AGENTS and _uses_official(conditions):
        yield partial(_timed, official.rules().agents[name])
    elif name == RANDOM:
        yield partial(_timed, partial(_random_action, shared))
    else:
        yield partial(_timed, entrant.to_kaggle_agent(seed))


def _uses_official(conditions: Conditions) -> bool:
    return conditions.engine == OFFICIAL or conditions.crosscheck


def _random_action(generator: native.PythonRandom, observation: dict[str, Any]) -> Any:
    game = Game.from_observation({**observation, "fleets": []}, players=4)
    return game.state.random_action(observation["player"], generator)


def _timed(
    agent: Callable[[dict[str, Any]], Any], observation: dict[str, Any]
) -> tuple[Any, float]:
    start = time.perf_counter()
    return agent(observation), time.perf_counter() - start
