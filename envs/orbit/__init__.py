"""Orbit Wars, Kaggle's game of planets and fleets."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from envs.errors import SparringError, whole_number
from envs.orbit.schema import decode_observation, order
from envs.registry import make_batch

if TYPE_CHECKING:
    from envs.views.multi_agent import BatchParallelEnv

__all__ = ["decode_observation", "order", "parallel_env"]

ENV_IDS = {2: "orbit/Duel-v1", 4: "orbit/FourPlayer-v1"}
SHORTLIST_IDS = {2: "orbit/Duel-v0", 4: "orbit/FourPlayer-v0"}


def parallel_env(
    players: int = 2,
    render_mode: str | None = None,
    strict: bool = False,
    *,
    version: int = 0,
    **options: Any,
) -> BatchParallelEnv:
    """The PettingZoo env, with the options of the Gymnasium ids that end in `version`."""
    from envs.views.multi_agent import BatchParallelEnv

    if players not in tuple(ENV_IDS):
        raise SparringError(f"players is {players!r}. Orbit Wars has 2 or 4.")
    ids = (SHORTLIST_IDS, ENV_IDS)[whole_number("version", version, 0, 1)]
    batch = make_batch(ids[players], 1, **options)
    return BatchParallelEnv(batch, "orbit_wars_v0", render_mode, strict)
