"""The workloads on which `evaluation.benchmark` times an engine alone."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, Generic, TypeVar

from envs.game import Workload
from envs.registry import game_of, make_batch

Player = TypeVar("Player")


def workloads_of(env_id: str, options: Mapping[str, Any] | None = None) -> Mapping[str, Workload]:
    """By key in the result: the game's own, or else random play for a game in C++."""
    if (game := game_of(env_id)) is None:
        return {}
    if own := game.benchmark().workloads:
        chosen = {game.variants.option: game.variant(options or {})} if game.variants else {}
        return {key: (label, partial(work, **chosen)) for key, (label, work) in own.items()}
    return random_play(env_id) if hasattr(_batch(env_id), "random_steps") else {}


class KeptPlayers(Generic[Player]):
    """A workload that keeps a player for each thread between calls, so making one is not timed."""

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
    """Random decisions made inside a C++ game, without and with observations."""

    def play(observed: bool, count: int, seed: int) -> int:
        return _batch(env_id).random_steps(count, seed, observed)

    label = f"Engine: random decisions with masks, {env_id}"
    return {
        "engine_steps_per_s": (label, partial(play, False)),
        "observed_steps_per_s": ("The same with observations", partial(play, True)),
    }


@cache
def _batch(env_id: str) -> Any:
    return make_batch(env_id, 1)
