"""Tank Royale's tuned settings and network. This module loads no torch."""

from __future__ import annotations

from typing import TYPE_CHECKING

from training.games import GameTraining, general_network

if TYPE_CHECKING:
    from envs.spec import Spec
    from training.networks.base import Network
    from training.networks.settings import NetworkSettings

SAMPLES = {
    "opponent": "walls:2,spin:1,crazy:1,corners:1,ramfire:1,trackfire:1",
    "trunk_channels": 64,
    "trunk_blocks": 1,
    "critic_hidden": 64,
    "total_steps": "5M",
    "n_envs": 1024,
    "steps_per_update": 32_768,
    "ppo_batch_size": 2048,
    "ppo_epochs": 2,
    "policy_lr": "0:2e-3,33%:2e-3,100%:2e-5",
    "critic_lr": "0:2e-3,33%:2e-3,100%:2e-5",
    "ppo_ent_coef": "linear:0.01:0.002",
    "gae_gamma": 0.99,
    "gae_lambda": 0.9,
}

# With one epoch it learns as much in a CPU second, from 1.4 times the samples.
FAST = SAMPLES | {
    "total_steps": "8M",
    "ppo_epochs": 1,
    "policy_lr": "0:4e-3,33%:4e-3,100%:2e-5",
    "critic_lr": "0:4e-3,33%:4e-3,100%:2e-5",
    "value_coef": 2.0,
}

TRAINING = GameTraining(
    presets={"fast": FAST, "samples": SAMPLES}, scaled_on_gpu=("fast", "samples")
)

#: For tank/Duel-v1.
SCRIPTS = {
    # A battle with a sample bot has a twentieth of the decisions of one with `expert`.
    "opponent": "expert:4,rival:12,ramfire:6,walls:2,crazy:2,spin:1,corners:1,trackfire:1",
    "eval_opponent": "expert",
    "trunk_channels": 64,
    "trunk_blocks": 1,
    "critic_hidden": 64,
    "total_steps": "3M",
    "n_envs": 128,
    "steps_per_update": 16_384,
    "ppo_batch_size": 2048,
    "ppo_epochs": 1,
    "policy_lr": "0:1e-3,40%:1e-3,100%:2e-5",
    "critic_lr": "0:2e-3,40%:2e-3,100%:1e-4",
    "ppo_ent_coef": "0:0.002,100%:0",
    "gae_gamma": 0.998,
    "gae_lambda": 0.85,
    "value_coef": 2.0,
}

# With games against itself too. Rating its snapshots would take much of a short run.
LEAGUE = SCRIPTS | {
    "opponent": f"{SCRIPTS['opponent']},self:3",
    "snapshot_share": 0,
    "total_steps": "10M",
    "steps_per_update": 32_768,
    "ppo_batch_size": 4096,
}


def build_network(spec: Spec, settings: NetworkSettings) -> Network:
    from envs.layouts import same_spaces
    from envs.tank.schema import battle_spec
    from training.games.tank_network import DuelNetwork

    if settings.architecture == "auto" and same_spaces(spec, battle_spec()):
        return DuelNetwork(spec, settings)
    return general_network(spec, settings)


BATTLE_TRAINING = GameTraining(
    presets={"scripts": SCRIPTS, "league": LEAGUE},
    scaled_on_gpu=("scripts", "league"),
    network=build_network,
    mixes=True,
)
