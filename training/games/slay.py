"""Slay the Spire's networks and tuned settings, for fights and for the choices between them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from training.games import GameTraining, Promotion

if TYPE_CHECKING:
    from envs.spec import Spec
    from evaluation.contest import Contest
    from training.networks.base import Network
    from training.networks.settings import NetworkSettings

FAST = {
    "architecture": "joint",
    "trunk_channels": 64,
    "trunk_blocks": 1,
    "critic_hidden": 32,
    "total_steps": "28M",
    "eval_games": 256,
    "n_envs": 1024,
    "steps_per_update": 32_768,
    "ppo_batch_size": 2048,
    "ppo_epochs": 1,
    "policy_lr": "0:5e-3,15%:5e-3,100%:3e-5",
    "critic_lr": "0:5e-3,15%:5e-3,100%:3e-5",
    "ppo_ent_coef": "linear:0.01:0.001",
    # A fight is short and always ends, and HP lost late costs as much as HP lost early.
    "gae_gamma": 1.0,
    "gae_lambda": 0.7,
}

STRONG = FAST | {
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
}

WHOLE_RETURN = {
    "architecture": "pointer",
    "trunk_channels": 64,
    "trunk_blocks": 1,
    "critic_hidden": 32,
    "total_steps": "5M",
    "eval_games": 512,
    "n_envs": 512,
    "steps_per_update": 65_536,
    "ppo_batch_size": 2048,
    "ppo_epochs": 1,
    "policy_lr": "0:2e-3,33%:2e-3,100%:4e-5",
    "critic_lr": "0:2e-3,33%:2e-3,100%:4e-5",
    "ppo_ent_coef": "linear:0.01:0.002",
    # A run's return is credited whole to each of its decisions.
    "gae_gamma": 1.0,
    "gae_lambda": 1.0,
}

LAPTOP = {
    "architecture": "climb",
    "trunk_channels": 64,
    "trunk_blocks": 1,
    "critic_hidden": 32,
    "total_steps": "20M",
    "eval_games": 256,
    "n_envs": 512,
    "steps_per_update": 16_384,
    "ppo_batch_size": 1024,
    "ppo_epochs": 1,
    "policy_lr": "0:5e-2,20%:5e-2,100%:1e-4",
    "critic_lr": "0:4e-2,20%:4e-2,100%:1e-4",
    "ppo_ent_coef": "linear:0.012:0.001",
    "value_coef": 1.0,
    "max_grad_norm": 1.0,
    # Only a fight is discounted, and only so that it never pays to stall.
    "gae_gamma": 0.9997,
    "gae_lambda": 0.8,
    "standardize_returns": False,
    "precision": "fp32",
}

ASCENSION = {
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


def combat_network(spec: Spec, settings: NetworkSettings) -> Network:
    from envs.slay.schema import schema_of
    from training.games.slay_climb.network import FightNetwork
    from training.games.slay_joint_network import JointNetwork
    from training.games.slay_network import CombatNetwork

    if settings.architecture == "climb":
        return FightNetwork(settings, schema_of(spec))
    network = JointNetwork if settings.architecture == "joint" else CombatNetwork
    return network(settings, schema_of(spec))


def run_network(spec: Spec, settings: NetworkSettings) -> Network:
    from envs.slay.run_schema import schema_of
    from training.games.slay_climb.network import ChoiceNetwork
    from training.games.slay_run_network import RunNetwork

    network = ChoiceNetwork if settings.architecture == "climb" else RunNetwork
    return network(settings, schema_of(spec))


def climb_network(spec: Spec, settings: NetworkSettings) -> Network:
    from training.games.slay_climb.network import ClimbNetwork

    return ClimbNetwork(settings)


def isolated_combat(contest: Contest) -> dict[str, Any]:
    from training.games import slay_promotion

    return slay_promotion.isolated_combat(contest)


COMBAT = GameTraining(
    presets={"fast": FAST, "strong": STRONG},
    scaled_on_gpu=("fast",),
    curricula={"ascension": ASCENSION},
    network=combat_network,
    architectures=("joint", "fast", "strong", "climb"),
    promotion=Promotion(part="combat", checks={"isolated_combat": isolated_combat}),
)
RUN = GameTraining(
    presets={"whole_return": WHOLE_RETURN},
    scaled_on_gpu=("whole_return",),
    network=run_network,
    architectures=("pointer", "climb"),
    promotion=Promotion(part="macro", partners={"combat": "combat"}),
)
CLIMB = GameTraining(
    presets={"laptop": LAPTOP},
    network=climb_network,
    architectures=("climb",),
    algorithm="training.slay_climb.algorithm:algorithm",
)
