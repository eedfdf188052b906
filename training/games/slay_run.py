"""The network and tuned settings of slay/Run-v4. This module loads no torch."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from envs.spec import Spec
    from training.networks.base import Network
    from training.networks.settings import NetworkSettings

ARCHITECTURES = ("pointer",)

WHOLE_RETURN = {
    "architecture": "pointer",
    "trunk_channels": 128,
    "trunk_blocks": 1,
    "critic_hidden": 64,
    "total_steps": "5M",
    "eval_games": 512,
    "n_envs": 512,
    "steps_per_update": 65_536,
    "ppo_batch_size": 2048,
    "ppo_epochs": 1,
    "policy_lr": "0:1e-3,33%:1e-3,100%:3e-5",
    "critic_lr": "0:1e-3,33%:1e-3,100%:3e-5",
    "ppo_ent_coef": "linear:0.01:0.002",
    # A run's return is credited whole to each of its decisions.
    "gae_gamma": 1.0,
    "gae_lambda": 1.0,
}

PRESETS: dict[str, dict[str, Any]] = {"whole_return": WHOLE_RETURN}


def build_network(spec: Spec, settings: NetworkSettings) -> Network:
    from training.games.slay_run_network import RunNetwork

    return RunNetwork(settings)
