"""Kaggle's own engine, from the package kaggle-environments."""

from __future__ import annotations

import importlib
import io
import logging
import random
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import cache
from types import SimpleNamespace
from typing import Any

PACKAGE, ENV_NAME = "kaggle_environments", "orbit_wars"
#: Its own pins would replace Gymnasium with an old one, so it is installed without them.
INSTALLS = (("--no-deps", "kaggle-environments==1.33.2"), ("jsonschema", "requests"))
#: The agents that come with the engine.
AGENTS = ("starter", "random")
#: What every seat sees.
SHARED = (
    "step",
    "angular_velocity",
    "planets",
    "initial_planets",
    "fleets",
    "next_fleet_id",
    "comets",
    "comet_planet_ids",
)


@cache
def rules() -> Any:
    """The official module `orbit_wars.py`. Its package prints about other games as it loads."""
    noise, root = io.StringIO(), logging.getLogger()
    handlers, level = root.handlers[:], root.level
    try:
        with redirect_stdout(noise), redirect_stderr(noise), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return importlib.import_module(f"{PACKAGE}.envs.{ENV_NAME}.{ENV_NAME}")
    finally:
        root.handlers[:] = handlers
        root.setLevel(level)


def make(seed: int, configuration: Mapping[str, Any] | None = None) -> Any:
    """Kaggle's `Environment` for one seed."""
    rules()
    settings = {**(configuration or {}), "seed": seed}
    return importlib.import_module(PACKAGE).make(ENV_NAME, configuration=settings)


@contextmanager
def global_seed(seed: int) -> Iterator[None]:
    """Seeds, for a while, Python's global generator, from which Kaggle's `random` agent draws."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)


class OfficialGame:
    """A game played through Kaggle's `env.step`, with the methods of our native `Game`."""

    def __init__(
        self, seed: int, players: int, configuration: Mapping[str, Any] | None = None
    ) -> None:
        self.env = make(seed, configuration)
        self.env.reset(players)

    @property
    def over(self) -> bool:
        return self.env.done

    def observation(self) -> dict[str, Any]:
        """The lists are the engine's own, so they must not be changed."""
        return {key: getattr(self.env.state[0].observation, key) for key in SHARED}

    def rewards(self) -> list[int]:
        return [seat.reward for seat in self.env.state]

    def step(self, actions: Sequence[Any]) -> None:
        self.env.step(list(actions))


class InterpretedGame(OfficialGame):
    """The same official rules without `Environment`, whose checks and copies take most time."""

    def __init__(
        self, seed: int, players: int, configuration: Mapping[str, Any] | None = None
    ) -> None:
        seats = [
            SimpleNamespace(observation=SimpleNamespace(step=0), status="ACTIVE", reward=0)
            for _ in range(players)
        ]
        defaults = {
            name: rule["default"] if isinstance(rule, dict) else rule
            for name, rule in rules().specification["configuration"].items()
        }
        settings = SimpleNamespace(**{**defaults, **(configuration or {})})
        self.env = SimpleNamespace(
            state=seats, configuration=settings, info={"seed": seed}, done=False
        )
        rules().interpreter(seats, self.env)

    def step(self, actions: Sequence[Any]) -> None:
        seats = self.env.state
        for seat, action in zip(seats, actions, strict=True):
            seat.action = action
        rules().interpreter(seats, self.env)
        seats[0].observation.step += 1
        self.env.done = seats[0].status == "DONE"
