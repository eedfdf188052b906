"""PPO's defaults where the opponent is mostly the policy itself.

Two learners chase each other in circles unless something damps them, and forget how to answer what
neither plays. A log barrier keeps every action in play, which an entropy bonus does not once a
chance is tiny. A pull towards the average of past weights grows as the run ends, and draws the
policy to the centre of its circles, as in magnetic mirror descent (Sokota and others, 2023).
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from envs.agents.mix import SELF, read_mix
from envs.registry import code_options
from envs.sources import open_all_seats
from training.games import training_of
from training.settings.schema import PPO, Settings

RATE = "30%:1.5e-3,100%:0"
SELF_PLAY = {
    "ppo_ent_coef": 0.02,
    # It forces blunders, so it ends early enough for those to be unlearnt.
    "ppo_barrier_coef": "0:0.07,60%:0.03,80%:0.002",
    "ppo_kl_coef": "0:0,50%:0.3,80%:1",
    "policy_lr": RATE,
    "critic_lr": RATE,
}
#: For a server that plays many games in one process, where a message costs more than its moves.
MANY_GAMES: Mapping[str, Any] = {"n_envs": 128, "steps_per_update": 4096, "ppo_batch_size": 512}


def self_share(opponent: Any) -> float:
    """The share of the games that `opponent` gives to `self`."""
    weights = dict(read_mix(opponent)) if isinstance(opponent, str) else {}
    return weights.get(SELF, 0.0) / (sum(weights.values()) or 1)


def is_self_play(asked: Mapping[str, Any]) -> bool:
    """Whether these settings, of which any may be missing, have PPO mostly play against itself."""
    if asked.get("eval_opponent") == SELF:  # A team's seats do not chase each other.
        return False
    is_ours = asked.get("algorithm", PPO) == PPO and not asked.get("stock")
    return is_ours and self_share(asked.get("opponent")) >= 1 / 2


def may_need_to_mix(settings: Settings) -> bool:
    """Whether the run's exports should sample by default.

    Nothing says whether a user's game is like poker, where any greedy policy can be exploited.
    """
    plays_itself = is_self_play(vars(settings)) and settings.snapshot_share < 1
    training = training_of(settings.wraps or settings.env)
    return training.mixes or (plays_itself and not training.presets)


def sized_for_server(
    settings: Settings, options: Mapping[str, Any], asked: Mapping[str, Any]
) -> Settings:
    """A new run's settings, with `MANY_GAMES` if that suits its env and no size has been chosen."""
    is_usual = all(
        n not in asked and getattr(settings, n) == getattr(Settings, n) for n in MANY_GAMES
    )
    if not (is_usual and code_options(settings.env) and is_self_play(vars(settings))):
        return settings
    with open_all_seats(settings.env, 1, options) as batch:
        return replace(settings, **MANY_GAMES) if batch.batches_messages else settings
