"""Clash Royale's network and tuned settings. This module loads no torch."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from training.games.royale_baseline import BASELINE as BASELINE
from training.settings.presets import ROYALELEARN

if TYPE_CHECKING:
    from envs.spec import Spec
    from training.networks.base import Network
    from training.networks.settings import NetworkSettings

#: In steps, so that a short run learns as fast as the start of a long one does.
RATE = "0:1.3e-3,300k:1e-3,1.3M:1e-4"
FAST = {
    "opponent": "heuristic:6,random:1",
    "eval_opponent": "heuristic",
    "trunk_channels": 32,
    "trunk_blocks": 1,
    "critic_hidden": 64,
    "total_steps": "1.3M",
    "eval_every": "250k",
    "eval_games": 64,
    "test_games": 100,
    "n_envs": 32,
    "steps_per_update": 4096,
    "ppo_batch_size": 256,
    "ppo_epochs": 2,
    "policy_lr": RATE,
    "critic_lr": RATE,
    "ppo_ent_coef": "0:0.005,1.3M:0.002",
    "gae_gamma": "0:0.99,600k:0.995",
    "gae_lambda": 0.9,
}

PRESETS: dict[str, dict[str, Any]] = {"fast": FAST, "royalelearn": ROYALELEARN}


def build_network(spec: Spec, settings: NetworkSettings) -> Network:
    from training.games.royale_network import RoyaleNetwork
    from training.networks.default import DefaultNetwork

    if settings.architecture == "mlp":
        return DefaultNetwork(spec, settings)
    return RoyaleNetwork(settings)
