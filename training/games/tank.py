"""Tank Royale's network and tuned settings. This module loads no torch."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from envs.spec import Spec
    from training.networks.base import Network
    from training.networks.settings import NetworkSettings

PRESETS: dict[str, dict[str, Any]] = {
    "samples": {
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
}


def build_network(spec: Spec, settings: NetworkSettings) -> Network:
    from training.networks.default import DefaultNetwork

    return DefaultNetwork(spec, settings)
