"""Civ's network and tuned settings. This module loads no torch."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from envs.spec import Spec
    from training.networks.base import Network
    from training.networks.settings import NetworkSettings

FAST = {
    "trunk_channels": 64,
    "trunk_blocks": 1,
    "critic_hidden": 64,
    "total_steps": "10M",
    "test_games": 200,
    "n_envs": 256,
    "steps_per_update": 16_384,
    "ppo_batch_size": 1024,
    "ppo_minibatch_size": 512,
    "ppo_epochs": 1,
    "policy_lr": 1e-3,
    "critic_lr": 1e-3,
    "ppo_ent_coef": 0.003,
    "gae_gamma": 0.998,
    "gae_lambda": 0.95,
}

PRESETS: dict[str, dict[str, Any]] = {"fast": FAST}


def build_network(spec: Spec, settings: NetworkSettings) -> Network:
    from training.networks.build import general_network

    return general_network(spec, settings)
