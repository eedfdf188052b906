"""What agents that read the game itself need: Kaggle's engine, and the batch under its wrappers."""

from __future__ import annotations

import numpy as np

from envs.batch import Batch, Wrapper
from envs.errors import SparringError, one_line
from envs.extras import install_command
from envs.orbit import ENV_IDS
from envs.orbit.batch import OrbitBatch
from envs.wrappers import Autoplay
from harnesses.kaggle import engine

DUEL, FOUR_PLAYER = ENV_IDS.values()


def require_engine() -> None:
    try:
        engine.rules()
    except ImportError as error:
        commands = "; ".join(install_command(*words) for words in engine.INSTALLS)
        raise SparringError(
            f"Kaggle's engine cannot be imported ({one_line(error)}). Run: {commands}"
        ) from None


def _layers(batch: Batch) -> list[Batch]:
    return [batch, *_layers(batch.inner)] if isinstance(batch, Wrapper) else [batch]


def games_of(batch: Batch, agent: str) -> OrbitBatch:
    """The batch under all wrappers. It raises if that is of another game."""
    if not isinstance(games := _layers(batch)[-1], OrbitBatch):
        raise SparringError(f"{agent} plays only Orbit Wars. Use {DUEL} or {FOUR_PLAYER}.")
    return games


def unwrapped(batch: Batch, slots: np.ndarray, seats: np.ndarray) -> tuple[OrbitBatch, np.ndarray]:
    """The batch under all wrappers, and the seats in it that these stand for."""
    while isinstance(batch, Wrapper):
        seats = batch.seats[slots, seats] if isinstance(batch, Autoplay) else seats
        batch = batch.inner
    assert isinstance(batch, OrbitBatch)
    return batch, seats


def has_own_actions(batch: Batch) -> bool:
    """Whether no `action_processor` has replaced the env's actions."""
    return batch.spec.action_space is _layers(batch)[-1].spec.action_space
