"""What an env says of its hidden information, and what we know of the libraries' own envs."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from gymnasium.wrappers import FlattenObservation, TimeLimit

from envs.adapters.pickling import is_bookkeeping, layers

#: In an env's `metadata`, or as an option: every seat sees all but the chance to come.
PERFECT_INFORMATION = "perfect_information"
#: An env's method that draws anew, in place, what a seat cannot see.
RESAMPLER = "resample_hidden"
#: By class. A subclass, or a wrapper that we do not know, may hide what these show.
OPEN_GAMES = (
    "gymnasium.envs.classic_control.acrobot.AcrobotEnv",
    "gymnasium.envs.classic_control.cartpole.CartPoleEnv",
    "gymnasium.envs.classic_control.mountain_car.MountainCarEnv",
    "gymnasium.envs.toy_text.cliffwalking.CliffWalkingEnv",
    "gymnasium.envs.toy_text.frozen_lake.FrozenLakeEnv",
    "pettingzoo.classic.chess.chess.raw_env",
    "pettingzoo.classic.connect_four.connect_four.raw_env",
    "pettingzoo.classic.go.go.raw_env",
    "pettingzoo.classic.tictactoe.tictactoe.raw_env",
)
BLACKJACK = "gymnasium.envs.toy_text.blackjack.BlackjackEnv"


def with_perfect_information(build: Callable[..., Any], /, **options: Any) -> Any:
    env = build(**options)
    if base := getattr(env, "unwrapped", None):
        base.metadata = {**getattr(base, "metadata", {}), PERFECT_INFORMATION: True}
    return env


def declares_perfect_information(env: Any) -> bool:
    return any(getattr(each, "metadata", {}).get(PERFECT_INFORMATION) for each in layers(env))


def is_open_game(env: Any) -> bool:
    return _known_class(env) in OPEN_GAMES


def resampler_of(env: Any) -> Callable[..., Any] | None:
    for layer in layers(env):
        if hasattr(type(layer), RESAMPLER) or RESAMPLER in vars(layer):
            return getattr(layer, RESAMPLER)
    return partial(_deal_hole_card, env.unwrapped) if _known_class(env) == BLACKJACK else None


def _known_class(env: Any) -> str | None:
    *wrappers, base = map(type, layers(env))
    is_bare = all(
        kind in (TimeLimit, FlattenObservation) or is_bookkeeping(kind) for kind in wrappers
    )
    return f"{base.__module__}.{base.__qualname__}" if is_bare else None


def _deal_hole_card(env: Any, rng: np.random.Generator) -> None:
    """The deck is infinite and the dealer never peeks, so nothing seen bears on that card."""
    env.dealer[1] = min(int(rng.integers(1, 14)), 10)
