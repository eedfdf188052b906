"""What follows from an env's kind of actions, and from memory: defaults, and what cannot train."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from envs.errors import SparringError
from envs.spec import Spec
from training.games import training_of
from training.networks.settings import remembers
from training.settings.schema import PPO, Settings, read_settings

#: It follows steps, so that a short run is quick. At the first rate, a good policy falls apart.
RATE = "0:3e-3,12k:3e-3,30k:7e-4,100k:3e-4,1M:1e-4"
#: So a run that starts from another's weights has only its end.
WARM_RATE = "0:3e-4,1M:1e-4"
#: For actions with a continuous part. A normal's entropy has no limit, so it earns no bonus. The
#: policy's gradient grows as the normal narrows, and would drown the critic's in their trunk.
CONTINUOUS: Mapping[str, Any] = {
    "steps_per_update": 1024,
    "ppo_epochs": 8,
    "policy_lr": RATE,
    "critic_lr": RATE,
    "ppo_ent_coef": 0.0,
    "value_coef": 4.0,
    "gae_gamma": 0.98,
    "gae_lambda": 0.93,
}


def suited(settings: Settings, spec: Spec, asked: Mapping[str, Any]) -> Settings:
    """A new run's settings, with the defaults for its kind of actions where nothing has chosen."""
    if settings.preset or not spec.reals:
        return settings
    warm = {"policy_lr": WARM_RATE, "critic_lr": WARM_RATE} if settings.init_from else {}
    unchosen = {
        name: value
        for name, value in read_settings({**CONTINUOUS, **warm}).items()
        if name not in asked and getattr(settings, name) == getattr(Settings, name)
    }
    return replace(settings, **unchosen)


def check_trainable(settings: Settings, spec: Spec) -> None:
    """Raises if the run's algorithm has no place for its memory, its actions or its optimiser."""
    if settings.algorithm != PPO:
        trainer, fix = "AlphaZero's search", "Use PPO"
    elif settings.stock:
        trainer, fix = "Stock MaskablePPO", "Leave out stock"
    elif training_of(settings.env).algorithm:
        trainer, fix = f"The trainer of {settings.env}", "Use another of the game's envs"
    else:
        return
    if spec.reals:
        raise SparringError(f"{trainer} takes no continuous actions, which this env has. {fix}.")
    if remembers(settings):
        name = "memory" if settings.memory else "frame_stack"
        raise SparringError(
            f"{trainer} carries no memory between moves. {fix}, or leave out {name}."
        )
    if settings.optimizer != Settings.optimizer and settings.algorithm == PPO:
        raise SparringError(f"{trainer} has an optimiser of its own. Leave out optimizer.")
    if settings.stock and settings.normalize_observations:
        raise SparringError(f"{trainer} has no normalize_observations. Leave out one of the two.")
