"""What `evaluation.benchmark` times of an engine alone."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, Generic, TypeVar

from envs.game import Workload
from envs.registry import find_game, make_batch

Player = TypeVar("Player")


def workloads_of(env_id: str) -> Mapping[str, Workload]:
    """By key in the result: the game's own, or else random play for a game in C++."""
    if own := find_game(env_id).benchmark().workloads:
        return own
    return random_play(env_id) if hasattr(_batch(env_id), "random_steps") else {}


class KeptPlayers(Generic[Player]):
    """A workload whose players outlive a call, so that making one is not timed: one a thread."""

    def __init__(self, make: Callable[[], Player], play: Callable[[Player, int, int], int]) -> None:
        self._make, self._play = make, play
        self._idle: list[Player] = []

    def __call__(self, count: int, seed: int) -> int:
        try:
            player = self._idle.pop()
        except IndexError:
            player = self._make()
        done = self._play(player, count, seed)
        self._idle.append(player)
        return done


def random_play(env_id: str) -> dict[str, Workload]:
    """For a game in C++."""
    return {
        "engine_steps_per_s": (
            f"Engine: random decisions with masks, {env_id}",
            partial(_random_steps, env_id, False),
        ),
        "observed_steps_per_s": (
            "The same with observations",
            partial(_random_steps, env_id, True),
        ),
    }


@cache
def _batch(env_id: str) -> Any:
    return make_batch(env_id, 1)


def _random_steps(env_id: str, observed: bool, count: int, seed: int) -> int:
    return _batch(env_id).random_steps(count, seed, observed)
