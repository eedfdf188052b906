"""Orbit Wars' network and tuned settings. This module loads no torch."""

from __future__ import annotations

from typing import TYPE_CHECKING

from training.games import GameTraining, general_network

if TYPE_CHECKING:
    from envs.spec import Spec
    from training.networks.base import Network
    from training.networks.settings import NetworkSettings

#: For a policy that already wins some games, such as a clone or `pretrained`.
FAST = {
    "trunk_channels": 48,
    "trunk_blocks": 1,
    "critic_hidden": 64,
    "env_args": {"knockout": 2},
    "opponent": "heuristic",
    "total_steps": "2M",
    "n_envs": 256,
    "steps_per_update": 8192,
    "ppo_batch_size": 1024,
    "ppo_minibatch_size": 256,
    "ppo_epochs": 1,
    "policy_lr": "0:7e-4,40%:7e-4,100%:2e-5",
    "critic_lr": "0:1e-3,40%:1e-3,100%:1e-4",
    "ppo_ent_coef": "0:0.002,40%:0.002,100%:0",
    # Just below 1, so that the leader finishes the game.
    "gae_gamma": 0.999,
    # A launch shows in the forecasts at once, so the critic need not wait for it to land.
    "gae_lambda": 0.8,
    # The value is then the expected result, from -1 to 1, which is what search wants.
    "standardize_returns": False,
}

#: For random weights, which lose every game. So they are paid for their leads, and at first for
#: those of the next few turns.
SCRATCH = FAST | {
    "trunk_channels": 32,
    "env_args": {"knockout": 2, "reward": {"ships": 1, "production": 2}},
    "n_envs": 512,
    "policy_lr": "0:2.5e-3,50%:2e-3,100%:5e-5",
    "critic_lr": "0:2e-3,50%:2e-3,100%:2e-4",
    # Greedy play holds wherever several launches share the odds, so the policy has to end sharp.
    "ppo_ent_coef": "0:0.015,50%:0",
    "gae_gamma": "0:0.97,100%:0.99",
    "gae_lambda": 0.9,
}

STRONG = FAST | {
    "trunk_channels": 128,
    "trunk_blocks": 3,
    "critic_hidden": 128,
    "opponent": "heuristic:1,greedy:0.5,self:4",
    "eval_opponent": "heuristic",
    "total_steps": "200M",
    "n_envs": 1024,
    "steps_per_update": 65_536,
    "ppo_batch_size": 4096,
    "ppo_minibatch_size": 1024,
    "policy_lr": "0:5e-4,33%:5e-4,100%:1e-5",
    "critic_lr": "0:5e-4,33%:5e-4,100%:1e-5",
}


def build_network(spec: Spec, settings: NetworkSettings) -> Network:
    from envs.orbit.schema import WIDE, schema_of
    from training.games.orbit_network import OrbitNetwork, WideNetwork

    if settings.architecture == "auto" and (schema := schema_of(spec)):
        return WideNetwork(settings) if schema is WIDE else OrbitNetwork(settings)
    return general_network(spec, settings)


TRAINING = GameTraining(
    presets={"scratch": SCRATCH, "fast": FAST, "strong": STRONG},
    warm_preset="fast",
    scaled_on_gpu=("scratch", "fast"),
    network=build_network,
)
