"""Which presets and settings go with which algorithm."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from envs.agents.mix import SELF
from envs.errors import SparringError
from envs.sources import Source, open_all_seats
from training.games import GENERAL_PRESETS, GameTraining
from training.settings.schema import ALPHAZERO, PPO, SETTINGS

Layer = Mapping[str, Any]

#: Under each of AlphaZero's presets. A decision costs a search, so there are fewer of them.
ALPHAZERO_DEFAULTS: Layer = {
    "total_steps": "100k",
    "snapshot_share": 0.0,
    "n_envs": 128,
    "steps_per_update": 2048,
    "ppo_batch_size": 256,
    "ppo_epochs": 2,
    "policy_lr": "0:3e-3,50%:3e-3,100%:1e-4",
    "critic_lr": "0:3e-3,50%:3e-3,100%:1e-4",
    "max_grad_norm": 2.0,
    "gae_lambda": 0.7,
}
#: What a game with no preset for AlphaZero lends it from its default one.
LENT = ("env_args", "gae_gamma", "architecture", "trunk_channels", "trunk_blocks", "critic_hidden")
#: Their searches change the policy by little, which flattening it would outweigh.
LONG_GAME = {"prior_temperature": 1.0}
COMMANDS = {PPO: "sparring train", ALPHAZERO: "sparring alphazero"}


def presets_for(algorithm: str, game: GameTraining) -> Mapping[str, Layer]:
    """A preset is PPO's unless it names its algorithm."""
    presets = game.presets or GENERAL_PRESETS
    own = {name: each for name, each in presets.items() if each.get("algorithm", PPO) == algorithm}
    if algorithm == PPO:
        return own
    if not own:
        usual = next(iter(game.presets.values()), {})
        lent = {name: usual[name] for name in LENT if name in usual}
        own = {ALPHAZERO: lent | LONG_GAME if usual else {}}
    return {name: {**ALPHAZERO_DEFAULTS, **each} for name, each in own.items()}


def check_algorithm(
    algorithm: str, game: GameTraining, given: Layer, stored: Layer | None, run: object
) -> None:
    """Raises if the stored run, the preset or a given setting is the other algorithm's."""
    other = ALPHAZERO if algorithm == PPO else PPO
    use_other = f"use {COMMANDS[other]} or algorithm={other!r}"
    if stored and stored.get("algorithm", PPO) != algorithm:
        raise SparringError(
            f"{run} was trained with {other}, but this run asks for {algorithm}. To carry on, "
            f"{use_other}. To change over, give it as init_from, with a new save_dir."
        )
    foreign = [
        name
        for name, value in given.items()
        if name in SETTINGS and SETTINGS[name].only == other and value is not False
    ]
    preset = given.get("preset")
    if preset in presets_for(other, game) and preset not in presets_for(algorithm, game):
        foreign.append(f"The preset {preset}")
    if foreign:
        raise SparringError(
            f"{foreign[0]} is only for {other}, and this run's algorithm is {algorithm}. Leave it "
            f"out, or {use_other}."
        )


def default_opponent(env: Source, options: Layer) -> str | None:
    """AlphaZero plays itself, if the env has a seat for that."""
    with open_all_seats(env, 1, options) as batch:
        return SELF if batch.spec.seats > 1 else None
