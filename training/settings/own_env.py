"""The defaults that follow from a look at a user's own env."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import gymnasium as gym
import numpy as np

from envs.agents.bots import RandomBot
from envs.agents.mix import SELF
from envs.batch import Batch
from envs.registry import is_native
from envs.sources import open_all_seats, own_size
from envs.spec import Wrapped
from envs.translation import Translation
from evaluation.arena import Arena
from training.games import GameTraining
from training.networks.settings import NetworkSettings
from training.settings.schema import PPO

Layer = Mapping[str, Any]
#: The random steps in which a team's seats must all be paid the same.
TEAM_STEPS = 200
#: Each wrapped env is Python objects of its own, and more of them fall out of the CPU's caches.
MAX_WRAPPED_ENVS = 256
#: What a preset says of the game itself, which under wrappers is for their builder to say.
GAME_SETTINGS = ("env_args", "env_arg", "curriculum", "opponent", "eval_opponent")


@dataclass(frozen=True)
class OwnEnv:
    wraps: Wrapped | None = None
    #: Whether its seats have different spaces, and then whether they all play for one reward.
    has_roles: bool = False
    is_team: bool = False
    is_vector: bool = False
    #: For a vector env: how many envs it has, unless it leaves that to the run.
    size: int | None = None

    def defaults(self, preset: Layer, given: Layer) -> dict[str, Any]:
        """For a new run, above its preset. No script could play every role, so the policy does."""
        defaults: dict[str, Any] = {"n_envs": self.size} if self.size else {}
        if not self.is_vector and self.wraps and "n_envs" in preset:
            defaults["n_envs"] = min(preset["n_envs"], MAX_WRAPPED_ENVS)
        if self.has_roles and given.get("opponent") in (None, SELF) and not given.get("stock"):
            defaults["opponent"] = SELF
            if self.is_team and given.get("algorithm", PPO) == PPO:
                defaults |= {"eval_opponent": SELF, "snapshot_share": 0.0}
        return defaults


def look_at(env: Any, options: Layer) -> OwnEnv:
    """An env that cannot be opened has no defaults. Its fault is reported where it is used."""
    spec = gym.registry.get(env) if isinstance(env, str) else None
    if is_native(env) or (spec and str(spec.entry_point).startswith("gymnasium.envs.")):
        return OwnEnv()
    size = own_size(env, options)
    with contextlib.suppress(Exception), open_all_seats(env, 1, options) as batch:
        has_roles = bool(Translation.of(batch.spec).roles)
        size = size or batch.envs_together if batch.is_lockstep else 1
        is_team = has_roles and _pays_all_alike(batch)
        return OwnEnv(
            batch.spec.wraps, has_roles, is_team, batch.is_lockstep, size if size > 1 else None
        )
    return OwnEnv()


def is_contest(env: Any, options: Layer) -> bool:
    """Whether one seat's gain is the others' loss, so that a policy scores nothing by itself."""
    with open_all_seats(env, 1, options) as batch:
        rewards = _random_rewards(batch)
        return is_native(env) or bool(rewards.any() and np.allclose(rewards.sum(axis=1), 0))


def _pays_all_alike(batch: Batch) -> bool:
    rewards = _random_rewards(batch)
    return bool(rewards.any() and np.allclose(rewards, rewards[:, :1]))


def _random_rewards(batch: Batch) -> np.ndarray:
    """[step, seat]"""
    steps = Arena(batch, [RandomBot()] * batch.spec.seats).play(itertools.count())
    return np.array([batch.buffers.rewards[0].copy() for _ in itertools.islice(steps, TEAM_STEPS)])


def under_wrappers(presets: Mapping[str, Layer], game: GameTraining) -> dict[str, Layer]:
    """A game's own algorithm would not learn the wrappers' rewards, so its rates do not apply."""
    shape = [each.name for each in fields(NetworkSettings)]
    return {
        name: {
            key: value
            for key, value in preset.items()
            if key not in GAME_SETTINGS and (key in shape or not game.algorithm)
        }
        for name, preset in presets.items()
    }
