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

#: For actions with a continuous part.
CONTINUOUS: Mapping[str, Any] = {"ppo_ent_coef": 0.0}
#: For a policy with memory.
RECURRENT: Mapping[str, Any] = {}


def suited(settings: Settings, spec: Spec, asked: Mapping[str, Any]) -> Settings:
    """A new run's settings, with the defaults for its kind of policy where nothing has chosen."""
    if settings.preset or settings.algorithm != PPO:
        return settings
    defaults = {**(RECURRENT if settings.memory else {}), **(CONTINUOUS if spec.reals else {})}
    unchosen = {
        name: value
        for name, value in read_settings(defaults).items()
        if name not in asked and getattr(settings, name) == getattr(Settings, name)
    }
    return replace(settings, **unchosen) if unchosen else settings


def check_trainable(settings: Settings, spec: Spec) -> None:
    """Raises if the run's algorithm has no place for its memory or its actions."""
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
    if settings.stock and settings.normalize_observations:
        raise SparringError(f"{trainer} has no normalize_observations. Leave out one of the two.")
