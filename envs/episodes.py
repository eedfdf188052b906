"""Other people's play: a game that a competition recorded, and how near an action is to a move."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

from envs.agents.protocol import Agent
from envs.errors import SparringError
from envs.registry import GAMES, game_of

#: Of a file of episodes.
SUFFIXES = (".json", ".jsonl", ".json.gz", ".jsonl.gz")


class Fit(IntEnum):
    """How near the nearest action is to a move that was made outside the action space."""

    #: It takes more steps to tell.
    UNKNOWN = -1
    NEAR = 0
    #: It has the same effect, as far as the game can tell.
    ALIKE = 1
    EXACT = 2


@dataclass(frozen=True)
class Episode:
    env_id: str
    seed: int
    #: With these, the env's game ends where the recording does.
    options: Mapping[str, Any]
    #: By seat.
    players: Sequence[str]
    winners: Sequence[bool]
    #: It plays the recorded moves of every seat.
    agent: Agent


def is_episode_file(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES) and path.is_file()


def episodes_env() -> str:
    """The first env id of the game whose episodes can be read."""
    games = (game for game in GAMES.values() if game.programs)
    return next(game.id for game in games if game.programs and game.programs().read_episodes)


def read_episodes(path: Path, env: object) -> Iterator[Episode]:
    """Each is in an env with the spaces of `env`, and with the seats that it needs."""
    game = game_of(env)
    if not (game and game.programs and (read := game.programs().read_episodes)):
        raise SparringError(f"This env cannot play the episodes in {path}. Use {episodes_env()}.")
    yield from read(path, game.id)
