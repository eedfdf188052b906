"""Slay the Spire's combat network and tuned settings. This module loads no torch."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from envs.spec import Spec
    from training.networks.base import Network
    from training.networks.settings import NetworkSettings

ARCHITECTURES = ("fast", "strong")

FAST = {
    "architecture": "fast",
    "trunk_channels": 64,
    "trunk_blocks": 1,
    "critic_hidden": 32,
    "total_steps": "6M",
    "eval_games": 256,
    "n_envs": 2048,
    "steps_per_update": 32_768,
    "ppo_batch_size": 2048,
    "ppo_epochs": 1,
    "policy_lr": "0:3e-3,33%:3e-3,100%:3e-5",
    "critic_lr": "0:3e-3,33%:3e-3,100%:3e-5",
    "ppo_ent_coef": "linear:0.01:0.001",
    # A fight is short and always ends, and HP lost late costs as much as HP lost early.
    "gae_gamma": 1.0,
    "gae_lambda": 0.7,
}

PRESETS: dict[str, dict[str, Any]] = {
    "fast": FAST,
    "strong": FAST
    | {
        "architecture": "strong",
        "trunk_channels": 256,
        "trunk_blocks": 2,
        "critic_hidden": 128,
        "total_steps": "100M",
        "steps_per_update": 65_536,
        "ppo_batch_size": 4096,
        "ppo_minibatch_size": 1024,
        "policy_lr": "0:1e-3,33%:1e-3,100%:1e-5",
        "critic_lr": "0:1e-3,33%:1e-3,100%:1e-5",
    },
}

CURRICULA: dict[str, dict[str, Any]] = {
    "ascension": {
        "duration": "10m",
        "stages": [
            {"options": {"ascension": 0}, "win_rate": 0.4, "duration": "2m"},
            {"options": {"ascension": list(range(6))}, "duration": "1m"},
            {"options": {"ascension": list(range(5, 11))}, "duration": "1m"},
            {"options": {"ascension": list(range(10, 16))}, "duration": "2m"},
            {"options": {"ascension": list(range(15, 21))}, "duration": "2m"},
            {"options": {"ascension": 20}},
        ],
    }
}


def build_network(spec: Spec, settings: NetworkSettings) -> Network:
    from training.games.slay_network import CombatNetwork

    return CombatNetwork(settings)
